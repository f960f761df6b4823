"""Whether the estimate survives hidden confounding."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from orthofit.postestimation.sensitivity import Benchmark, BiasModel, Sensitivity, bias_model, has_bounds
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Chart, Line, Mark, Points, Text
from orthofit.render.notebook import as_table
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import level_text

OPTIONS = ("cf_y", "cf_d", "rho", "null", "benchmarks")
"""The options that ask for the bounds."""


def stated_bounds(fit: StudyFit) -> Sensitivity | None:
    """The bounds for the confounder that the specification states; None if the model has no such bounds.

    Bounds that take further fits are also None, unless one of their options was set.
    """
    if not has_bounds(fit) or (fit.effects[0].confounding_nuisances and not any(map(fit.spec.is_set, OPTIONS))):
        return None
    if Sensitivity not in fit.cache:
        fit.cache[Sensitivity] = bias_model(fit, fit.focus).bounds(fit.spec.follow_ups)
    return fit.cache[Sensitivity]


def stated_robustness(fit: StudyFit) -> str:
    """The sentence on the robustness of the estimate in focus. It is empty if `stated_bounds` gives no bounds."""
    bounds = stated_bounds(fit)
    return robustness_text(bounds, named=len(fit.names) > 1) if bounds else ""


def robustness_text(found: Sensitivity, named: bool = False) -> str:
    """The robustness values as a sentence. If `named`, it says which of several estimates it is about."""
    opening = f"For {found.treatment}, a" if named else "A"
    level = level_text(found.level)
    to_interval = (
        f"{found.rv_interval:.1%} would bring the {level} interval there"
        if found.rv_interval > 0
        else f"the {level} interval already includes that"
    )
    return (
        f"{opening} hidden confounder would have to account for {found.rv:.1%} of both {found.explained} and "
        f"{found.confounded} to bring the estimate to {numbers.readable(found.null)}; {to_interval}."
    )


def sensitivity_exhibit(fit: StudyFit, place: int, benchmarks: Sequence[Benchmark]) -> Exhibit:
    bias = bias_model(fit, place)
    found = bias.bounds(fit.spec.follow_ups)
    tables, reading = [as_table(found)], robustness_text(found, named=len(fit.names) > 1)
    if benchmarks:
        tables.append(_benchmark_table(bias, found, benchmarks))
        reading = " ".join([reading, *_benchmark_sentences(bias, found, benchmarks)])
    return Exhibit("Hidden confounding", reading, (_contours(bias, found, benchmarks),), tuple(tables))


def _benchmark_sentences(bias: BiasModel, found: Sensitivity, benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    # A control that moves the estimate has some strength, so a strength of zero is a failure to measure it.
    se = bias.bound_se(1, 0.0)
    unmeasured = [each for each in benchmarks if min(each.cf_y, each.cf_d) == 0 and abs(each.delta_theta) > se]
    if fatal := [each.name for each in benchmarks if _overturns(bias, found, each)]:
        yield f"One as strong as {' or '.join(fatal)} could do so."
    elif weak := [each.name for each in benchmarks if each not in unmeasured]:
        yield f"One as strong as {' or '.join(weak)} could not bring it that far."
    for each in unmeasured:
        yield (
            f"Leaving out {each.name} moves the estimate by {numbers.readable(each.delta_theta)}, yet its strength "
            "came out as zero, so do not rely on that benchmark. A more flexible learner may measure it."
        )


def _worst_case(bias: BiasModel, found: Sensitivity, benchmark: Benchmark) -> float:
    return bias.bound(bias.side_of(found.null), bias.strength(benchmark.cf_y, benchmark.cf_d, found.rho))


def _overturns(bias: BiasModel, found: Sensitivity, benchmark: Benchmark) -> bool:
    return bias.side_of(found.null) * (_worst_case(bias, found, benchmark) - found.null) >= 0


def _benchmark_table(bias: BiasModel, found: Sensitivity, benchmarks: Sequence[Benchmark]) -> Table:
    rows = tuple((*as_table(each).rows[0], numbers.rounded(_worst_case(bias, found, each))) for each in benchmarks)
    heads = columns(*as_table(benchmarks[0]).header, "Bound at that strength")
    return Table("Benchmarks against observed controls", heads, rows)


def _contours(bias: BiasModel, found: Sensitivity, benchmarks: Sequence[Benchmark]) -> Chart:
    side = bias.side_of(found.null)
    named = [("Stated", found.cf_d, found.cf_y), *((each.name, each.cf_d, each.cf_y) for each in benchmarks)]
    limit = min(0.98, max(0.05, 2 * found.rv, *(1.15 * max(place) for _, *place in named)))
    of_treatment = np.geomspace(limit / 400, limit, 80)
    fatal = bias.strength(found.rv, found.rv, 1.0)
    widest = bias.strength(limit, limit, 1.0)
    marks: list[Mark] = []
    others = [share * widest for share in (0.12, 0.28, 0.62, 0.8) if abs(share * widest - fatal) > 0.08 * widest]
    for strength in [*others, fatal]:
        of_outcome = strength**2 * (1 - of_treatment) / of_treatment
        curve = 100 * of_treatment[of_outcome <= limit], 100 * of_outcome[of_outcome <= limit]
        if strength == fatal:
            marks.append(Line(*curve, role="danger", dashed=True, inline=numbers.readable(found.null)))
        else:
            bound = bias.bound(side, strength * abs(found.rho))
            # Past the strength that takes a ratio to zero or infinity, every line would have the same label.
            if not bias.is_ratio or 0 < bound < math.inf:
                marks.append(Line(*curve, role="muted", width=1.2, inline=numbers.readable(bound)))
    for name, cf_d, cf_y in named:
        at = 100 * min(cf_d, limit), 100 * min(cf_y, limit)
        reach = numbers.exact(bias.bound(side, bias.strength(cf_y, cf_d, found.rho)))
        tooltip = f"{name}: {cf_d:.2%} across, {cf_y:.2%} up, where the bound is {reach}"
        marks += [Points([at[0]], [at[1]], radius=4.5, tooltips=(tooltip,)), Text(*at, name)]
    shares = (found.confounded, found.explained)
    axes = (Axis(f"Share of {share} (%)", limits=(0, 100 * limit)) for share in shares)
    bounded = "ratio" if bias.is_ratio else "effect"
    description = f"Contours of the {'upper' if side > 0 else 'lower'} bound on the {bounded}. {robustness_text(found)}"
    return Chart("The estimate under hidden confounding", description, next(axes), next(axes), tuple(marks))
