"""From an analysis and a table to a result."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from orthofit.analysis.plan import Analysis
from orthofit.analysis.record import Record
from orthofit.analysis.settling import DesignReading, as_fitted, read_design
from orthofit.analysis.stand_ins import columns_used, concealed, revealed
from orthofit.arrays import Data
from orthofit.checks.correlated_groups import correlated_groups
from orthofit.checks.lagged_outcome import check_lagged_outcome
from orthofit.data.fingerprint import differences, fingerprint
from orthofit.data.options import COMMAND_LIMITS, Limits
from orthofit.data.preparing import prepare
from orthofit.data.reading import table_of
from orthofit.data.sample import Sample
from orthofit.data.structure import with_unit_and_time_effects
from orthofit.data.table import DataTable
from orthofit.errors import DataError, Finding, OrthofitError
from orthofit.fit import fit_outcomes, naming_outcome
from orthofit.postestimation.study_fit import StudyFit
from orthofit.result import DMLResult
from orthofit.work import Progress, Work, complete, ignore

if TYPE_CHECKING:
    from concurrent.futures import Executor


def run(
    analysis: Analysis, table: Data | DataTable, progress: Progress | None = None, executor: "Executor | None" = None
) -> DMLResult:
    """Carry out an analysis on a table, as the app and the command do.

    Parameters
    ----------
    analysis : Analysis
        The roles, the data steps and the options.
    table : DataFrame, dict, path or DataTable
        The data, as `estimate` takes them, or a table from `read_path` or `table_from`.
    progress : callable, optional
        Told the share of the current stage that is done, and the stage's label.
    executor : concurrent.futures.Executor, optional
        Where to run the fits. It does not change the numbers.

    Returns
    -------
    DMLResult
        With every outcome. `describe` prints it with the follow-ups that the analysis asks for.

    Raises
    ------
    OrthofitError
        If the data cannot answer the question. The message names the cause, and `fixes` holds any remedies.

    Examples
    --------
    >>> analysis = Analysis(Roles("net_tfa", ("e401",), ("age", "inc")), model="irm")  # doctest: +SKIP
    >>> print(run(analysis, "pension.csv").summary())  # doctest: +SKIP
    """
    if not isinstance(table, DataTable):
        table = table_of(table, analysis.read, progress or ignore)
    return DMLResult(complete(result_of(analysis, table), executor, progress))


def result_of(
    analysis: Analysis,
    table: DataTable,
    limits: Limits = COMMAND_LIMITS,
    on_repeat: Callable[[StudyFit], None] = ignore,
) -> Work[StudyFit]:
    """Fit an analysis on a table, as work that an executor or the page's workers can share."""
    analysis, table = revealed(analysis, table)
    reading = read_design(analysis, table)
    reading.check_answered()
    result = yield from _fit_as_read(reading, table, limits, on_repeat)
    # Some clusters show only in a fit's influence values.
    found = None if analysis.as_stated else next(filter(None, map(correlated_groups, result.by_outcome)), None)
    clustered = found and reading.considering(found.proposal(reading.analysis.design, reading.analysis.roles.unit))
    if clustered and clustered.adopted != reading.adopted:
        with suppress(OrthofitError):
            result = yield from _fit_as_read(clustered, table, limits, on_repeat)
    return revised(result, analysis)


def _fit_as_read(
    reading: DesignReading, table: DataTable, limits: Limits, on_repeat: Callable[[StudyFit], None]
) -> Work[StudyFit]:
    analysis, labels = reading.analysis, {**table.labels, **own_labels(reading.analysis)}
    notes = *(each.note for each in reading.adopted), *reading.findings
    try:
        samples = [
            replace(each, findings=tuple(sorted((*notes, *each.findings), key=_is_routine)), adopted=reading.fixes)
            for each in _samples_of(analysis, table, limits)
        ]
        if analysis.design == "policy" != reading.stated.design and analysis.roles.controls:
            # The user meant to adjust for earlier outcomes, which a difference in differences would not do.
            check_lagged_outcome(with_unit_and_time_effects(samples[0]))
        spec = analysis.spec.changed(as_stated=True) if reading.stated.says_rows_are_separate else analysis.spec
        return (yield from fit_outcomes(spec, samples, None, lambda so_far: on_repeat(so_far.labelled(labels))))
    except OrthofitError as refusal:
        raise reading.explaining(refusal) from None


def _is_routine(finding: Finding) -> bool:
    """That the data have changed is said before anything else."""
    return finding.code != "data_changed"


def _samples_of(analysis: Analysis, table: DataTable, limits: Limits) -> list[Sample]:
    """Prepare a sample for each outcome. Samples with the same controls in the same rows share one copy of them."""
    samples = [sample_of(analysis, table, limits)]
    for roles in analysis.roles.each_outcome()[1:]:
        with naming_outcome(roles.outcome):
            own = sample_of(replace(analysis, roles=roles), table, limits)
        samples.append(replace(own, x=next((each.x for each in samples if np.array_equal(each.x, own.x)), own.x)))
    return samples


def revised(result: StudyFit, analysis: Analysis) -> StudyFit:
    """Apply to a fit the level, covariance, labels and follow-ups of an analysis that needs no refit."""
    analysis = as_fitted(analysis, result)
    if result.outcomes:
        result = result.with_focus(analysis.focus_outcome if analysis.focus_outcome in result.outcome_columns else 0)
    assert result.sample.table is not None
    new = result.restated(spec=analysis.spec.fitted_as(result.spec.model)).labelled(
        {**result.sample.table.labels, **own_labels(analysis)}
    )
    return new.restated(replay=analysis.record and analysis.record.replay(new.outcome_family))


def own_labels(analysis: Analysis) -> dict[str, str]:
    """The user's labels by column, which outrank the file's."""
    return {label.column: label.text for label in analysis.labels[::-1] if label.text.strip()}


def sample_of(analysis: Analysis, table: DataTable, limits: Limits = COMMAND_LIMITS) -> Sample:
    """The prepared sample, with a finding if these are not the data that the analysis was saved with."""
    changes = " ".join(differences(analysis.data, table)) if analysis.data else ""
    notice = f"These are not the data that the analysis was saved with. {changes}".strip()
    try:
        sample = prepare(table, analysis.roles, analysis.preparation, limits)
    except DataError as refusal:
        raise (DataError(f"{notice} {refusal}", refusal.fixes) if changes else refusal) from None
    finding = Finding("data_changed", "warning", notice, "The numbers may differ from the saved analysis's.")
    return replace(sample, findings=(finding, *sample.findings)) if changes else sample


def stamped(analysis: Analysis, table: DataTable, result: StudyFit | None = None, row_level: bool = False) -> Analysis:
    """The analysis as it is saved: with a fingerprint of the file's columns that it uses, and its result's numbers.

    Unless `row_level`, it has a stand-in for each level that fewer than five people have.
    """
    analysis, table = revealed(as_fitted(analysis, result) if result else analysis, table)
    data = fingerprint(table, columns_used(analysis.roles, analysis.preparation, analysis.spec), not row_level)
    saved = replace(analysis, data=data, record=Record.of(result.outcome_family) if result else None)
    return saved if row_level else concealed(saved, table)
