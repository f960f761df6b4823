"""A fit, and the parts of it that have been fetched from the engine."""

from dataclasses import dataclass, field

from orthofit.analysis.plan import Analysis
from orthofit.render.numbers import typeset
from orthofit.report.exhibit import Exhibit
from orthofit.sections import all_sections
from orthofit.spec.specification import all_options
from orthofit_app.values import Answer, Figure, Problem, Source

ANSWER = "answer"
FIRST_TAB, LAST_TAB = "Result", "Report and replay"
_ON_FIRST_TAB = ("Estimates", "Learners and folds")


def tab_of(section: str) -> str:
    """Each chapter of the report has a tab, except that the first two share one."""
    chapter = all_sections()[section].chapter
    return FIRST_TAB if chapter in _ON_FIRST_TAB else chapter


@dataclass(eq=False)
class Result:
    ticket: int
    fitted: Analysis
    answer: Answer
    asked: Analysis
    """What the engine was sent. `fitted` also has whatever the fit adopted."""
    checked: tuple[str, ...] = ()
    """What was looked for in the table."""
    parts: dict[str, Exhibit | Answer | Problem] = field(default_factory=dict)
    made_with: dict[str, Analysis] = field(default_factory=dict)
    """A part depends on all of its settings. The engine remembers refits, so that making one again is cheap."""
    lost: bool = False
    """Whether the engine was replaced, so that nothing more can be fetched."""
    _last_shown: tuple[Analysis, Analysis, bool] | None = None

    def __post_init__(self) -> None:
        self.receive(ANSWER, self.fitted, self.answer)

    @property
    def problem(self) -> Problem | None:
        part = self.parts.get(ANSWER)
        return part if isinstance(part, Problem) else None

    def shown(self, analysis: Analysis) -> Analysis:
        """The fitted analysis, with those of the current settings that need no refit."""
        return self._compared(analysis)[1]

    def needs_refit(self, analysis: Analysis) -> bool:
        return self._compared(analysis)[2]

    def _compared(self, analysis: Analysis) -> tuple[Analysis, Analysis, bool]:
        if not self._last_shown or self._last_shown[0] is not analysis:
            free = {name: analysis.spec.value(name) for name, option in all_options().items() if not option.refit}
            shown = self.fitted.changed(labels=analysis.labels, lenient=True, **free)
            if self.fitted.needs_refit(shown):
                shown = shown.changed(vcov=self.fitted.vcov, lags=self.fitted.lags)
            is_other = self.fitted.needs_refit(analysis) and self.asked.needs_refit(analysis)
            self._last_shown = analysis, shown, is_other
        return self._last_shown

    def true_effect(self, source: Source | None) -> Figure | None:
        """Of simulated data, if that is what was estimated."""
        roles, steps = self.fitted.roles, self.fitted.preparation
        if not source or (*roles.outcomes, *roles.treatments) != source.truth_of:
            return None
        # Turning a column's two values round turns the sign, and a filter may select on the outcome.
        if steps.references or steps.filters or self.answer.is_curve or self.fitted.spec.is_set("scale"):
            return None
        if source.world:
            truth = source.world.truth(self.fitted.spec)
            return Figure("True effect", typeset(f"{truth.value:.3g}"), f"the {truth.name}")
        return None if source.truth is None else Figure("True effect", f"{source.truth:g}", "built into these data")

    def tabs(self) -> list[str]:
        return [*dict.fromkeys(map(tab_of, self.answer.sections)), LAST_TAB]

    def sections(self, tab: str) -> list[str]:
        """Those of a tab that suit the model, whether asked for or not."""
        return [] if self.problem else [key for key in self.answer.sections if tab_of(key) == tab]

    def is_wanted(self, analysis: Analysis, key: str) -> bool:
        return not all_sections()[key].optional or all_sections()[key].asked_for(self.shown(analysis).spec)

    def is_current(self, analysis: Analysis, key: str) -> bool:
        return self.made_with.get(key) == self.shown(analysis)

    def missing(self, analysis: Analysis, tab: str) -> str | None:
        wanted = (ANSWER, *(key for key in self.sections(tab) if self.is_wanted(analysis, key)))
        return None if self.lost else next((key for key in wanted if not self.is_current(analysis, key)), None)

    def receive(self, key: str, shown: Analysis, part: Exhibit | Answer | Problem) -> None:
        self.parts[key], self.made_with[key] = part, shown
        if isinstance(part, Answer):
            self.answer = part
