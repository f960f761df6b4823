"""One row of the speed table: a job, and how Orthofit and each peer do it.

Modules that define comparisons are imported in the browser too, so they import peers inside functions.
"""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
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
    """Makes the input, natively and from a fixed seed. Not timed."""
    ours: Callable[[Any], Outcome]
    peers: dict[str, Callable[[Any], Outcome]]
    native_goal: float
    """The fastest peer's time over ours."""
    browser_goal: float


def timed(job: Callable[[Any], Outcome], data: Any, budget: float = 1.5) -> dict[str, Any]:
    """The quickest of as many runs as fit in the budget, and of at least two unless one takes over 5 s."""
    seconds: list[float] = []
    while sum(seconds) < (budget if len(seconds) > 1 else 5.0):
        start = time.perf_counter()
        outcome = job(data)
        seconds.append(time.perf_counter() - start)
    return {"seconds": min(seconds), **asdict(outcome)}
