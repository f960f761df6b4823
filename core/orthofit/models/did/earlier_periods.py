"""What the periods before a treatment say: whether trends were parallel, and whether the base period is unusual."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.inference.estimates import Estimates
from orthofit.models.did.adoption import Cell, earlier_by_cohort, shares_of
from orthofit.models.did.cohorts import CohortEffects
from orthofit.models.did.few_treated import CellSums
from orthofit.models.did.window import Window
from orthofit.render.numbers import readable
from orthofit.report.phrases import p_text, set_text, wald_text

_CLEARLY_APART = 0.01
"""The p-value below which a finding warns. At 5%, one sound design in twenty would be warned of."""

_NEARLY_CLEAR = 0.1
"""The p-value below which a reader may take an estimate for a sign of an effect."""

_STANDS_OUT, _FEWEST_TO_STAND_OUT = 3.0, 3
"""A base stands out if it lies so many standard deviations from at least so many earlier estimates."""

_ENOUGH_FOR_WALD, _CLUSTERS_PER_PERIOD = 20, 2


class TrendTest(NamedTuple):
    """The test of parallel trends before the treatment."""

    p_value: float
    text: str
    """The statistic and the p-value, for a reader."""


def model_of(result: Estimation) -> CohortEffects:
    """The model of a fit that is known to be a policy change."""
    assert isinstance(result.model, CohortEffects)
    return result.model


def event_times(result: Estimation) -> list[float]:
    """The periods since treatment began, for each estimate of the event study."""
    return [each.at or 0.0 for each in result.families["event_study"].parameters]


def earlier_cells(result: Estimation) -> dict[int, list[Cell]]:
    """The cells behind each time of the event study that lies before the base."""
    by_time = model_of(result).event_cells(result.sample)
    return {since: cells for since, cells in by_time.items() if cells[0].is_earlier}


def without_window(result: Estimation) -> Estimation:
    """The same fit, with every cohort and period in its event study."""
    if model_of(result).window.is_whole:
        return result
    if Window not in result.cache:
        whole = result.spec.changed(periods_before=None, periods_after=None, composition="all")
        result.cache[Window] = result.restated(spec=whole)
    return result.cache[Window]


def _sums(result: Estimation) -> CellSums:
    return model_of(result).fitted_cells(result.sample, result.fitted[0]).sums


def earlier_trends(result: Estimation) -> TrendTest | None:
    """The test that the event study is zero in every period of its window before the base; None if there is none."""
    sums, by_time = _sums(result), earlier_cells(result)
    adoption = sums.adoption
    if not by_time:
        return None
    least = max(_ENOUGH_FOR_WALD, _CLUSTERS_PER_PERIOD * len(by_time))
    if result.sample.clustering is None or all(min(sums.sizes(own)) >= least for own in by_time.values()):
        test = result.family("event_study").take(_earlier_rows(result)).joint_test()
        return TrendTest(test.p_value, wald_text(test))
    # Few clusters cannot show how the periods covary. So half the level goes to a steady drift, and half is divided
    # among the single periods.
    coefficients = {cell: np.zeros(len(by_time) + 1) for own in by_time.values() for cell in own}
    for place, own in enumerate(by_time.values(), 1):
        for cell, share in shares_of(adoption, own).items():
            coefficients[cell][place] = share
    shares = shares_of(adoption, [*coefficients])
    for own in earlier_by_cohort([cell for cell in sums.cells if cell in coefficients]).values():
        times = np.array([adoption.between(cell.base, cell.period) for cell in own])
        for cell, lever in zip(own, times - times.sum() / (len(own) + 1), strict=True):
            coefficients[cell][0] = lever * np.mean([shares[each] for each in own])
    drift, *single = sums.estimates(coefficients, 0.95, own_trend=True).p_value
    p = float(np.nan_to_num(min(2 * drift, 2 * len(single) * min(single), 1.0), nan=1.0))
    return TrendTest(p, f"{p_text(p)}, for a steady drift or any one period")


def _shift_from_base(result: Estimation) -> Estimates:
    """The estimate, less that measured from all earlier periods."""
    sums = _sums(result)
    earlier, coefficients = earlier_by_cohort(sums.cells), dict[Cell, Floats]()
    for cell, share in shares_of(sums.adoption, [each for each in sums.cells if each.is_treated]).items():
        for each in (own := earlier.get(cell.cohort, [])):
            coefficients[each] = coefficients.get(each, np.zeros(1)) + share / (len(own) + 1)
    return sums.estimates(coefficients, 0.95, own_trend=True)


def _earlier_rows(result: Estimation) -> list[int]:
    """The places in the event study of the periods before the base."""
    first_reaction = -result.spec.value("anticipation")
    return [row for row, since in enumerate(event_times(result)) if since < first_reaction]


def rests_on_base(result: Estimation) -> bool:
    """Whether measuring from all earlier periods moves the estimate by over a standard error, and not by chance.

    Few units cannot rule out chance. It is then enough that most of an apparent effect comes from a base that stands
    out from the periods before it.
    """
    if "all_earlier" not in result.families:
        return False
    own, shift = result.by_default.estimates, _shift_from_base(result)
    if not abs(shift.theta[0]) > own.se[0]:
        return False
    if shift.p_value[0] < _CLEARLY_APART:
        return True
    if not (own.p_value[0] < _NEARLY_CLEAR and shift.theta[0] / own.theta[0] > 0.5):
        return False
    whole = without_window(result)
    earlier = whole.family("event_study").theta[_earlier_rows(whole)]
    return len(earlier) >= _FEWEST_TO_STAND_OUT and bool(abs(earlier.mean()) > _STANDS_OUT * earlier.std(ddof=1))


def _clearly_apart(result: Estimation) -> str:
    """The text of a test that clearly rejects parallel trends, if one does.

    The estimate counts every cohort whatever the window, so a window cannot silence the test of all earlier periods.
    """
    whole = without_window(result)
    for fit in dict.fromkeys([result, whole]):
        if (test := earlier_trends(fit)) and test.p_value < _CLEARLY_APART:
            return test.text if fit is result else f"{test.text}, without the event study's window"
    return ""


def earlier_period_findings(result: Estimation) -> Iterator[Finding]:
    if evidence := _clearly_apart(result):
        yield Finding(
            "earlier_trends",
            "warning",
            f"Treated and untreated units were already moving apart before the treatment ({evidence}), so the "
            "estimate probably includes that drift.",
            "Look at the event study. Add controls that predict the trend, or allow for anticipation.",
        )
    if rests_on_base(result):
        other = result.family("all_earlier")
        yield Finding(
            "rests_on_base_period",
            "warning",
            "The estimate rests on its base period, the last before treatment. Measured from the mean of all earlier "
            f"periods it is {readable(other.theta[0])} ({set_text(other)}), and not "
            f"{readable(result.estimates.theta[0])}.",
            "Look at the event study, and report both. If the base period stands out, units may have reacted early, "
            "or been chosen for an unusual period.",
        )
