"""The result, its question and its method in sentences."""

import numpy as np

from orthofit.data.sample import Sample, Variable
from orthofit.engine.estimation import Estimation
from orthofit.inference.weak import WeakEstimates
from orthofit.models.interactive import TRIM, Interactive, LocalAverage, TwoArms
from orthofit.render.numbers import readable
from orthofit.report.intervals import widening_notes
from orthofit.report.phrases import counted, df_text, level_text, set_text

_POPULATIONS = {
    "ate": " on average",
    "att": " among the treated",
    "overlap": " among rows that could have gone either way",
    "trimmed": f" among rows with a propensity from {TRIM} to {1 - TRIM}",
}


def _is_indicator(variable: Variable, values: np.ndarray) -> bool:
    return variable.level is not None and bool(np.ptp(values) == 1)


def change_text(sample: Sample, treatment: int) -> str:
    variable = sample.treatments[treatment]
    if _is_indicator(variable, sample.d[:, treatment]):
        return f"Going from {variable.reference} to {variable.level} in {variable.source}"
    return f"A one-unit rise in {variable.name}"


def headline(estimation: Estimation, treatment: int = 0) -> str:
    """The estimate in the data's own units."""
    sample, estimates, model = estimation.sample, estimation.estimates, estimation.model
    outcome, scale, unit = sample.outcome.name, 1.0, ""
    if _is_indicator(sample.outcome, sample.y):
        outcome = f"the chance that {sample.outcome.source} is {sample.outcome.level}"
        scale, unit = 100.0, " percentage points"
    theta, change = estimates.theta[treatment] * scale, change_text(sample, treatment)
    interval = f"{level_text(estimates.level)} interval: {set_text(estimates, treatment, scale)}"
    if isinstance(estimates, WeakEstimates):
        return (
            f"The instrument is too weak for a dependable point estimate. {change} changes {outcome} by an amount "
            f"that the data narrow only this far ({interval}{unit})."
        )
    whom = _POPULATIONS[model.estimand] if isinstance(model, Interactive) else ""
    if isinstance(model, LocalAverage):
        whom = f" among those whose treatment follows {sample.instruments[0].source}"
    direction = "raise" if theta >= 0 else "lower"
    sentence = f"{change} is estimated to {direction} {outcome} by {readable(abs(theta))}{unit}{whom} ({interval})."
    if estimates.ci_lower[treatment] <= 0 <= estimates.ci_upper[treatment]:
        sentence += " The data are also consistent with no effect."
    return sentence


def listed(variables: tuple[Variable, ...]) -> str:
    return ", ".join(dict.fromkeys(variable.source for variable in variables))


def controls_text(sample: Sample) -> str:
    return counted(sample.n_controls, "control") if sample.n_controls else "no controls"


def count_text(estimation: Estimation) -> str:
    """The rows that count, and the whole sample if that is larger."""
    count, n = int(estimation.counted.sum()), estimation.sample.n
    return f"{n:,}" if count == n else f"{count:,} of {n:,}"


def estimand_tag(estimation: Estimation) -> str:
    """For a caption, where the model has several kinds of average."""
    return f" ({estimation.model.short_name})" if isinstance(estimation.model, TwoArms) else ""


def covariance_text(estimation: Estimation) -> str:
    covariance, clustering, found = estimation.covariance, estimation.sample.clustering, estimation.estimates
    text = f"{covariance} of {clustering.name}" if clustering and covariance.clusters is not None else str(covariance)
    if found.freedom is None:
        return text
    return (
        f"{text}, with {' to '.join(dict.fromkeys(map(df_text, (found.df.min(), found.df.max()))))} degrees of freedom"
    )


def question(estimation: Estimation) -> str:
    sample = estimation.sample
    using = f", using {listed(sample.instruments)} as instrument" if sample.instruments else ""
    return (
        f"What is the effect of {listed(sample.treatments)} on {sample.outcome.name}, adjusting for "
        f"{controls_text(sample)}{using}? The quantity estimated is the {estimation.model.effect_name}."
    )


