"""The checks that fit again: on other splits, and with a placebo treatment."""

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.errors import SettingError
from orthofit.inference.displays import Entry, forest, interval_table, labelled_entries
from orthofit.inference.estimates import Estimates
from orthofit.postestimation.placebo import PLACEBO_DRAWS, shuffle_of
from orthofit.report.estimate import effect_axis
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted
from orthofit.report.presentation import presentation


def stability_exhibit(estimation: Estimation, refits: dict[str, Estimates], place: int = 0) -> Exhibit:
    own = estimation.estimates
    entries = [Entry("This analysis", own, place), *labelled_entries(refits, place, "muted")]
    moved = max(abs(each.theta[place] - own.theta[place]) for each in refits.values()) / own.se[place]
    verdict = "the split hardly matters" if moved < 0.5 else "use more repeats before you report it"
    reading = (
        f"Other seeds and numbers of folds move the estimate by at most {moved:.2f} standard errors, so {verdict}."
    )
    axis = effect_axis(estimation, place)
    table = interval_table(f"{axis} on other splits", "Split", entries)
    return Exhibit("Stability", reading, (forest("Stability across splits", axis, entries),), (table,))


def placebo_exhibit(estimation: Estimation, draws: dict[str, Estimates], place: int = 0) -> Exhibit:
    sample = estimation.sample
    name = sample.listed("instrument" if sample.instruments else "treatment")
    shuffled = f"the start date of {name}" if sample.design == "policy" else name
    axis = f"Effect of shuffled {name} on {sample.outcome.name}"
    subject = estimation.names[place]
    if sample.instruments:
        parameter = estimation.parameters[place]
        subject = sample.instruments[parameter.treatment].name
        if estimation.is_curve:
            subject += f" ({presentation(estimation).axis.lower()}: {parameter.title})"
    if not estimation.estimates.interval.tests_each:
        subject = "the rise over the doses"
        draws, place = {label: _rise(curve) for label, curve in draws.items()}, 0
        axis = f"Change in {sample.outcome.name} from the lowest to the highest shuffled dose of {name}"
    entries = labelled_entries(draws, place)
    # A curve is judged at all of its points, though only one is shown.
    judged = [
        (own, row) for own in draws.values() for row in range(len(own.theta)) if estimation.is_curve or row == place
    ]
    covering = sum(own.ci_lower[row] <= own.null <= own.ci_upper[row] for own, row in judged)
    sentences = [
        f"With {shuffled} {shuffle_of(estimation)}, it has no effect, and that is inside {covering} of "
        f"{counted(len(judged), 'interval')}{' along the curves' if len(judged) > len(entries) else ''}."
    ]
    if any(own.p_value[row] <= 0.01 / len(judged) for own, row in judged):
        sentences.append("One misses by more than chance allows, so look for outliers or dependence between rows.")
    else:
        sentences.append(
            "That is in line with chance. It checks the procedure, and says nothing of hidden confounding."
        )
    if len(draws) < PLACEBO_DRAWS:
        sentences.append(f"{PLACEBO_DRAWS - len(draws)} of the {PLACEBO_DRAWS} shuffles could not be estimated.")
    table = interval_table(f"Placebo estimates for {subject}", "Draw", entries)
    return Exhibit("Placebo", " ".join(sentences), (forest("Placebo treatment", axis, entries),), (table,))


def _rise(curve: Estimates) -> Estimates:
    """The last point less the first, which is zero if the curve is flat."""
    if len(curve.theta) < 2:
        raise SettingError("The placebo tests whether the curve is flat, which takes two doses or more.")
    step = np.diff(np.eye(len(curve.theta))[[0, -1]], axis=0)
    theta, vcov = step @ curve.theta, step @ curve.vcov @ step.T
    freedom = None if curve.freedom is None else np.abs(step) @ curve.freedom / 2
    return Estimates(("rise",), theta, vcov, curve.level, freedom=freedom)
