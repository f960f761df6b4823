"""What a rule proposes when it recognises a design, and the list of those rules."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from orthofit.errors import Finding, Fix, OrthofitError
from orthofit.recognition.scan import Scan

ADOPTED = "read_from_data"
"""The code of the note that says what was adopted."""

SEPARATE_ROWS = Fix(
    "The rows are separate",
    settings=(("design", "rows"),),
    follows="Each row counts as an independent observation.",
)


class Objection(NamedTuple):
    """The warning for a user who has stated otherwise than the table shows."""

    code: str
    risk: str
    """A sentence on what may then be wrong."""


@dataclass(frozen=True)
class Proposal:
    """Something that the table shows, and what to do about it. It is adopted unless it has a `question`."""

    code: str
    """Names what was recognised, such as "panel" or "clusters"."""
    seen: str
    """One sentence on what the table shows."""
    answers: tuple[Fix, ...]
    """What the user can say to it. Without a question, the first is adopted, and the others correct that."""
    question: str = ""
    objection: Objection | None = None

    @property
    def note(self) -> Finding:
        """The note above a result for which this was adopted."""
        adopted, *corrections = self.answers
        return Finding(ADOPTED, "note", self.seen, adopted.follows, tuple(corrections))

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """What to say if the user has stated otherwise. Evidence that only raises a question is not held against it."""
        if self.question or not self.objection:
            return ()
        code, risk = self.objection
        return (Finding(code, "warning", self.seen, risk, self.answers[:1]),)


class Stage(IntEnum):
    """The order in which rules are tried. Each stage sees what the earlier ones adopted."""

    TOTALS = 0
    UNIT = 1
    """Whether it takes two columns to name a unit."""
    TREATMENT = 2
    """What the treatment's column means."""
    POLICY = 3
    OVER_TIME = 4
    COPIES = 5
    CLUSTERS = 6
    CONTROLS = 7


Propose: TypeAlias = Callable[[Scan], Iterator[Proposal]]


@dataclass(frozen=True)
class Rule:
    """How one design is recognised."""

    stage: Stage
    looks_for: str
    """A phrase for the list of what was checked, such as "a time series". Empty if another rule's covers it."""
    propose: Propose
    """Yields proposals, with the best first. A later one is for a user who has ruled out the earlier ones."""
    applies: Callable[[Scan], object]
    """Whether the analysis so far leaves room for that design. If not, it is neither looked for nor listed."""

    def proposals(self, scan: Scan) -> Iterator[Proposal]:
        # What is amiss with a column or a step is for the fit to refuse, in its own words.
        with suppress(OrthofitError):
            yield from self.propose(scan) if self.applies(scan) else ()


RULES: list[Rule] = []


def rule(stage: Stage, looks_for: str, applies: Callable[[Scan], object]) -> Callable[[Propose], Rule]:
    """Make a rule of a function, and register it."""

    def register(propose: Propose) -> Rule:
        RULES.append(Rule(stage, looks_for, propose, applies))
        return RULES[-1]

    return register
