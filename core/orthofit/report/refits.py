"""The checks that fit again: on other splits, and with a placebo treatment."""

from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates
from orthofit.report.estimate import effect_axis
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import Entry, forest, interval_table, labelled_entries
from orthofit.report.phrases import counted


def stability_exhibit(estimation: Estimation, refits: dict[str, Estimates], treatment: int = 0) -> Exhibit:
    own = estimation.estimates
    entries = [Entry("This analysis", own, treatment), *labelled_entries(refits, treatment, "muted")]
    moved = max(abs(each.theta[treatment] - own.theta[treatment]) for each in refits.values()) / own.se[treatment]
    reading = f"Other seeds and numbers of folds move the estimate by at most {moved:.2f} standard errors" + (
        ", so the split hardly matters." if moved < 0.5 else ", so use more repeats before you report it."
    )
    chart = forest("Stability across splits", effect_axis(estimation, treatment), entries)
    return Exhibit(
        "Stability",
        reading,
        (chart,),
        (interval_table(f"{effect_axis(estimation, treatment)} on other splits", "Split", entries),),
    )


def placebo_exhibit(estimation: Estimation, draws: dict[str, Estimates], treatment: int = 0) -> Exhibit:
    entries = labelled_entries(draws, treatment)
    smallest = min(each.p_value[treatment] for each in draws.values())
    name = entries[0].estimates.names[treatment]
    covering = sum(each.ci_lower[treatment] <= each.null <= each.ci_upper[treatment] for each in draws.values())
    reading = (
        f"With {name} shuffled among the rows it has no effect, and that is inside {covering} of "
        f"{counted(len(draws), 'interval')}"
        + (
            ", in line with chance. This checks the procedure, and says nothing about hidden confounding."
            if smallest > 0.01 / len(draws)
            else ". One misses by more than chance allows, so look for outliers or dependence between rows."
        )
    )
    chart = forest("Placebo treatment", f"Effect of shuffled {name} on {estimation.sample.outcome.name}", entries)
    return Exhibit("Placebo", reading, (chart,), (interval_table(f"Placebo estimates for {name}", "Draw", entries),))
