"""The licence notices of everything that the site bundles."""

import json
import re
import zipfile

from orthofit_app.site.downloads import LOCK, npm_package, wheel

NPM_LICENCE_FILE = re.compile(r"licen[cs]e|copyright|notice", re.IGNORECASE)
# Wheels also keep licences beside the code that they borrow. What Panel keeps in dist/bundled is not shipped.
WHEEL_LICENCE_FILE = re.compile(r"^(?!panel/dist/bundled/).*(\.dist-info/licenses/.*[^/]|/(LICEN[CS]E|COPYING)[^/]*)$")
DECLARATIONS = re.compile(r"\.dist-info/METADATA$")
BILL_OF_MATERIALS = re.compile(r"\.dist-info/sboms/.*\.cyclonedx\.json$")

ONLY_FOR_TESTS = ["axe-core"]

# Pyodide's npm package carries no licence file.
PYODIDE = """\
Pyodide is under the Mozilla Public License 2.0: https://mozilla.org/MPL/2.0/
Its source is at https://github.com/pyodide/pyodide

It contains CPython, copyright (c) 2001 Python Software Foundation, all rights reserved, under the
Python Software Foundation License Version 2. That licence, and those of the libraries built into
CPython, are at https://docs.python.org/3/license.html
It is built with Emscripten, copyright (c) Emscripten authors, under the MIT licence:
https://github.com/emscripten-core/emscripten/blob/main/LICENSE

Orthofit's build leaves out unused modules of Pyodide and of the packages below, and compiles the rest
to bytecode."""

# No package stands for these. The facts are from the comments above them in bokeh.min.js.
INSIDE_BOKEH = """\
Bokeh's script includes code from jQuery Mousewheel 3.1.13, copyright jQuery Foundation and other
contributors, under the MIT licence: http://jquery.org/license
It also includes styles from Tabler Icons 1.68.0, whose licence is at
https://github.com/tabler/tabler-icons/blob/master/LICENSE"""


def licence_notices() -> str:
    """The text of licences.txt, with a section for each pinned package."""
    scripts = [name for name in LOCK["npm"] if name not in ["pyodide", *ONLY_FOR_TESTS]]
    notices = {
        f"Pyodide {LOCK['npm']['pyodide']['version']}": PYODIDE,
        **{f"{name} {pin['version']}": _wheel_notice(name) for name, pin in LOCK["wheels"].items()},
        **{f"{name} {LOCK['npm'][name]['version']}": _npm_notice(name) for name in scripts},
        "jQuery Mousewheel and Tabler Icons": INSIDE_BOKEH,
    }
    rule = "=" * 100
    return "\n\n".join(f"{rule}\n{title}\n{rule}\n\n{text.strip()}" for title, text in notices.items()) + "\n"


def _npm_notice(name: str) -> str:
    folder = npm_package(name)
    if paths := sorted(path for path in folder.iterdir() if NPM_LICENCE_FILE.match(path.name)):
        return "\n\n".join(path.read_text("utf-8") for path in paths)
    declared = json.loads((folder / "package.json").read_bytes())
    return (
        f"By {declared['author']}. The package has no licence file, and declares its licence as {declared['license']}."
    )


def _wheel_notice(name: str) -> str:
    with zipfile.ZipFile(wheel(name)) as archive:
        names = archive.namelist()
        # arro3's wheels state their licence only in their metadata.
        paths = [*filter(WHEEL_LICENCE_FILE.search, names)] or filter(DECLARATIONS.search, names)
        texts = {path: archive.read(path).decode(errors="replace") for path in paths}
        texts |= {path: _rust_crates(archive.read(path)) for path in filter(BILL_OF_MATERIALS.search, names)}
    # A text that a wheel holds twice is given once.
    path_of = {text: path for path, text in texts.items()}
    return "\n\n".join(f"[{path}]\n\n{text}" for text, path in path_of.items())


def _rust_crates(bill_of_materials: bytes) -> str:
    """What a compiled wheel says that it was built from. The wheels do not carry the crates' licence files."""
    lines = ["Built from these Rust crates, each under the licence named. The texts are at https://spdx.org/licenses/"]
    for crate in json.loads(bill_of_materials)["components"]:
        licences = " AND ".join(licence["expression"] for licence in crate["licenses"])
        sources = [link["url"] for link in crate.get("externalReferences", []) if link["type"] == "vcs"]
        facts = [f"{crate['name']} {crate['version']}: {licences}", crate.get("author"), *sources]
        lines.append("\n    ".join(filter(None, facts)))
    return "\n\n".join(lines)
