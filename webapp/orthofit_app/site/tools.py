"""Running pip, npm and Node."""

import shutil
import subprocess
import sys
from pathlib import Path


class BuildError(RuntimeError):
    """The site cannot be built or served. The message says what to do."""


def announce(step: str) -> None:
    print(f"{step}...", file=sys.stderr, flush=True)


def node_program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise BuildError(f"Building the app needs Node.js 20 or later with npm, and '{name}' is not on the PATH.")
    return path


def run(purpose: str, *command: str | Path, cwd: Path | None = None) -> str:
    """Run a command and return what it printed."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise BuildError(f"Could not {purpose}:\n{done.stderr.strip()[-2000:]}")
    return done.stdout
