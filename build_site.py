#!/usr/bin/env python3
"""Build the app into site/. Needs Python 3.11 or later with pip, and Node 20 or later with npm."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent

if __name__ == "__main__":
    sys.path[:0] = [str(ROOT / "core"), str(ROOT / "webapp")]
    from orthofit_app.site.command import main

    sys.exit(main(default_folder=ROOT / "site"))
