"""The models as questions in plain words, and which of them the chosen columns can answer."""

from orthofit.analysis.specification import Analysis
from orthofit.data.summary import ColumnSummary

QUESTIONS = {
    "plr": ("The effect per unit of treatment", "Partially linear. Where effects differ, a variance-weighted average."),
    "irm": ("The average effect (ATE or ATT)", "Treated against untreated, doubly robust. Effects may differ freely."),
    "eplm": ("The effect by least squares alone (EPLM)", "Straight-line controls, and no sample splitting."),
    "pliv": ("The effect per unit, by instrument", "Partially linear, using only the part that the instrument moves."),
    "late": ("The effect on compliers (LATE)", "The average among those whose treatment follows the instrument."),
}


def offered(analysis: Analysis, columns: dict[str, ColumnSummary]) -> tuple[str, ...]:
    roles, filtered = analysis.roles, {rule.column for rule in analysis.preparation.filters}

    def is_binary(names: tuple[str, ...]) -> bool:
        # A filter can leave two of many levels; if it does not, the checks say so.
        return len(names) == 1 and names[0] in columns and bool(columns[names[0]].two_values or names[0] in filtered)

    if roles.instruments:
        return ("pliv", "late") if is_binary(roles.treatments) and is_binary(roles.instruments) else ("pliv",)
    return ("plr", "irm", "eplm") if is_binary(roles.treatments) else ("plr", "eplm")
