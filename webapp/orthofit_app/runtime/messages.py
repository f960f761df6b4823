"""Values that pass between the interface and the engine. Importable outside the browser."""

import traceback
from dataclasses import dataclass

from orthofit.errors import OrthofitError


@dataclass(frozen=True)
class PickedFile:
    """A dropped or chosen file, still unread. As an argument of an engine call it arrives as bytes."""

    name: str
    size: int
    handle: int


@dataclass(frozen=True)
class Asset:
    """A file of the site, such as "examples/card.csv". As an argument it also arrives as bytes."""

    name: str


class CallCancelled(Exception):
    """The call was stopped by `cancel`."""


class WorkerLostError(OrthofitError):
    """A worker crashed or ran out of memory, and is being replaced."""


class EngineFault(RuntimeError):
    """A bug in code that ran in another worker, with its traceback as a note."""


OUT_OF_MEMORY = (
    "The browser ran out of memory. Use fewer rows or columns, or run the same analysis with the orthofit command."
)
CRASHED = (
    "The calculation stopped unexpectedly, perhaps for lack of memory. Try again with fewer rows or "
    "columns, or run the same analysis with the orthofit command."
)


def portable(error: Exception) -> Exception:
    """The error in a form that another worker can unpickle and show."""
    if isinstance(error, OrthofitError | EngineFault):
        return error
    if isinstance(error, MemoryError):
        return WorkerLostError(OUT_OF_MEMORY)
    fault = EngineFault(f"{type(error).__name__}: {error}")
    fault.add_note("".join(traceback.format_exception(error)))
    return fault
