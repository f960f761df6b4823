"""What the interface and the engine tell each other."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from orthofit.analysis.plan import Analysis
from orthofit.data.column import Assumption
from orthofit.data.summary import ColumnSummary, Preview
from orthofit.errors import Finding, Fix, NotEstimableError, OpenQuestionError, OrthofitError, SettingError
from orthofit.recognition.proposal import Proposal
from orthofit.render.chart import Chart
from orthofit.report.comparison import Run
from orthofit_app.runtime.messages import Asset, PickedFile

if TYPE_CHECKING:
    from orthofit.lab import World


@dataclass(frozen=True)
class Source:
    name: str
    content: PickedFile | Asset | bytes
    credit: str = ""
    truth: float | None = None
    """The effect that was built into simulated data."""
    example: str = ""
    """The example's key, if it is one."""
    truth_of: tuple[str, ...] = ()
    """The outcome and the treatment that `truth` is about."""
    world: "World | None" = field(default=None, compare=False)
    """For data from Learn, the design, which knows the truth of each estimand. An exercise's is added when answered."""
    simulated: str = field(default="", compare=False)
    """For those, what an address must hold to draw them again."""

    @property
    def is_own(self) -> bool:
        return isinstance(self.content, PickedFile)

    @property
    def is_linkable(self) -> bool:
        """Whether an address alone can bring these data back."""
        return bool(self.example or self.simulated)


@dataclass(frozen=True)
class Problem:
    message: str
    fixes: tuple[Fix, ...] = ()
    is_final: bool = False
    """Whether the same data and settings would only be refused again."""
    is_question: bool = False
    """Whether nothing is wrong, and the fixes are the answers to a question about the design."""

    @classmethod
    def of(cls, refusal: OrthofitError) -> "Problem":
        is_final = isinstance(refusal, SettingError | NotEstimableError)
        return cls(str(refusal), refusal.fixes, is_final, isinstance(refusal, OpenQuestionError))


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table that the engine holds, described without its bulk."""

    ticket: int
    name: str
    n_rows: int
    columns: tuple[ColumnSummary, ...]
    preview: Preview
    assumptions: tuple[Assumption, ...]
    sheets: tuple[str, ...]
    sheet: str | None
    digest: str = ""
    """Of the file's contents."""


@dataclass(frozen=True, eq=False)
class Seen:
    """What the table shows of its design, where that calls for a change or a question."""

    asked: Analysis
    settled: Analysis
    """What Estimate would make of `asked`."""
    adopted: tuple[Proposal, ...]
    question: Proposal | None
    picture: Chart | None

    @property
    def words(self) -> str:
        asking = (self.question.seen, self.question.question) if self.question else ()
        return " ".join([*(each.seen for each in self.adopted), *asking])


@dataclass(frozen=True)
class Checked:
    """What can be said of an analysis before it is fitted."""

    derived: Dataset | None = None
    changes: tuple[str, ...] = ()
    """How the data differ from those that the analysis was saved with."""
    filtered: int | None = None
    """How many rows the filters keep."""
    rows: int | None = None
    width: int = 0
    findings: tuple[Finding, ...] = ()
    refusal: Problem | None = None
    seen: Seen | None = None


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Effect:
    """One treatment's result."""

    name: str
    sentence: str
    figures: tuple[Figure, ...]


@dataclass(frozen=True, eq=False)
class Answer:
    kind: str
    """The quantity estimated."""
    method: str
    effects: tuple[Effect, ...]
    robustness: str
    assumption: str
    ledger: str
    findings: tuple[Finding, ...]
    methods_paragraph: str
    sections: tuple[str, ...]
    """Those that suit the model."""
    treatments: tuple[str, ...]
    """Under the columns' own names."""
    run: Run
    is_curve: bool = False
    """Whether the estimates are points of one curve, which is then shown before its table."""
    over_time: str = ""
    """How the time was read, and what of the past is adjusted for."""
    adopted: tuple[Finding, ...] = ()
    """The notes on what this fit read from the data. They are not among the `findings`."""


class Fitted(NamedTuple):
    answer: Answer
    analysis: Analysis
    """With everything that the fit adopted."""
    checked: tuple[str, ...]
    """What was looked for in the table."""
