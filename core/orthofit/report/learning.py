"""How the nuisances were learned: the learner table and the repeats."""

import math

from orthofit.checks.variation import shares_left
from orthofit.engine.estimation import Estimation
from orthofit.engine.straight_lines import has_straight_lines
from orthofit.inference.displays import Entry, forest
from orthofit.postestimation.learning import STACK, held_out_r2, learner_rows
from orthofit.render import numbers
from orthofit.render.chart import Role
from orthofit.render.table import Cell, Column, Table, columns
from orthofit.report.estimate import effect_axis, forest_chart
from orthofit.report.exhibit import Exhibit
from orthofit.report.headline import headline
from orthofit.report.phrases import counted

_MOST_SAID = 4
"""The sentence names at most this many nuisances. The table has them all."""


def learners_exhibit(estimation: Estimation, place: int = 0) -> Exhibit:
    rows, cells, rules, entries = learner_rows(estimation), [], [], []
    for number, row in enumerate(rows):
        first = number == 0 or rows[number - 1]["learner"] != row["learner"]
        alone: tuple[Cell, ...] = numbers.aligned(row["theta"][place], row["se"][place]) if first else ("", "")
        fit = (numbers.fixed(row["held_out_r2"], 3), numbers.fixed(row["weight"], 2))
        cells.append((row["learner"] if first else "", row["nuisance"], *fit, *alone))
        if first:
            rules.append(number)
            estimates = estimation.member_estimates.get(row["learner"], estimation.estimates)
            role: Role = "primary" if row["learner"] == STACK else "muted"
            entries.append(Entry(row["learner"], estimates, place, role))
    heads = (Column("Learner", "left"), *columns("Predicting", "Held-out R²", "Weight", "Estimate alone", "Std. error"))
    caption = f"Learners, and each one's estimate for {estimation.names[place]}"
    table = Table(caption, heads, tuple(cells), tuple(rules[1:]))
    charts = (forest("Each learner alone", effect_axis(estimation, place), entries),) if len(entries) > 1 else ()
    return Exhibit("Learners", _fit_reading(estimation, bool(charts)), charts, (table,))


def _fit_reading(estimation: Estimation, stacked: bool) -> str:
    held_out = estimation.spec.model.cross_fitted and not has_straight_lines(estimation.sample, estimation.splits[0])
    where = "In held-out rows" if held_out else "In the sample"
    explained = (
        (held_out_r2(estimation, nuisance, [each[key] for each in estimation.fitted]), nuisance.label)
        for key, nuisance in [*estimation.nuisances.items()][:_MOST_SAID]
    )
    fits = ", ".join(f"{max(share, 0):.0%} of {label}" for share, label in explained if not math.isnan(share))
    if not shares_left(estimation):
        return "Each row is predicted by models that were trained on other folds."
    key, share = min(shares_left(estimation).items(), key=lambda item: item[1])
    predictors, within = "controls", ""
    if estimation.sample.fixed_effects:
        predictors, within = "controls and fixed effects", " within the fixed effects"
    reading = (
        f"{where} the {predictors} explain {fits}. The estimate rests on the "
        f"{min(share, 1):.0%} of the variance of {estimation.nuisances[key].label}"
        f"{within} that is left; in an experiment that is nearly all of it."
    )
    return f"{reading} Where learners disagree, trust those that predict best." if stacked else reading


def repeats_exhibit(estimation: Estimation, place: int = 0) -> Exhibit:
    splits = enumerate(estimation.by_split[:50], 1)
    entries = [Entry(f"Split {number}", each, place, "muted") for number, each in splits]
    entries.append(Entry("Median", estimation.estimates, place))
    thetas = [each.theta[place] for each in estimation.by_split]
    reading = (
        f"Over {counted(len(thetas), 'split')} the estimate runs from {numbers.readable(min(thetas))} to "
        f"{numbers.readable(max(thetas))}. The median is reported, and its standard error includes this spread."
    )
    chart = forest("Repeated splits", effect_axis(estimation, place), entries)
    return Exhibit("Repeated splits", reading, (chart,))


def provisional_exhibit(estimation: Estimation, place: int = 0) -> Exhibit:
    """The result so far, while further splits are being fitted."""
    done = len(estimation.splits)
    reading = f"{headline(estimation, place)} This is from {counted(done, 'split')}, and may move as more are fitted."
    charts = repeats_exhibit(estimation, place).charts if done > 1 else (forest_chart(estimation),)
    return Exhibit("Estimate so far", reading, charts)
