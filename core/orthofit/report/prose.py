"""The result, its question and its method in sentences."""

from orthofit.data.roles import ROLES
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.inference.displays import Entry, labelled_entries
from orthofit.inference.effects import Parameter
from orthofit.inference.estimates import Estimates
from orthofit.render.numbers import readable
from orthofit.report.headline import headline
from orthofit.report.over_time import past_text
from orthofit.report.phrases import counted, df_text, set_text
from orthofit.report.presentation import presentation


def headlines(estimation: Estimation) -> list[str]:
    """A sentence for each parameter, or one for a whole curve."""
    places = range(1 if estimation.is_curve else len(estimation.names))
    return [presentation(estimation).headline(place) or headline(estimation, place) for place in places]


def for_which(estimation: Estimation, place: int) -> str:
    """The words that say which estimate is meant, such as " for horizon 2". With only one, there are none."""
    return f" for {estimation.names[place]}" if len(estimation.names) > 1 else ""


def baseline_entries(parameter: Parameter, baselines: dict[str, Estimates]) -> list[Entry]:
    """What regressions say of the same treatment, if the parameter is an effect in the outcome's units."""
    return labelled_entries(baselines, parameter.treatment, "muted") if parameter.change else []


def baselines_text(estimation: Estimation, baselines: dict[str, Estimates]) -> str:
    """What regressions give for the same treatments; empty if there is nothing to compare."""
    figures = [
        f"{label}{for_which(estimation, place)} {readable(found.theta[row])} ({set_text(found, row)})"
        for place, parameter in enumerate(estimation.parameters)
        for label, found, row, *_ in baseline_entries(parameter, baselines)
    ]
    return f"For comparison: {'; '.join(figures)}." if figures and not estimation.is_curve else ""


def controls_text(sample: Sample) -> str:
    return counted(sample.n_controls, "control") if sample.n_controls else "no controls"


def count_text(estimation: Estimation) -> str:
    """The rows that count, and the whole sample if that is larger."""
    count, n = int(estimation.counted.sum()), estimation.sample.n
    return f"{n:,}" if count == n else f"{count:,} of {n:,}"


def estimand_tag(estimation: Estimation) -> str:
    """The estimand in brackets, such as " (ATT)", where the model has several kinds of average."""
    return f" ({presentation(estimation).short_name})" if estimation.weighs_by_propensity else ""


def covariance_text(estimation: Estimation) -> str:
    covariance, found = estimation.covariance, estimation.estimates
    names = " and ".join(each.name for each in estimation.sample.sampling.clusterings)
    text = f"{covariance} of {names}" if covariance.clusters is not None else str(covariance)
    if found.freedom is None:
        return text
    ends = dict.fromkeys(map(df_text, (found.df.min(), found.df.max())))
    return f"{text}, with {' to '.join(ends)} degrees of freedom"


def question(estimation: Estimation) -> str:
    sample = estimation.sample
    using = f", using {sample.listed('instrument')} as instrument" if sample.instruments else ""
    return (
        f"What is the effect of {sample.listed('treatment')} on {sample.outcome.name}, adjusting for "
        f"{controls_text(sample)}{using}? The quantity estimated is the {estimation.model.effect_name}."
    )


def assumption(estimation: Estimation) -> str:
    """What must hold for the estimate to be causal."""
    return f"This is causal only if{presentation(estimation).assumption()}."


def learner_text(estimation: Estimation) -> str:
    if not estimation.member_names:
        return "none needed"
    outcome, treatment = estimation.spec.outcome_learner.name, estimation.spec.treatment_learner.name
    return outcome if outcome == treatment else f"{outcome} (outcome), {treatment} (treatment)"


def splitting_text(estimation: Estimation) -> str:
    if not (estimation.spec.model.cross_fitted and estimation.member_names):
        return "no sample splitting"
    repeats = f", median of {len(estimation.splits)} splits" if len(estimation.splits) > 1 else ""
    return f"{estimation.splits[0].n_folds} folds{repeats}, seed {estimation.spec.crossfit.seed}"


def ledger_text(sample: Sample) -> str:
    """Say how many rows were dropped, and why. It is empty if none was."""
    dropped = [entry for entry in sample.ledger if entry.rows_dropped]
    total = sum(entry.rows_dropped for entry in dropped)
    reasons = "; ".join(f"{entry.reason} ({entry.rows_dropped:,})" for entry in dropped)
    return f"Dropped {total:,} of {sample.n + total:,} rows. {reasons}." if total else ""


def methods_paragraph(estimation: Estimation) -> str:
    """The paragraph for a paper's methods section, written from the settings that were really used."""
    sample, spec, model = estimation.sample, estimation.spec, estimation.model
    rows, own = count_text(estimation), presentation(estimation)
    sentences = [f"We estimate the {model.effect_name} in the {model.title} by {own.method[1]}, on {rows} rows."]
    if spec.model.cross_fitted and estimation.member_names:
        sentences += _cross_fitting_sentences(estimation)
    for role, columns in sample.by_role.items():
        sentences.append(f"The {ROLES[role].noun} is given by {' and '.join(each.name for each in columns)}.")
    sentences += [*own.method_sentences(), *filter(None, [past_text(sample)])]
    if sample.weights is not None:
        sentences.append(
            f"Rows are weighted by {sample.sampling.weights_name} in the learners, the score and the variance."
        )
    if sample.fixed_effects:
        names = ", ".join(effect.name for effect in sample.fixed_effects)
        sentences.append(f"Fixed effects of {names} are taken out of the residuals.")
    source = " (Bell and McCaffrey 2002)" if estimation.covariance.kind == "jackknife" else ""
    sentences.append(f"Standard errors are {covariance_text(estimation)}{source}.")
    if estimation.allows_for_disagreement:
        sentences.append("They include the spread of the stacked learners' own estimates.")
    sentences += estimation.estimates.interval.method_sentences(estimation.estimates)
    return " ".join(sentences)


def _cross_fitting_sentences(estimation: Estimation) -> list[str]:
    split, learned = estimation.splits[0], estimation.predictions[0].values()
    members = dict.fromkeys(member.name for each in learned if len(each.members) > 1 for member in each.members)
    stack = f", a short-stack (Ahrens et al. 2025) of {', '.join(members)}" if members else ""
    sentences = [
        f"Conditional means given the {controls_text(estimation.sample)} are learned with "
        f"{learner_text(estimation)}{stack}.",
        f"They are cross-fitted on {split.n_folds} {split.kind} (seed {estimation.spec.crossfit.seed}), and the "
        "score is solved once on the pooled held-out predictions.",
    ]
    if len(estimation.splits) > 1:
        sentences.append(
            f"We report the median over {len(estimation.splits)} splits; its standard error includes their spread."
        )
    return sentences
