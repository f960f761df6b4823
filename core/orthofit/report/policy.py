"""Whom to treat: the rule, its verdict, its groups, and the gain against the share treated."""

from dataclasses import replace

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates
from orthofit.postestimation.policy import Policy, arm_text
from orthofit.render import numbers
from orthofit.render.chart import Axis, Band, Chart, Line, Points, Rule
from orthofit.render.notebook import as_table
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import interval_text, level_text

METHOD = (
    "The rule for whom to treat is a shallow tree on doubly robust scores (Athey and Wager 2021), chosen on half of "
    "the data and judged on the other half."
)


def policy_exhibit(estimation: Estimation, found: Policy) -> Exhibit:
    """The rule, with figures that come from the judging rows alone."""
    note = (
        f"{found.n_choosing:,} rows chose the rule, and {np.count_nonzero(found.judging):,} others judged it. Gains "
        "are averaged over all judging rows, treated or not."
    )
    value = replace(found.gains_table, notes=(note, *found.gains_table.notes))
    tables = (value,) if found.is_constant else (value, as_table(found))
    verdict = _verdict_of_two_arms(found) if len(found.arms) == 2 else _verdict_of_several_arms(found)
    chart = _curve_chart(found, estimation.sample.outcome.name)
    return Exhibit("Whom to treat", f"{verdict} {_meaning(estimation, found)}", (chart,), tables)


def _meaning(estimation: Estimation, found: Policy) -> str:
    outcome, source = estimation.sample.outcome, estimation.sample.treatments[0].source
    reference, *others = found.arms
    measure = f"the chance that {outcome.source} is {outcome.level}" if outcome.is_indicator else outcome.name
    costs = {arm_text(level): numbers.readable(found.costs[level]) for level in others}
    if len(set(costs.values())) > 1:
        measure += f", less a cost for each row of {', '.join(f'{cost} for {level}' for level, cost in costs.items())}"
    elif any(found.costs.values()):
        measure += f", less a cost of {costs[arm_text(others[0])]} for each row treated"
    meaning = (
        f"To treat is to make {source} {' or '.join(others)} instead of {reference}. A gain is a "
        f"{'fall' if found.options.lower_is_better else 'rise'} in {measure}."
    )
    return f"{meaning} Gains are differences, not ratios." if estimation.estimates.null else meaning


def _told(gains: Estimates, row: int) -> str:
    return f"{numbers.readable(gains.theta[row])} ({interval_text(gains, row)})"


def _what_was_tried(found: Policy, verdict: str) -> str:
    """Say why no rule is recommended. `verdict` says how the best rule fared, if it could be judged."""
    if found.is_constant:
        return "None stood out even on the rows that were to choose it."
    if not found.supported:
        return "The best one found, shown below, sets apart too few rows or clusters to be judged."
    return f"On rows that did not choose it, the best one found (shown below) {verdict}."


def _verdict_of_two_arms(found: Policy) -> str:
    gains = found.gains
    if found.better:
        return (
            f"{found.rule} That is {found.share_treated:.0%} of the rows. On rows that did not choose it, this rule "
            f"gains {_told(gains, 0)} a row over treating no one, and {_told(gains, 1)} over treating everyone."
        )
    beaten = "clearly beat neither"
    if gains.ci_lower[:2].max() > 0:
        beaten = f"clearly beat only treating {'no one' if gains.ci_lower[0] > 0 else 'everyone'}"
    choice = "The judging rows do not settle whether to treat everyone or no one"
    if gains.ci_lower[2] > 0 or gains.ci_upper[2] < 0:
        choice = f"Treating {'everyone' if gains.theta[2] > 0 else 'no one'} is the better of those"
    return (
        f"No rule on {', '.join(found.columns)} is shown to beat both treating everyone and treating no one. "
        f"{_what_was_tried(found, beaten)} {choice}: treating everyone gains {_told(gains, 2)} a row."
    )


def _verdict_of_several_arms(found: Policy) -> str:
    gains, arms = found.gains, [*map(arm_text, found.arms)]
    if found.better:
        rival = int(gains.theta[: len(arms)].argmin())
        return (
            f"{found.rule} On rows that did not choose it, this rule beats every single arm. It gains "
            f"{_told(gains, rival)} a row over the best of them, which is to give everyone {arms[rival]}."
        )
    unbeaten = " or ".join(level for level, lower in zip(arms, gains.ci_lower, strict=False) if lower <= 0)
    return (
        f"No rule on {', '.join(found.columns)} is shown to beat giving everyone the same arm. "
        f"{_what_was_tried(found, f'did not clearly beat giving everyone {unbeaten}')}"
    )


def _curve_chart(found: Policy, outcome: str) -> Chart:
    curve, treated = found.curve, sum(group.treated for group in found.groups)
    shares = 100 * np.cumsum([0.0, *(group.share for group in found.groups)])
    gain, lower, upper = (np.append(0.0, each) for each in (curve.theta, curve.ci_lower, curve.ci_upper))
    tips = tuple(
        f"With {name}: {share:.0f}% treated, gain {numbers.readable(theta)}"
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
