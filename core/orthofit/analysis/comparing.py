"""Every learner on the same folds."""

from collections.abc import Callable
from typing import Any

from orthofit.errors import OrthofitError, SettingError
from orthofit.fit import fit
from orthofit.learners.catalogue import CATALOGUE
from orthofit.postestimation.study_fit import StudyFit
from orthofit.report.comparison import run_of
from orthofit.report.presentation import presentation
from orthofit.work import Work, together


def every_learner(result: StudyFit, keep: Callable[[str, StudyFit], Any] = run_of) -> Work[tuple[list[Any], list[str]]]:
    """Refit with each learner. Return `keep(label, fit)` for those that succeed, and the refusals of the others."""
    if not result.spec.applies("learner"):
        raise SettingError(
            f"{presentation(result).method[0]} has no learner to vary. Choose a cross-fitted model first."
        )
    runs, refusals = [], []
    # The logit is the probability counterpart of least squares, and is used wherever that needs one.
    for alias in (alias for alias in CATALOGUE if alias != "logit"):
        spec, label = result.spec.with_learner(alias), CATALOGUE[alias].label
        try:
            (other,) = yield from together([fit(spec, result.sample, result.splits)], label)
            runs.append(keep(label, other))
        except OrthofitError as refusal:
            refusals.append(f"{label}: {refusal}")
    return runs, refusals
