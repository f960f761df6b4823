"""A fit that the engine holds, and the parts of it that have been fetched."""

from dataclasses import dataclass, field

from orthofit.analysis.plan import Analysis
from orthofit.analysis.sections import SECTIONS
from orthofit.report.exhibit import Exhibit
from orthofit.spec import all_options
from orthofit_app.values import Answer, Problem

ANSWER = "answer"
TAB_TOPICS = {
    "result": ("estimate", "instrument", "repeats", "residuals", "folds", "learners"),
    "diagnostics": ("overlap", "balance", "influence", "stability", "placebo"),
    "who": ("subgroups", "linear", "curve", "row_effects"),
    "sensitivity": ("sensitivity",),
}


def options_of(key: str) -> tuple[str, ...]:
    """Those that are shown beside this topic."""
    return SECTIONS[key].options


@dataclass(eq=False)
class Result:
    ticket: int
    fitted: Analysis
    answer: Answer
    parts: dict[str, Exhibit | Answer | Problem] = field(default_factory=dict)
    made_with: dict[str, Analysis] = field(default_factory=dict)
    """A part depends on all of its settings. The engine remembers refits, so that making one again is cheap."""
    lost: bool = False
    """Whether the engine was replaced, so that nothing more can be fetched."""
    _last_shown: tuple[Analysis, Analysis] | None = None

    def __post_init__(self) -> None:
        self.receive(ANSWER, self.fitted, self.answer)

    @property
    def problem(self) -> Problem | None:
        part = self.parts.get(ANSWER)
        return part if isinstance(part, Problem) else None

    def shown(self, analysis: Analysis) -> Analysis:
        """The fitted analysis, with those of the current settings that need no refit."""
        if not self._last_shown or self._last_shown[0] is not analysis:
            free = {name: getattr(analysis, name) for name, option in all_options().items() if not option.refit}
            shown = self.fitted.changed(labels=analysis.labels, lenient=True, **free)
            if self.fitted.needs_refit(shown):
                shown = shown.changed(vcov=self.fitted.vcov, lags=self.fitted.lags)
            self._last_shown = analysis, shown
        return self._last_shown[1]

    def topics(self, tab: str) -> list[str]:
        """Those of a tab that suit the model, whether asked for or not."""
        if self.problem:
            return []
        return [key for key in TAB_TOPICS.get(tab, ()) if key in self.answer.topics]

    def is_wanted(self, analysis: Analysis, key: str) -> bool:
        return not SECTIONS[key].optional or SECTIONS[key].asked_for(analysis.spec)

    def is_current(self, analysis: Analysis, key: str) -> bool:
        return self.made_with.get(key) == self.shown(analysis)

    def missing(self, analysis: Analysis, tab: str) -> str | None:
        wanted = (ANSWER, *(key for key in self.topics(tab) if self.is_wanted(analysis, key)))
        return None if self.lost else next((key for key in wanted if not self.is_current(analysis, key)), None)

    def receive(self, key: str, shown: Analysis, part: Exhibit | Answer | Problem) -> None:
        self.parts[key], self.made_with[key] = part, shown
        if isinstance(part, Answer):
            self.answer = part
