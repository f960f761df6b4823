"""The table and the fit that the engine keeps between calls."""

from typing import Generic, TypeVar

from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import revised
from orthofit.data.table import DataTable
from orthofit.errors import OrthofitError
from orthofit.postestimation.study_fit import StudyFit

T = TypeVar("T")


class Cache(Generic[T]):
    """Values by ticket. The one in use goes only when the interface asks for its successor.

    A call can finish here just as it is cancelled there, so the newest value is not always the wanted one.
    """

    def __init__(self, when_gone: str) -> None:
        self._when_gone = when_gone
        self._values: dict[int, T] = {}
        self._in_use = -1

    def put(self, ticket: int, value: T) -> None:
        self._values = {key: kept for key, kept in self._values.items() if key == self._in_use} | {ticket: value}

    def get(self, ticket: int) -> T:
        if ticket not in self._values:
            raise OrthofitError(self._when_gone)
        self._in_use = ticket
        self._values = {key: kept for key, kept in self._values.items() if key >= ticket}
        return self._values[ticket]

    def replace(self, ticket: int, value: T) -> None:
        self._values[ticket] = value

    def clear(self) -> None:
        self._values = {}


tables: Cache[DataTable] = Cache("The data are no longer in memory. Open the file again; your settings are kept.")
results: Cache[tuple[Analysis, StudyFit]] = Cache("This fit is no longer in memory. Press Estimate to make it again.")


def result_for(ticket: int, analysis: Analysis) -> StudyFit:
    """The fit with that ticket, under settings that need no refit."""
    last, result = results.get(ticket)
    if last.needs_refit(analysis):
        raise ValueError("This change needs a new fit.")
    if last != analysis:
        results.replace(ticket, (analysis, revised(result, analysis)))
    return results.get(ticket)[1]
