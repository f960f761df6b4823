"""From a table, the roles of its columns and the preparation steps to the sample that is analysed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.data import design_matrix
from orthofit.data.code_questions import settle_for_follow_up, settle_for_roles, settle_for_steps
from orthofit.data.column import Column
from orthofit.data.controls import EncodedControls, encode_controls
from orthofit.data.exact_labels import as_identifier
from orthofit.data.identifiers import with_exact_identifiers
from orthofit.data.options import COMMAND_LIMITS, Limits
from orthofit.data.role_columns import model_role_columns
from orthofit.data.roles import Roles, keeps_gaps
from orthofit.data.sample import HEAVY_LOSS, Sample
from orthofit.data.steps import NO_PREPARATION, Preparation, RowFilter
from orthofit.data.structure import with_structure
from orthofit.data.table import DataTable, LedgerEntry
from orthofit.data.transforms import not_left_out, passing, with_derived
from orthofit.errors import DataError, Finding, Fix, SettingError, counted, quoted, removal
from orthofit.sampling.groups import Clustering

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows that an analysis uses, and what its controls expand to, before any matrix is built."""

    table: DataTable
    """With the derived columns."""
    columns: Mapping[str, Sequence[Column]]
    """Under the noun of each role but the controls, in the rows that are used."""
    rows: Ints
    ledger: tuple[LedgerEntry, ...]
    references: Mapping[str, str]
    controls: EncodedControls
    findings: tuple[Finding, ...]

    @property
    def width(self) -> int:
        return sum(len(block.variables) for block in self.controls.blocks)


def select(table: DataTable, roles: Roles, preparation: Preparation = NO_PREPARATION) -> Selection:
    """The rows and columns that `prepare` would use, with all its checks of them."""
    table = with_exact_identifiers(table, roles, preparation)
    doubts = settle_for_steps(table, roles, preparation)
    table = with_derived(table, preparation, roles)
    if not roles.treatments:
        raise SettingError("Choose at least one treatment.")
    columns = {role: [table.column(name) for name in names] for role, names in roles.by_role().items()}
    design_matrix.check_one_role_each({role: [column.name for column in own] for role, own in columns.items()})
    _check_origins(columns)
    del columns["further outcome"]  # Their gaps cost this outcome no rows.
    kept, ledger = filtered(table, preparation)
    used = [column for own in columns.values() for column in own]
    for column in used:
        column.check_usable(table.row_name, kept)
    required = [column for role, own in columns.items() if not keeps_gaps(role, preparation.missing) for column in own]
    rows, gaps = _complete(required, kept)
    doubts += settle_for_roles(table, columns, rows, preparation)
    doubts = list({each.discreet: each for each in doubts}.values())  # One warning for each column.
    references = {table.column(entry.column).name: entry.level for entry in preparation.references}
    # The controls are copied into a matrix later. If no row is lost, a view of each is enough until then.
    of_controls = slice(None) if len(rows) == table.n_rows else rows
    filled = [_filled(column.take(of_controls)) for column in columns["control"]]
    taken = {role: [column.take(rows) for column in own] for role, own in columns.items() if role != "control"}
    clustering = next(map(Clustering.of_column, taken["cluster"]), None)
    controls = encode_controls(
        [each for own, _ in filled for each in own],
        clustering,
        references if preparation.references_by == "codes" else None,
        preparation.pool_below,
    )
    controls = replace(controls, findings=(*(each for _, own in filled for each in own), *controls.findings))
    filtered_on = [table.column(rule.column) for rule in preparation.filters]
    findings = (*_assumed(table, [*used, *filtered_on], kept), *doubts, *_losses(gaps, len(rows), columns["control"]))
    ledger += [LedgerEntry(f"'{name}' is missing", count) for name, count in gaps.items()]
    return Selection(table, taken, rows, tuple(ledger), references, controls, findings)


