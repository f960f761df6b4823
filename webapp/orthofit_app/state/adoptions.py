"""What reading the design changed in an analysis. It is kept apart from what the person chose, to be taken back."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.spec.specification import all_options

_PARTS = ("roles", "preparation")


@dataclass(frozen=True)
class Adoption:
    """One change that came from reading the design."""

    before: Analysis
    after: Analysis
    is_answer: bool = False
    """Whether the person had more of a say in it than to confirm it. It then outlasts a change of outcome."""

    def holds_in(self, analysis: Analysis) -> bool:
        """False once the person has put a design or a model of their own in the place of the one that it brought."""
        before, after = self.before, self.after
        if (before.design, before.stated) == (after.design, after.stated):
            return True
        has_own_model = "model" in analysis.stated and analysis.model != after.model
        return analysis.design == after.design and not has_own_model

    def applied(self, analysis: Analysis) -> Analysis:
        return _moved(analysis, self.before, self.after)

    def undone(self, analysis: Analysis) -> Analysis:
        return _moved(analysis, self.after, self.before) if self.holds_in(analysis) else analysis


def taken_back(analysis: Analysis, adoptions: Sequence[Adoption]) -> Analysis:
    """The analysis without those adoptions, but with whatever the person has changed since."""
    for adoption in reversed(adoptions):
        analysis = adoption.undone(analysis)
    return analysis


def _moved(analysis: Analysis, start: Analysis, end: Analysis) -> Analysis:
    """Make in `analysis` the changes that lead from `start` to `end`, except where it differs from `start` itself."""
    if analysis == start:
        return end
    three = analysis, start, end
    changes: dict[str, Any] = {}
    for part in _PARTS:
        own, names = getattr(analysis, part), [each.name for each in fields(getattr(analysis, part))]
        values = {name: _value(name, *(getattr(getattr(each, part), name) for each in three)) for name in names}
        changes[part] = replace(own, **values)
    for name in all_options():
        now, first, last = (each.spec.value(name) for each in three)
        if first != last:
            changes[name] = _value(name, now, first, last)
    stated = _value("stated", *(tuple(each.stated) for each in three))
    return analysis.changed(**changes, lenient=True).changed(stated=stated)


def _value(name: str, now: Any, first: Any, last: Any) -> Any:
    """A list, such as the controls, gains and loses single items. The treatments go only as a whole."""
    if now == first:
        return last
    if not isinstance(now, tuple) or name == "treatments":
        return now
    kept = [item for item in now if item in last or item not in first]
    return (*kept, *(item for item in last if item not in first and item not in now))
