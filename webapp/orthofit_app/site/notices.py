"""The licence notices of everything that the site bundles."""

import re
import zipfile

from orthofit_app.site.downloads import LOCK, npm_package, wheel

LICENCE_FILE = re.compile(r"\.dist-info/(licenses/.*[^/]|LICEN[CS]E.*|COPYING.*)$")
DECLARATIONS = re.compile(r"\.dist-info/METADATA$")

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


def licence_notices() -> str:
    notices = {
        f"Pyodide {LOCK['npm']['pyodide']['version']}": PYODIDE,
        **{
            f"{name} {LOCK['npm'][name]['version']}": (npm_package(name) / "LICENSE").read_text("utf-8")
            for name in ["@fontsource-variable/inter", "morphdom"]
        },
        **{f"{name} {pin['version']}": _wheel_notice(name) for name, pin in LOCK["wheels"].items()},
    }
    rule = "=" * 100
    return "\n\n".join(f"{rule}\n{title}\n{rule}\n\n{text.strip()}" for title, text in notices.items()) + "\n"


def _wheel_notice(name: str) -> str:
    with zipfile.ZipFile(wheel(name)) as archive:
        # arro3's wheels state their licence only in their metadata.
        paths = [*filter(LICENCE_FILE.search, names := archive.namelist())] or filter(DECLARATIONS.search, names)
        return "\n\n".join(f"[{path}]\n\n{archive.read(path).decode(errors='replace')}" for path in paths)