def prepare(
    table: DataTable, roles: Roles, preparation: Preparation = NO_PREPARATION, limits: Limits = COMMAND_LIMITS
) -> Sample:
    """Turn a table into the numeric sample that is analysed.

    Columns are derived, rows are filtered, incomplete rows are dropped (or their controls imputed), and categories
    become indicators. The sample's ledger counts every row that is lost. The sample is that of `roles.outcome`;
    `roles.each_outcome()` gives the roles for any other outcome.

    A `DataError` is raised if a column is absent, unreadable or in two roles, if no row is left, or if the controls
    expand to more columns or cells than `limits` allows.
    """
    selection = select(table, roles, preparation)
    rows = selection.rows
    _check_size(selection, limits)
    y, d, z = (_contrasts(selection, role, preparation) for role in ("outcome", "treatment", "instrument"))
    controls = selection.controls
    x = design_matrix.stacked(controls.blocks, len(rows))
    asked = [selection.table.column(name) for name in (*roles.outcomes, *roles.treatments)]
    sample = replace(
        design_matrix.sample_of(y, d, x, z),
        fixed_effects=controls.fixed_effects,
        by_role=model_role_columns(selection.columns, selection.references),
        rows=rows,
        table=selection.table,
        steps=preparation.describe(),
        preparation=preparation,
        roles=roles,
        file_table=table,
        columns=tuple(
            column for column in selection.table.columns if not any(column.comes_from(each) for each in asked)
        ),
        ledger=selection.ledger,
        findings=(*selection.findings, *y.findings, *d.findings, *z.findings, *controls.findings),
    )
    sample = with_structure(sample.clustered_by(controls.clustering), selection.columns)
    return sample.noting(*_idle_references(selection, sample, roles))


def _idle_references(selection: Selection, sample: Sample, roles: Roles) -> list[Finding]:
    """Note any reference level that was chosen for a column whose levels are not compared with it."""
    compared = {each.variable.source for each in sample.observed() if each.variable.level is not None}
    compared |= {column.name for own in sample.by_role.values() for column in own}
    compared |= {selection.table.column(name).name for name in roles.further_outcomes}
    flags = (name for step in sample.preparation.derived if step.operation == "both" for name in step.inputs)
    compared |= {selection.table.column(name).name for name in flags}
    if sample.preparation.references_by == "codes":
        compared |= sample.control_names
    idle = [name for name in selection.references if name not in compared]
    if not idle:
        return []
    message = f"The reference level of {quoted(idle)} had no effect on the estimate."
    remedy = "It matters only for an outcome, a treatment or an instrument that has levels."
    return [Finding("option_without_effect", "note", message, remedy)]


def sample_column(table: DataTable, sample: Sample, name: str, as_groups: bool = False) -> Column:
    """A column in the rows of a prepared sample. As groups, its gaps are a group of their own."""
    column = as_identifier(table.column(name)) if as_groups else table.column(name)
    rows = np.arange(table.n_rows) if sample.rows is None else sample.rows
    kept = np.zeros(table.n_rows, bool)
    kept[rows] = True
    column.check_usable(table.row_name, kept)
    settle_for_follow_up(table, column, rows, sample.preparation)
    if as_groups:
        return _with_missing_level(column.take(rows).as_category())
    if len(gaps := np.flatnonzero(column.missing & kept)):
        raise DataError(
            f"'{column.name}' is missing in {len(gaps):,} of the rows analysed, first in {table.row_name(gaps[0])}. "
            "Add a filter that keeps the rows where it is present.",
            [keeping_present(column.name)],
        )
    return column.take(rows)


def keeping_present(name: str) -> Fix:
    """The remedy of a follow-up that cannot use the rows in which that column is missing."""
    return Fix(f"Keep the rows that have '{name}'", additions=(("preparation.filters", RowFilter(name, "present")),))


def _check_origins(columns: Mapping[str, Sequence[Column]]) -> None:
    """Refuse a column derived from the outcome or a treatment: adjusting for it removes the effect that is sought."""
    order = ("outcome", "treatment", "instrument", "control")
    pairs = ((first, second) for first in order[:2] for second in order[order.index(first) + 1 :])
    for first_role, role in pairs:
        for first, column in product(columns[first_role], columns[role]):
            if column.comes_from(first):
                raise DataError(
                    f"The {first_role} '{first.name}' and the {role} '{column.name}' both come from "
                    f"{quoted(first.sources)}. A column can have only one role: remove one of them.",
                    [removal(column.name)] if role == "control" else [],
                )


def filtered(table: DataTable, preparation: Preparation) -> tuple[Mask, list[LedgerEntry]]:
    """Which rows are neither left out nor outside a filter, and the ledger so far."""
    kept = not_left_out(table, preparation)
    ledger = [*table.skipped]
    if preparation.left_out:
        ledger.append(LedgerEntry("Left out by choice", int(np.count_nonzero(~kept))))
    for rule in preparation.filters:
        before = np.count_nonzero(kept)
        kept &= passing(table, rule, kept)
        if not kept.any():
            raise DataError(f"No rows are left where {rule.condition}. Loosen the filters.")
        ledger.append(LedgerEntry(f"Outside the filter: {rule.condition}", int(before - np.count_nonzero(kept))))
    return kept, ledger


