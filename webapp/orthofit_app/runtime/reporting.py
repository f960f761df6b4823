"""How an engine function speaks to the interface while it runs. Outside a call, these do nothing."""

import time
from collections.abc import Callable
from contextvars import ContextVar

from orthofit.work import Progress, ignore

PROGRESS_INTERVAL = 0.1

listeners: ContextVar[tuple[Progress, Callable[[object], None]]] = ContextVar("listeners", default=(ignore, ignore))


def progress(share: float, label: str) -> None:
    """Tell the caller's `on_progress`. Batches do this by themselves."""
    listeners.get()[0](share, label)


def emit(value: object) -> None:
    """Hand a partial answer to the caller's `on_partial`."""
    listeners.get()[1](value)


def throttled(listener: Progress) -> Progress:
    """Pass on a new label at once, and the same label at most ten times a second."""
    last_time, last_label = 0.0, None

    def report(share: float, label: str) -> None:
        nonlocal last_time, last_label
        if label != last_label or time.monotonic() - last_time >= PROGRESS_INTERVAL:
            last_time, last_label = time.monotonic(), label
            listener(share, label)

    return report
