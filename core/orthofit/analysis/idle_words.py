"""Refusing a word that would have no effect, where only the table or the fit can tell."""

from orthofit.analysis.plan import Analysis
from orthofit.data.column import level_key
from orthofit.data.options import ReadOptions
from orthofit.data.table import DataTable
from orthofit.errors import Fix, SettingError, quoted
from orthofit.options import options_of
from orthofit.postestimation.study_fit import StudyFit
from orthofit.sections import all_sections, follow_ups_asked
from orthofit.spec.specification import all_options


def check_against_table(analysis: Analysis, table: DataTable) -> None:
    """Refuse reading options that the data have no use for, and columns that they lack, before any fit is made."""
    if idle := [options_of(ReadOptions)[name] for name in table.idle_options]:
        flags, defaults = (each.flag_text for each in idle), ((f"read.{each.name}", each.default) for each in idle)
        raise SettingError(
            f"{' and '.join(flags)} would have no effect on how '{table.name}' is read.",
            [Fix("Read the data as they are", settings=tuple(defaults))],
        )
    asked, derived = analysis.spec.follow_ups, {level_key(step.name) for step in analysis.preparation.derived}
    labelled = (label.column for label in analysis.labels)
    for name in (asked.subgroups, asked.curve, *asked.modifiers, *asked.policy, *asked.benchmarks, *labelled):
        if name is not None and level_key(name) not in derived:
            table.column(name)


def check_follow_ups(fit: StudyFit) -> None:
    """Refuse the options of a follow-up that the model has in general, but that this fit cannot have."""
    for key, names in follow_ups_asked(fit.spec).items():
        section = all_sections()[key]
        if fit.spec.applies(names[0]) and not section.suits(fit):
            flags = " and ".join(all_options()[name].flag_text for name in names)
            raise SettingError(
                f"{flags} would have no effect, since '{section.title}' does not apply to this {fit.model.title}."
            )


def check_focus(fit: StudyFit) -> None:
    """Refuse a focus that names none of the treatments or outcomes."""
    spec, plain = fit.spec, fit.unlabelled
    if spec.follow_ups.focus not in (None, *plain.names, *(each.source for each in plain.sample.treatments)):
        raise SettingError(f"The treatment in focus must be one of {quoted(plain.names)}.")
    if spec.follow_ups.focus_outcome not in (None, *fit.outcome_columns):
        raise SettingError(f"The outcome in focus must be one of {quoted(fit.outcome_columns)}.")
