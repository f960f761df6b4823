"""What Orthofit says when it will not, or can only warily, give a number."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fix:
    """A change to an analysis that the app can apply in one click."""

    label: str
    drop_controls: tuple[str, ...] = ()
    settings: tuple[tuple[str, object], ...] = ()
    additions: tuple[tuple[str, object], ...] = ()
    """Items to add to settings that are lists."""
    follows: str = ""
    """For an answer to a question, a sentence on what will follow from it."""
    after: tuple["Fix", ...] = ()
    """Changes to make first: those that had been adopted from the table when this one was offered."""


class OrthofitError(ValueError):
    """Base of every refusal. The message names the cause and says what to do.

    Parameters
    ----------
    message : str
        For the user to read.
    fixes : iterable of Fix
        Changes to the analysis that would lift the refusal.
    """

    def __init__(self, message: str, fixes: Iterable[Fix] = ()) -> None:
        super().__init__(message)
        self.fixes = tuple(fixes)

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle without calling `__init__`, whose arguments differ between subclasses."""
        return ValueError.__new__, (type(self), *self.args), vars(self)


class DataError(OrthofitError):
    """A file or array that cannot be read or used as it is."""


class SettingError(OrthofitError):
    """An option that is out of range, or that contradicts another."""


class NotEstimableError(OrthofitError):
    """The data cannot answer the question as it was put."""


class OpenQuestionError(NotEstimableError):
    """The table could mean two things, and the estimate depends on which. The `fixes` are the answers."""


@dataclass(frozen=True)
class Finding:
    """A concern that does not stop the estimate.

    Attributes
    ----------
    code : str
        Names the kind of concern, such as "few_clusters", for programs to test. docs/findings.md explains each.
    severity : {"note", "warning"}
        A warning means that the number may mislead.
    message : str
        What was found, with the measured value.
    remedy : str
        What to do about it.
    fixes : tuple of Fix
        Changes to the analysis that would address it.
    discreet : str
        What to say instead where no cell of the data may be shown, if the message quotes one.
    """

    code: str
    severity: Literal["note", "warning"]
    message: str
    remedy: str
    fixes: tuple[Fix, ...] = ()
    discreet: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()

    @property
    def headed(self) -> str:
        """The whole text, after "Note" or "Warning"."""
        return f"{self.severity.capitalize()}: {self}"


def reworded(refusal: OrthofitError, message: str) -> OrthofitError:
    """The same refusal, with its fixes and any reason, in other words."""
    again = copy.copy(refusal)
    again.args = (message,)
    return again


def where_explained(findings: Iterable[Finding]) -> str:
    """A pointer to the manual, for text that cannot link to it. Empty if there are no findings."""
    codes = ", ".join(dict.fromkeys(finding.code for finding in findings))
    return codes and f"In the manual, see 'Warnings and notes' under: {codes}."


def removal(*controls: str) -> Fix:
    return Fix(f"Remove {quoted(controls, most=3)} from the controls", drop_controls=controls)


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(names: Iterable[object], most: int = 6) -> str:
    """Names for a message: 'a', 'b' and 'c', cut short when there are many."""
    shown = [f"'{name}'" for name in names]
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
