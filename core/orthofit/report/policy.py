"""Whom to treat: the rule, its verdict, its groups, and the gain against the share treated."""

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.postestimation.policy import Policy
from orthofit.render import numbers
from orthofit.render.chart import Axis, Band, Chart, Line, Points, Rule
from orthofit.render.table import Cell, Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import entries_of, interval_cell, interval_table
from orthofit.report.phrases import capitalised, level_text, set_text

METHOD = (
    "The rule for whom to treat is a shallow tree on doubly robust scores (Athey and Wager 2021), chosen on half of "
    "the data and judged on the other half."
)


def policy_exhibit(estimation: Estimation, found: Policy) -> Exhibit:
    """Only the judging rows give its figures."""
    outcome, treatment, options = estimation.sample.outcome, estimation.sample.treatments[0], found.options
    measure = f"the chance that {outcome.source} is {outcome.level}" if outcome.is_indicator else outcome.name
    cost = f", less a cost of {numbers.readable(options.cost)} for each row treated" * bool(options.cost)
    meaning = (
        f"To treat is to make {treatment.source} {treatment.level} instead of {treatment.reference}. A gain is a "
        f"{'fall' if options.lower_is_better else 'rise'} in {measure}{cost}."
    )
    notes = [
        f"{found.n_choosing:,} rows chose the rule, and {np.count_nonzero(found.judging):,} others judged it. Gains "
        "are averaged over all judging rows, treated or not."
    ]
    # A constant rule is one of the two that it would be compared with.
    value = interval_table("Gain for each row", "Comparison", entries_of(found.gains)[2 * found.is_constant :], notes)
    tables = (value,) if found.is_constant else (value, _groups_table(found))
    return Exhibit("Whom to treat", f"{_verdict(found)} {meaning}", (_curve_chart(found, outcome.name),), tables)


def _verdict(found: Policy) -> str:
    gains, level = found.gains, level_text(found.gains.level)

    def told(row: int) -> str:
        return f"{numbers.readable(gains.theta[row])} ({level} interval: {set_text(gains, row)})"

    if found.better:
        return (
            f"{found.rule} That is {found.share_treated:.0%} of the rows. On rows that did not choose it, this rule "
            f"gains {told(0)} a row over treating no one, and {told(1)} over treating everyone."
        )
    if found.is_constant:
        tried = "None stood out even on the rows that were to choose it."
    elif found.supported:
        beaten = "clearly beat neither"
        if gains.ci_lower[:2].max() > 0:
            beaten = f"clearly beat only treating {'no one' if gains.ci_lower[0] > 0 else 'everyone'}"
        tried = f"On rows that did not choose it, the best one found (shown below) {beaten}."
    else:
        tried = "The best one found, shown below, sets apart too few rows or clusters to be judged."
    choice = "The judging rows do not settle whether to treat everyone or no one"
    if gains.ci_lower[2] > 0 or gains.ci_upper[2] < 0:
        choice = f"Treating {'everyone' if gains.theta[2] > 0 else 'no one'} is the better of those"
    return (
        f"No rule on {', '.join(found.columns)} is shown to beat both treating everyone and treating no one. "
        f"{tried} {choice}: treating everyone gains {told(2)} a row."
    )


def _groups_table(found: Policy) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for group in found.groups:
        gain = group.gain
        figures = (numbers.aligned(gain.theta[0], gain.se[0])[0], interval_cell(gain, 0)) if gain else ("–", "too few")
        rows.append((group.text, "treat" if group.treated else "do not treat", numbers.percent(group.share), *figures))
    heads = columns("Group", "Rule", "Share of rows", "Gain if treated", f"{level_text(found.gains.level)} interval")
    caption = "The rule's groups" if found.better else "The groups of the best rule found, which is not recommended"
    return Table(caption, heads, tuple(rows), notes=("Shares and gains are those of the judging rows.",))


def _curve_chart(found: Policy, outcome: str) -> Chart:
    curve, treated = found.curve, sum(group.treated for group in found.groups)
    shares = 100 * np.cumsum([0.0, *(group.share for group in found.groups)])
    gain, lower, upper = (np.append(0.0, each) for each in (curve.theta, curve.ci_lower, curve.ci_upper))
    tips = tuple(
        capitalised(f"with {name}: {share:.0f}% treated, gain {numbers.readable(theta)}")
        for name, share, theta in zip(curve.names, shares[1:], curve.theta, strict=True)
    )
    marks = (
        Rule("y", 0.0),
        Band(shares, lower, upper, label=f"{level_text(curve.level)} intervals"),
        Line([0, 100], [0, gain[-1]], role="secondary", dashed=True, label="At random"),
        Line(shares, gain, label="Most promising groups first"),
        Points(shares[1:], gain[1:], tooltips=tips),
        Points([shares[treated]], [gain[treated]], radius=7, hollow=True, role="ink", label="The rule"),
    )
    axes = Axis("Share treated (%)", limits=(0, 100)), Axis(f"Gain in {outcome} over treating no one")
    return Chart("Gain against the share treated", f"On the judging rows. {'; '.join(tips)}.", *axes, marks)
