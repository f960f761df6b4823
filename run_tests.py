#!/usr/bin/env python3
"""Set up whatever the tests need, then run them. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LATEX_FILES = ["booktabs.sty", "pgfplots.sty", "lmodern.sty"]

DEBIAN_PACKAGES = {
    "Chromium": ["chromium"],
    "Firefox": ["firefox-esr"],
    "Node.js": ["nodejs", "npm"],
    "LaTeX": ["texlive-latex-base", "texlive-latex-recommended", "texlive-pictures", "lmodern"],
}
ADVICE = {
    "Chromium": "Chromium or Chrome, on the PATH or named by ORTHOFIT_CHROMIUM",
    "Firefox": "Firefox, on the PATH or named by ORTHOFIT_FIREFOX",
    "Node.js": "Node.js 20 or later, with npm",
    "LaTeX": "pdflatex, with the packages booktabs, pgfplots and lmodern",
}


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def has_browser(setting: str, *names: str) -> bool:
    return setting in os.environ or any(map(shutil.which, names))


def missing_programs() -> list[str]:
    recent_node = succeeds("node", "--eval", "process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)")
    present = {
        "Chromium": has_browser("ORTHOFIT_CHROMIUM", "chromium", "chromium-browser", "google-chrome"),
        "Firefox": has_browser("ORTHOFIT_FIREFOX", "firefox-esr", "firefox"),
        "Node.js": recent_node and shutil.which("npm"),
        "LaTeX": shutil.which("pdflatex") and succeeds("kpsewhich", *LATEX_FILES),
    }
    return [name for name, found in present.items() if not found]


def install_programs() -> None:
    missing = missing_programs()
    if missing and shutil.which("apt-get"):
        packages = [package for name in missing for package in DEBIAN_PACKAGES[name]]
        print(f"Installing {' '.join(packages)}", flush=True)
        as_root = ["sudo"] if os.geteuid() and shutil.which("sudo") else []
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--yes"]
        subprocess.run([*apt, "update"])
        subprocess.run([*apt, "install", "--no-install-recommends", *packages], stdout=subprocess.DEVNULL)
        missing = missing_programs()
    if missing:
        needs = "".join(f"\n  {ADVICE[name]}" for name in missing)
        sys.exit(f"The tests need these. Install them and run this again:{needs}")


def install_project() -> None:
    """Make .venv and install the project in it, unless that was done for this pyproject.toml."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    record = ENVIRONMENT / "installed-from"
    if record.exists() and record.read_bytes() == wanted:
        return
    print(f"Installing the project and its test tools in {ENVIRONMENT}", flush=True)
    if not succeeds(PYTHON, "-m", "pip", "--version"):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip: list[str | Path] = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    # Most of what is installed is never imported, so bytecode is left to the first import.
    if subprocess.run([*pip, "--no-compile", "--editable", ".[dev]"], cwd=ROOT).returncode:
        sys.exit("The installation failed; pip's message is above.")
    record.write_bytes(wanted)


def main() -> int:
    install_programs()
    install_project()
    # The tests' matrices are small, so that BLAS threads only get in each other's way.
    environment = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", **os.environ}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.run([PYTHON, "-m", "pytest", *sys.argv[1:]], cwd=ROOT, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
