"""Python code as the workers load it: trimmed, compiled to bytecode and packed."""

import io
import json
import tempfile
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

from orthofit_app.site.downloads import Files, npm_package, write_files
from orthofit_app.site.tools import node_program, run

HERE = Path(__file__).parent


def without(files: Files, unused: str, exceptions: str = "") -> Files:
    """Leave out files by shell patterns, which are separated by white space."""

    def matches(name: str, patterns: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in patterns.split())

    return {name: data for name, data in files.items() if matches(name, exceptions) or not matches(name, unused)}


def compiled(files: Files, strip: bool) -> Files:
    """Swap each .py file for Pyodide's bytecode; `strip` drops docstrings and assertions."""
    sources = {name: content for name, content in files.items() if name.endswith(".py")}
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch), sources)
        script: list[str | Path] = [HERE / "compile.mjs", npm_package("pyodide"), scratch, "2" if strip else "0"]
        run("compile the Python code", node_program("node"), *script)
        bytecode = {f"{name}c": Path(scratch, f"{name}c").read_bytes() for name in sources}
    return {name: content for name, content in files.items() if name not in sources} | bytecode


def pack(files: Files) -> bytes:
    """A line of JSON with names and sizes, then the contents: worker.js unpacks it without copying."""
    index = json.dumps([[name, len(content)] for name, content in files.items()])
    return b"".join([index.encode(), b"\n", *files.values()])


def stored_zip(files: Files) -> bytes:
    """A reproducible zip archive, uncompressed so that imports from it are quick."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()
