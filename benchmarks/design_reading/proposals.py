"""What Orthofit adopts or asks for a table and its roles."""

from dataclasses import dataclass

from orthofit import DMLResult, OrthofitError
from orthofit.analysis import Analysis, Roles
from orthofit.analysis.running import result_of
from orthofit.analysis.settling import as_fitted, read_design
from orthofit.data.reading import table_from
from orthofit.work import complete


@dataclass(frozen=True)
class Proposed:
    analysis: Analysis
    """With everything that was adopted."""
    adoptions: tuple[str, ...]
    question: str
    answers: tuple
    width: float | None = None
    """That of the interval, if there was a fit."""
    refusal: str = ""

    @property
    def lines(self):
        yield from (f"adopts: {seen}" for seen in self.adoptions)
        if self.question:
            yield f"asks: {self.question} [{' | '.join(answer.label for answer in self.answers)}]"
        if self.refusal:
            yield f"(refused: {self.refusal[:150]})"


def proposed(frame, outcome, treatment, controls=(), **options):
    """Read the design, and fit unless there is a question, since some clusters show only in a fit.

    The fit is by least squares, which is quick.
    """
    options = {"learner": "ols"} | options if controls else options
    analysis, table = Analysis(Roles(outcome, (treatment,), tuple(controls)), **options), table_from(frame)
    reading = read_design(analysis, table)
    seen = tuple(each.seen for each in reading.adopted)
    if question := reading.question:
        return Proposed(reading.analysis, seen, f"{question.seen} {question.question}", question.answers)
    try:
        fit = complete(result_of(analysis, table))
    except OrthofitError as refusal:
        return Proposed(reading.analysis, seen, "", (), refusal=str(refusal))
    result = DMLResult(fit)
    seen = tuple(finding.message for finding in result.findings if finding.code == "read_from_data")
    return Proposed(as_fitted(analysis, fit), seen, "", (), result.ci_upper - result.ci_lower)