def assumption(estimation: Estimation) -> str:
    """What must hold for the estimate to be causal."""
    sample = estimation.sample
    if not sample.instruments:
        return (
            f"This is causal only if the controls include everything that affects both {listed(sample.treatments)} "
            f"and {sample.outcome.name}, and none of them was itself affected by the treatment."
        )
    one_way = ", and moves everyone's treatment the same way" if isinstance(estimation.model, LocalAverage) else ""
    return (
        f"This is causal only if, given the controls, {listed(sample.instruments)} is as good as randomly assigned "
        f"and affects {sample.outcome.name} only through {listed(sample.treatments)}{one_way}."
    )


def method_name(estimation: Estimation) -> str:
    return "Double ML" if estimation.settings.cross_fit else "EPLM"


def learner_text(estimation: Estimation) -> str:
    outcome, treatment = estimation.settings.learner.name, estimation.settings.treatment_learner.name
    return outcome if outcome == treatment else f"{outcome} (outcome), {treatment} (treatment)"


def splitting_text(estimation: Estimation) -> str:
    if not estimation.settings.cross_fit:
        return "no sample splitting"
    repeats = f", median of {len(estimation.splits)} splits" if len(estimation.splits) > 1 else ""
    return f"{estimation.splits[0].n_folds} folds{repeats}, seed {estimation.settings.seed}"


def ledger_text(sample: Sample) -> str:
    """Empty if no row was dropped."""
    dropped = [entry for entry in sample.ledger if entry.rows_dropped]
    total = sum(entry.rows_dropped for entry in dropped)
    reasons = "; ".join(f"{entry.reason} ({entry.rows_dropped:,})" for entry in dropped)
    return f"Dropped {total:,} of {sample.n + total:,} rows. {reasons}." if total else ""


def methods_paragraph(estimation: Estimation) -> str:
    """Written from the settings that were really used."""
    sample, settings, model = estimation.sample, estimation.settings, estimation.model
    approach = (
        "double/debiased machine learning (Chernozhukov et al. 2018)"
        if settings.cross_fit
        else "the E-estimator of Robins, Mark and Newey (1992), with least squares on the full sample"
    )
    sentences = [
        f"We estimate the {model.effect_name} in the {model.title} by {approach}, on {count_text(estimation)} rows."
    ]
    if settings.cross_fit:
        sentences += _cross_fitting_sentences(estimation)
    if isinstance(model, TwoArms) and not (isinstance(model, Interactive) and model.estimand == "overlap"):
        low, high = model.limits
        sentences.append(f"The score is doubly robust, with propensities clipped to [{low:g}, {high:g}].")
    if model.trims:
        sentences.append(f"Rows with a propensity outside [{TRIM}, {1 - TRIM}] are left out (Crump et al. 2009).")
    if sample.weights is not None:
        sentences.append(f"Rows are weighted by {sample.weights_name} in the learners, the score and the variance.")
    if sample.fixed_effects:
        names = ", ".join(effect.name for effect in sample.fixed_effects)
        sentences.append(f"Fixed effects of {names} are taken out of the residuals.")
    source = " (Bell and McCaffrey 2002)" if estimation.covariance.kind == "jackknife" else ""
    sentences.append(f"Standard errors are {covariance_text(estimation)}{source}.")
    sentences += widening_notes([estimation.estimates])
    if isinstance(estimation.estimates, WeakEstimates):
        sentences.append("Since the instrument is weak, the interval inverts the test of Anderson and Rubin (1949).")
    return " ".join(sentences)


def _cross_fitting_sentences(estimation: Estimation) -> list[str]:
    split, learned = estimation.splits[0], estimation.predictions[0].values()
    members = dict.fromkeys(member.name for each in learned if len(each.members) > 1 for member in each.members)
    stack = f", a short-stack (Ahrens et al. 2025) of {', '.join(members)}" if members else ""
    sentences = [
        f"Conditional means given the {controls_text(estimation.sample)} are learned with "
        f"{learner_text(estimation)}{stack}.",
        f"They are cross-fitted on {split.n_folds} {split.kind} (seed {estimation.settings.seed}), and the score is "
        "solved once on the pooled held-out predictions.",
    ]
    if len(estimation.splits) > 1:
        sentences.append(
            f"We report the median over {len(estimation.splits)} splits; its standard error includes their spread."
        )
    return sentences
