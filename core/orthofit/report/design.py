"""Whether the comparison is a fair one: overlap, balance and the strength of instruments."""

from dataclasses import replace
from itertools import islice

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.design_matrix import singles_out
from orthofit.engine.estimation import Estimation
from orthofit.errors import SettingError
from orthofit.inference.displays import Entry, interval_table
from orthofit.inference.intervals import Wald
from orthofit.inference.weak import WEAK_BELOW, AndersonRubinSets
from orthofit.postestimation.overlap import balance, overlap
from orthofit.reasons import NotApplicableError, Reason
from orthofit.render import numbers
from orthofit.render.chart import Axis, Bars, Chart, Points, Rule
from orthofit.render.notebook import as_table
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted, set_text
from orthofit.report.presentation import presentation

_MOST_BALANCE_ROWS = 20
_BALANCED = 0.1
_FEW_STRANDED = 0.02


def overlap_exhibit(estimation: Estimation) -> Exhibit:
    found = overlap(estimation)
    if found is None and estimation.two_arms:
        raise NotApplicableError("Overlap cannot be shown.", Reason.NO_PROPENSITY)
    if found is None:
        raise SettingError("Overlap needs one treatment or instrument with two values.")
    labels = [f"{found.variable} is {level}" for level in found.levels]
    marks = (
        Bars(found.edges, found.shares[1], label=labels[1]),
        Bars(found.edges, found.shares[0], label=labels[0], role="secondary", mirrored=True),
    )
    verdict = "so the arms overlap well." if found.worth > 0.5 else "so the comparison leans on a minority of them."
    if found.stranded > _FEW_STRANDED:
        verdict = f"and {found.stranded:.0%} of rows have hardly any counterparts in the other arm, so overlap is poor."
        if estimation.effects[0].arms is None:
            verdict += " This model gives such rows little weight, so its estimate describes the others."
    worth = f"Weighted by unclipped propensities, the weaker arm is worth {found.worth:.0%} of its rows"
    reading = f"{found.extremes} {worth}, {verdict}"
    axes = Axis(f"Estimated chance that {labels[1]}", limits=(0, 1)), Axis("Share of the arm")
    chart = Chart("Propensity overlap", f"Mirrored histograms of the propensity in each arm. {reading}", *axes, marks)
    return Exhibit("Overlap", reading, (chart,), (replace(as_table(found), notes=()),))


def balance_exhibit(estimation: Estimation, place: int = 0) -> Exhibit:
    found = balance(estimation, place)
    before, after = np.abs(found.before), np.abs(found.after)
    worst = np.argsort(-np.maximum(before, after), kind="stable").tolist()
    nameable = (column for column in worst if not singles_out(estimation.sample.x[:, column]))
    shown = list(islice(nameable, _MOST_BALANCE_ROWS))
    if not shown:
        raise SettingError("Balance needs at least one control that is not absorbed as a fixed effect.")
    names = tuple(found.names[column] for column in shown)

    def points(when: str, values: Floats) -> Points:
        tips = (f"{found.names[column]}, {when} adjustment: {numbers.exact(values[column])}" for column in shown)
        return Points(np.abs(values[shown]), np.arange(len(shown)), label=when.capitalize(), tooltips=tuple(tips))

    unadjusted = replace(points("before", found.before), hollow=True, role="secondary")
    marks = Rule("x", _BALANCED), unadjusted, points("after", found.after)
    reading = (
        f"The largest {found.measure.lower()} {found.across} is {before[shown].max():.2f} before adjustment and "
        f"{after[shown].max():.2f} after it. "
        f"That leaves {int((after > _BALANCED).sum())} of {counted(len(after), 'control column')} above the customary "
        f"{_BALANCED}."
    )
    reading = " ".join([reading, *presentation(estimation).balance_sentences()])
    axes = Axis(f"{found.measure}, ignoring sign", limits=(0, None)), Axis(categories=names)
    notes = (f"The {len(shown)} least balanced of {len(after):,} columns.",) if len(shown) < len(after) else ()
    whole = as_table(found)
    table = replace(whole, rows=tuple(whole.rows[column] for column in shown), notes=notes)
    chart = Chart(f"Covariate balance for {found.variable}", reading, *axes, marks)
    return Exhibit("Balance", reading, (chart,), (table,))


def instrument_exhibit(estimation: Estimation) -> Exhibit:
    test, found = estimation.instrument_test, estimation.estimates
    if test is None:
        raise SettingError("This analysis has no instrument.")
    robust = found.with_interval(AndersonRubinSets(estimation.instrument_tests))
    side, reported = ("below", "Anderson–Rubin set") if test.first_stage_f < WEAK_BELOW else ("above", "usual interval")
    reading = (
        f"The effective first-stage F is {numbers.readable(test.first_stage_f)}, {side} {WEAK_BELOW}, so the "
        f"{reported} is reported. The Anderson–Rubin set ({set_text(robust)}) holds however weak the instrument is."
    )
    reading = " ".join([reading, *presentation(estimation).instrument_sentences()])
    entries = [Entry("Wald", found.with_interval(Wald())), Entry("Anderson–Rubin", robust)]
    return Exhibit("Instrument strength", reading, tables=(interval_table("Intervals compared", "Method", entries),))
