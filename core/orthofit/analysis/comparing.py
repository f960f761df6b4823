"""Every learner on the same folds."""

from dataclasses import replace

from orthofit.analysis.study import Study
from orthofit.checks.guarded import checked_fit
from orthofit.errors import OrthofitError, SettingError
from orthofit.learners.catalogue import CATALOGUE, recipe_for
from orthofit.report.comparison import Run, run_of
from orthofit.work import Work, together


def every_learner(study: Study) -> Work[tuple[list[Run], list[str]]]:
    """The runs, and why any learner gave none."""
    fit = study.estimation
    if not fit.settings.cross_fit:
        raise SettingError("EPLM has no learner to vary. Choose a cross-fitted model first.")
    runs, refusals = [], []
    # The logit is the probability counterpart of least squares, and is used wherever that needs one.
    for alias in (alias for alias in CATALOGUE if alias != "logit"):
        recipe, label = recipe_for(alias), CATALOGUE[alias].label
        settings = replace(fit.settings, learner=recipe, treatment_learner=recipe)
        try:
            (other,) = yield from together([checked_fit(fit.sample, settings, fit.splits)], label)
            runs.append(run_of(label, other))
        except OrthofitError as refusal:
            refusals.append(f"{label}: {refusal}")
    return runs, refusals
