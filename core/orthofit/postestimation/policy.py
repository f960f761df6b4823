"""A rule for whom to treat, or for which arm to give: its conditions, its sentence and its value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Ints, Mask, Matrix
from orthofit.data.column import Column
from orthofit.data.inputs import named_columns
from orthofit.errors import DataError
from orthofit.inference.displays import interval_cell
from orthofit.inference.estimates import Estimates
from orthofit.postestimation.policy_tree import Binned
from orthofit.render import numbers
from orthofit.render.document import Paragraph
from orthofit.render.notebook import Tabulated, notebook_html
from orthofit.render.numbers import level_text
from orthofit.render.table import Cell, Table, columns
from orthofit.spec.settings import FollowUps

if TYPE_CHECKING:
    import pandas as pd

NOT_ANALYSED = -1
"""The code that a dropped row has in place of an arm. It picks the last choice in `decisions`."""


@dataclass(frozen=True)
class Condition:
    """A test of one column: a number is above `above` and at most `at_most`, or a level is (or is not) in `levels`."""

    column: str
    text: str
    above: float = -math.inf
    at_most: float = math.inf
    levels: tuple[str, ...] = ()
    negated: bool = False

    @classmethod
    def of(cls, binned: Binned, bins: Mask) -> "Condition":
        """The condition that a column is in one of these bins."""
        column, name = binned.column, binned.column.name
        if binned.cuts:
            edges, held = (-math.inf, *binned.cuts, math.inf), np.flatnonzero(bins)
            ends = {"above": edges[held[0]], "at most": edges[held[-1] + 1]}
            typed = {word: numbers.as_typed(end) for word, end in ends.items()}
            words = " and ".join(f"{word} {column.label(end)}" for word, end in typed.items() if math.isfinite(end))
            # A row at the cut-point must fall on the same side, whether it comes in single precision or as typed.
            above, at_most = (max(ends[word], typed[word]) for word in ends)
            return cls(name, f"{name} is {words}", above, at_most)
        # Rare and unseen levels have no name, so their side is told by what it is not.
        negated = bool(bins[-1])
        levels = tuple(level for level, held in zip(binned.levels, bins, strict=False) if held != negated)
        others = [level for level in binned.levels if level not in levels]
        plainer = negated and len(others) <= len(levels) and len(column.levels) == len(binned.levels)
        if plainer:
            levels, negated = tuple(others), False
        denial = f"neither {' nor '.join(levels)}" if len(levels) > 1 else f"not {levels[0]}"
        return cls(name, f"{name} is {denial if negated else ' or '.join(levels)}", levels=levels, negated=negated)

    def holds(self, column: Column) -> Mask:
        """Whether each row meets the condition. The column must have no gaps."""
        if not self.levels:
            if column.kind == "category":
                raise DataError(f"The rule compares '{self.column}' with a number, but it was given as text.")
            return (column.values > self.above) & (column.values <= self.at_most)
        column = column.as_category()
        return np.isin(column.levels, self.levels)[column.values.astype(np.intp)] != self.negated


@dataclass(frozen=True)
class Group:
    """One leaf of the rule."""

    conditions: tuple[Condition, ...]
    treated: bool
    """Whether the rule gives it any arm but the reference."""
    share: float
    """Its share of the judging rows, by weight."""
    gain: Estimates | None
    """The mean gain from giving its judging rows `treatment`, less the cost. None if it has too few for an interval."""
    arm: str
    """The level that the rule gives it."""
    treatment: str
    """Of the arms other than the reference, the one that the choosing rows favoured for it."""

    @property
    def text(self) -> str:
        """Its conditions in words."""
        return " and ".join(each.text for each in self.conditions) or "everyone"


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Tabulated):
    """A rule for whom to treat or which arm to give, and its value on rows that had no part in choosing it.

    A gain is the mean change in the outcome over all rows, treated or not, less the cost of those treated. If lower
    outcomes are better, a fall counts as a gain. It is a difference, even after a fit on a ratio scale.

    Attributes
    ----------
    groups : tuple of Group
        The rule's leaves, from the most promising to the least as the choosing rows saw them.
    gains : Estimates
        The rule's gain over treating no one and over treating everyone, then the gain of everyone over no one. With
        several arms: the rule's gain over each arm for everyone, then that of each other arm over the reference.
    curve : Estimates
        The gain over treating no one of treating the first group, the first two, and so on.
    supported : bool
        Whether the rows that it gives each arm include enough judging rows of every arm, and enough clusters, for a
        verdict.
    treat : array
        Whether the rule treats each row, in the input's order, and False where a row was not analysed. With several
        arms: the level that it gives each row, and "" where a row was not analysed.
    judging : array of bool
        Which rows judged it, in the same order.
    n_choosing : int
        How many rows chose it.
    columns : tuple of str
        The columns that it could depend on.
    options : FollowUps
        With the depth, the direction and any single cost that were asked for.
    costs : dict
        By level, with the reference first, what each arm costs beyond the reference.
    added_controls : tuple of str
        The columns that were adjusted for in a new fit, because the controls did not determine them.
    """

    groups: tuple[Group, ...]
    gains: Estimates
    curve: Estimates
    supported: bool
    treat: NDArray[Any]
    judging: Mask
    n_choosing: int
    columns: tuple[str, ...]
    options: FollowUps
    costs: Mapping[str, float]
    added_controls: tuple[str, ...] = ()

    @property
    def arms(self) -> tuple[str, ...]:
        """The levels that it chooses among, with the reference first."""
        return tuple(self.costs)

    @property
    def is_constant(self) -> bool:
        """Whether it gives everyone the same arm."""
        return len(self.groups) == 1

    @property
    def better(self) -> bool:
        """Whether the interval of its gain lies above zero, against every choice of one arm for everyone."""
        return self.supported and bool((self.gains.ci_lower[: len(self.arms)] > 0).all())

    @property
    def share_treated(self) -> float:
        """The share of the judging rows, by weight, that it gives any arm but the reference."""
        return sum(each.share for each in self.groups if each.treated)

    @property
    def rule(self) -> str:
        """The rule as a sentence."""
        usual = self._usual_arm
        where = {
            arm: ", or where ".join(each.text for each in groups)
            for arm in self.arms
            if arm != usual and (groups := self._given(arm))
        }
        if len(self.arms) > 2:
            exceptions = "; ".join(f"{arm_text(arm)} where {text}" for arm, text in where.items())
            rest = arm_text(usual)
            return f"Give {exceptions}; and {rest} to everyone else." if where else f"Give everyone {rest}."
        untreated, treated = self.arms
        if usual == untreated:
            return f"Treat where {where[treated]}." if where else "Treat no one."
        return f"Treat everyone except where {where[untreated]}." if where else "Treat everyone."

    def _given(self, arm: str) -> list[Group]:
        return [each for each in self.groups if each.arm == arm]

    @property
    def _usual_arm(self) -> str:
        """The arm with the most groups. The sentence and `assign` both give it to any row outside the other groups."""
        return max(self.arms, key=lambda arm: len(self._given(arm)))

    def assign(self, columns: Matrix) -> NDArray[Any]:
        """Say whether to treat each new row or, with several arms, which level to give it.

        `columns` is a data frame, a dict or an array that has the columns which the rule names, with no gaps in them.
        Unnamed ones go by their order.
        """
        needed = {each.column for group in self.groups for each in group.conditions}
        count, given = named_columns(columns, self.columns, needed)
        chosen = np.full(count, self.arms.index(self._usual_arm))
        for group in self.groups:
            if group.arm != self._usual_arm:
                inside = np.all([each.holds(given[each.column]) for each in group.conditions], axis=0)
                chosen[inside] = self.arms.index(group.arm)
        return decisions(chosen, self.arms)

    @property
    def gains_table(self) -> Table:
        """The table of `gains`. A constant rule is left out, since it is one of its own rivals."""
        first = len(self.arms) if self.is_constant else 0
        return self.gains.take(range(first, len(self.gains.names))).table

    @property
    def _sentences(self) -> str:
        verdict = "It beats" if self.better else "It is not shown to beat"
        rivals = "treating all or none" if len(self.arms) == 2 else "every single arm"
        return f"{self.rule} {verdict} {rivals}."

    def summary(self) -> str:
        """Write the rule and its verdict, and then the table of its groups, as plain text."""
        return f"{self._sentences}\n\n{super().summary()}"

    def __repr__(self) -> str:
        return f"<Policy: {self._sentences}>"

    def _repr_html_(self) -> str:
        if self.is_constant:
            lead = Paragraph("No rule stood out that sets some rows apart from the others.", lead=True)
            return notebook_html([lead, self.gains_table])
        return notebook_html([Paragraph(self._sentences, lead=True), self.gains_table, self._table()])

    def _table(self) -> Table:
        rows: list[tuple[Cell, ...]] = []
        several, notes = len(self.arms) > 2, ["Shares and gains are those of the judging rows."]
        for group in self.groups:
            figures: tuple[Cell, Cell] = "–", "too few"
            if gain := group.gain:
                figures = numbers.aligned(gain.theta[0], gain.se[0])[0], interval_cell(gain, 0)
            action = "treat" if group.treated else "do not treat"
            if several:
                next_best = "" if group.treated else f" (next best: {arm_text(group.treatment)})"
                action = f"give {arm_text(group.arm)}{next_best}"
            rows.append((group.text, action, numbers.percent(group.share), *figures))
        if several:
            notes.append(
                f"A group's gain is that of its arm over {arm_text(self.arms[0])}, or else that of its next best."
            )
        heads = columns("Group", "Rule", "Share of rows", "Gain if treated", f"{level_text(self.gains.level)} interval")
        caption = "The rule's groups" if self.better else "The groups of the best rule found, which is not recommended"
        return Table(caption, heads, tuple(rows), notes=tuple(notes))

    def to_frame(self) -> "pd.DataFrame":
        """Each group's arm, its share and, if it has enough rows, its gain with an interval. This needs pandas."""
        import pandas as pd

        rows = {}
        for group in self.groups:
            gain = group.gain
            figures = [*gain.theta, *gain.se, *gain.ci_lower, *gain.ci_upper] if gain else [math.nan] * 4
            rows[group.text] = group.arm, group.share, *figures
        names = ["arm", "share", "gain", "se", "ci_lower", "ci_upper"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=names).rename_axis("group")


def arm_text(level: str) -> str:
    """What a sentence calls an arm. A bare number would read as an amount."""
    return f"arm {level}" if level.lstrip("-").replace(".", "").isdigit() else level


def decisions(chosen: Ints, arms: tuple[str, ...]) -> NDArray[Any]:
    """The places of the chosen arms as users get them: whether to treat or, with several arms, their levels."""
    return np.array((False, True, False) if len(arms) == 2 else (*arms, ""))[chosen]
