"""Progress on standard error, for work that proves long."""

import sys
import time


class ProgressLine:
    """On a terminal, one line that rewrites itself; elsewhere, a line now and then."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._interval = 0.2 if self._terminal else 10.0
        self._due = time.monotonic() + max(1.0, self._interval)
        self._width = 0

    def __call__(self, share: float, label: str) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self._interval
        line = f"{label}: {share:.0%}"
        print(f"\r{line:{self._width}}" if self._terminal else f"{line}\n", end="", file=sys.stderr, flush=True)
        self._width = len(line) if self._terminal else 0

    def aside(self, text: str) -> None:
        """Show a remark on a terminal only, so that a script that reads standard error does not get it."""
        if self._terminal:
            self.clear()
            print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
            self._width = 0