def _complete(columns: Sequence[Column], kept: Mask) -> tuple[Ints, dict[str, int]]:
    """Find the complete rows. Each other row is counted under the first column in which it has a gap."""
    gaps: dict[str, int] = {}
    for column in columns:
        lost = kept & column.missing
        if count := int(np.count_nonzero(lost)):
            gaps[column.name] = count
            kept = kept & ~lost
    if not kept.any():
        worst = sorted(gaps, key=gaps.__getitem__, reverse=True)
        raise DataError(
            f"No row is complete: values are missing in {quoted(worst)}. "
            "Leave out the emptiest columns, or impute the controls."
        )
    return np.flatnonzero(kept), gaps


def _losses(gaps: Mapping[str, int], left: int, controls: Sequence[Column]) -> list[Finding]:
    lost = sum(gaps.values())
    if lost <= HEAVY_LOSS * (lost + left):
        return []
    worst = max(gaps, key=gaps.__getitem__)
    imputable = any(column.name in gaps for column in controls)
    message = f"Missing values cost {counted(lost, 'row')} ({lost / (lost + left):.0%}), most of all in '{worst}'."
    remedy = "The estimate describes the complete rows, which may differ from the rest."
    fix = Fix("Impute missing controls", settings=(("preparation.missing", "impute"),))
    return [Finding("many_rows_dropped", "warning", message, remedy, (fix,) if imputable else ())]


def _assumed(table: DataTable, used: Sequence[Column], kept: Mask) -> list[Finding]:
    names = {name for column in used for name in column.sources}
    return [
        assumption.as_finding()
        for assumption in table.assumptions
        if assumption.severity and (not assumption.columns or names.intersection(assumption.columns))
        if not assumption.rows or kept[list(assumption.rows)].any()
    ]


def _with_missing_level(column: Column) -> Column:
    if not column.missing.any():
        return column
    values = np.nan_to_num(column.values, nan=len(column.levels))
    return replace(column, values=values, levels=(*column.levels, MISSING_LEVEL), codes=())


def _filled(column: Column) -> tuple[list[Column], list[Finding]]:
    """Impute a control's gaps. A numeric control also gets an indicator of where they were."""
    name, gaps = column.name, column.missing
    if not gaps.any():
        return [column], []
    if gaps.all():
        raise DataError(f"The control '{name}' has no values in the rows analysed.", [removal(name)])
    if column.kind == "category":
        filling, columns = "a separate level", [_with_missing_level(column)]
    else:
        filling = "the median, and marked by an indicator"
        columns = [
            replace(column, values=np.where(gaps, np.median(column.values[~gaps]), column.values)),
            Column(f"{name} is missing", "number", gaps.astype(float), origins=(name,)),
        ]
    count = int(gaps.sum())
    verb = "was" if count == 1 else "were"
    message = f"{counted(count, 'missing value')} of '{name}' ({gaps.mean():.1%}) {verb} given {filling}."
    return columns, [Finding("imputed_control", "note", message, "In those rows, its true value is not adjusted for.")]


def _contrasts(selection: Selection, role: str, preparation: Preparation) -> design_matrix.Encoded:
    """Encode a role's columns. A number with two values keeps its units, unless it is asked to have levels."""
    columns = [
        column.as_category()
        if (preparation.two_values == "levels" or column.name in selection.references) and column.two_values()
        else column
        for column in selection.columns[role]
    ]
    by_codes = preparation.references_by == "codes"
    return design_matrix.contrasts(columns, role, selection.references, len(selection.rows), by_codes)


def _check_size(selection: Selection, limits: Limits) -> None:
    rows, width = len(selection.rows), selection.width
    if width <= limits.expanded_columns and rows * width <= limits.cells:
        return
    widest = max(selection.controls.blocks, key=lambda block: len(block.variables)).variables
    culprit = f" '{widest[0].source}' alone becomes {len(widest):,}." if len(widest) > 1 else ""
    raise DataError(
        f"The controls expand to {counted(width, 'column')} of {counted(rows, 'row')}, above the limit of "
        f"{limits.expanded_columns:,} columns and {limits.cells:,} cells.{culprit} {limits.advice}",
        [removal(widest[0].source)] if culprit else [],
    )
