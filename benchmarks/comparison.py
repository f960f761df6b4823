"""One row of the speed table: a job, and how Orthofit and each peer do it.

Modules that define comparisons are imported in the browser too, so they import peers inside functions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    estimate: float
    error: float | None = None
    """Held-out error, where the comparison is at equal error."""


@dataclass(frozen=True)
class Comparison:
    name: str
    data: Callable[[], Any]
    """Makes the input from a fixed seed, with NumPy alone. Not timed."""
    ours: Callable[[Any], Outcome]
    peers: dict[str, Callable[[Any], Outcome]]
    native_goal: float
    """The fastest peer's time over ours."""
    browser_goal: float
