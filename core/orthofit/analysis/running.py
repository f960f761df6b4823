"""From an analysis and a table to an estimate."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from orthofit.analysis.specification import Analysis, Label
from orthofit.api.result import DMLResult
from orthofit.checks.guarded import checked_splits, estimate
from orthofit.checks.sample_findings import sample_findings
from orthofit.data.fingerprint import differences
from orthofit.data.options import COMMAND_LIMITS, Limits
from orthofit.data.preparing import prepare
from orthofit.data.sample import Sample, Variable
from orthofit.data.table import DataTable
from orthofit.engine.estimation import Estimation
from orthofit.engine.settings import Settings
from orthofit.errors import DataError, Finding, SettingError
from orthofit.learners.catalogue import recipe_for
from orthofit.models.base import Model
from orthofit.models.interactive import Interactive, LocalAverage
from orthofit.models.partially_linear import PartiallyLinear, PartiallyLinearIV
from orthofit.work import Progress, Work, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor


def run(
    analysis: Analysis, table: DataTable, progress: Progress | None = None, executor: "Executor | None" = None
) -> DMLResult:
    estimation = complete(estimation_of(analysis, table), executor, progress)
    return DMLResult(labelled(estimation, analysis.labels))


def estimation_of(
    analysis: Analysis,
    table: DataTable,
    limits: Limits = COMMAND_LIMITS,
    on_repeat: Callable[[Estimation], None] | None = None,
) -> Work[Estimation]:
    return (yield from estimate(_sample(analysis, table, limits), settings_for(analysis), on_repeat=on_repeat))


def check_before_fitting(
    analysis: Analysis, table: DataTable, limits: Limits = COMMAND_LIMITS
) -> tuple[Sample, list[Finding]]:
    """The sample and the findings that need no fit, or the refusal."""
    sample = _sample(analysis, table, limits)
    checked_splits(sample, settings_for(analysis))
    return sample, sample_findings(sample)


def _sample(analysis: Analysis, table: DataTable, limits: Limits) -> Sample:
    changes = " ".join(differences(analysis.data, table)) if analysis.data else ""
    notice = f"These are not the data that the analysis was saved with. {changes}".strip()
    try:
        sample = prepare(table, analysis.roles, analysis.preparation, limits)
    except DataError as refusal:
        raise (DataError(f"{notice} {refusal}", refusal.fixes) if changes else refusal) from None
    finding = Finding("data_changed", "warning", notice, "The numbers may differ from the saved analysis's.")
    return replace(sample, findings=(finding, *sample.findings)) if changes else sample


def settings_for(analysis: Analysis) -> Settings:
    how = analysis.effective()
    models: dict[str, Model] = {
        "irm": Interactive(how.clip, how.estimand),
        "pliv": PartiallyLinearIV(),
        "late": LocalAverage(how.clip),
    }
    learner = recipe_for("ols") if how.model == "eplm" else recipe_for(how.learner, _learner_options(how))
    return Settings(
        models.get(how.model, PartiallyLinear()),
        learner,
        learner if how.treatment_learner is None else recipe_for(how.treatment_learner),
        *(how.n_folds, how.seed, how.n_repeats, how.split, how.vcov, how.lags, how.level),
        cross_fit=how.model != "eplm",
    )


def _learner_options(how: Analysis) -> dict[str, Any]:
    if how.learner != "lasso":
        return {"alphas" if how.learner == "ridge" else "penalty": how.penalty} if how.penalty else {}
    if len(how.penalty) > 1:
        raise SettingError("The lasso takes one penalty. Give a single value, or none to have it tuned.")
    return {"alpha": how.penalty[0]} if how.penalty else {"criterion": how.criterion}


def labels_for(analysis: Analysis, table: DataTable) -> tuple[Label, ...]:
    """The user's, and then the file's own."""
    return (*analysis.labels, *(Label(*pair) for pair in table.labels.items()))


def label_of(labels: tuple[Label, ...], column: str) -> str:
    return next((label.text for label in labels if label.column == column and label.text.strip()), column)


def labelled(estimation: Estimation, labels: tuple[Label, ...]) -> Estimation:
    if not labels:
        return estimation

    def rename(variable: Variable) -> Variable:
        text = label_of(labels, variable.source)
        return replace(variable, name=variable.name.replace(variable.source, text, 1), source=text)

    old, how = estimation.sample, estimation.settings
    sample = replace(
        old,
        outcome=rename(old.outcome),
        treatments=tuple(map(rename, old.treatments)),
        instruments=tuple(map(rename, old.instruments)),
        # Controls keep their source, by which benchmarks and fixes find them.
        controls=tuple(replace(rename(variable), source=variable.source) for variable in old.controls),
    )
    renamed = how.model.nuisances(sample, how.learner, how.treatment_learner)
    nuisances = {key: replace(each, label=renamed[key].label) for key, each in estimation.nuisances.items()}
    return estimation.restated(sample=sample, nuisances=nuisances)
