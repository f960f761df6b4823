"""Running the code that a page of the manual shows. Blocks marked `py`, and not `python`, are only for reading."""

import re
import shlex
from pathlib import Path

from orthofit.cli import main

DOCS = Path(__file__).resolve().parents[1]


def examples(page):
    """Blocks of Python as text, and the arguments of each line that runs the command on a file."""
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        if language == "python":
            yield code
        else:
            lines = code.replace("\\\n", " ").splitlines()
            yield from (shlex.split(line)[1:] for line in lines if re.match("orthofit (fit|run) ", line))


def run_examples(page):
    """Run them in order, in the current folder, and return the names that the Python defined."""
    names = {"__name__": "__main__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        elif main(example) != 0:
            raise RuntimeError(f"{page.name} shows a command that is refused: orthofit {shlex.join(example)}")
    return names
