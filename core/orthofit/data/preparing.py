"""From a table, the roles of its columns and the preparation steps to the sample that is analysed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.data import encoding
from orthofit.data.column import Column
from orthofit.data.encoding import Block
from orthofit.data.options import COMMAND_LIMITS, Limits
from orthofit.data.sample import LedgerEntry, Sample, Variable
from orthofit.data.steps import NO_PREPARATION, Preparation, Roles
from orthofit.data.table import DataTable
from orthofit.data.transforms import passing, with_derived
from orthofit.errors import DataError, Finding, Fix, SettingError, quoted

MISSING_LEVEL = "(missing)"
_HEAVY_LOSS = 0.2


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows that an analysis uses, and what its controls expand to, before any matrix is built."""

    table: DataTable
    """With the derived columns."""
    columns: Mapping[str, Sequence[Column]]
    """By role, with all their rows."""
    rows: Ints
    ledger: tuple[LedgerEntry, ...]
    references: Mapping[str, str]
    blocks: tuple[Block, ...]
    findings: tuple[Finding, ...]

    @property
    def width(self) -> int:
        return sum(len(block.variables) for block in self.blocks)

    def taken(self, role: str) -> list[Column]:
        return [column.take(self.rows) for column in self.columns[role]]


def select(table: DataTable, roles: Roles, preparation: Preparation = NO_PREPARATION) -> Selection:
    table = with_derived(table, preparation)
    if not roles.treatments:
        raise SettingError("Choose at least one treatment.")
    columns = {role: [table.column(name) for name in names] for role, names in roles.by_role().items()}
    encoding.check_one_role_each({role: [column.name for column in own] for role, own in columns.items()})
    _check_origins(columns)
    kept, ledger = _filtered(table, preparation)
    used = [column for own in columns.values() for column in own]
    for column in used:
        column.check_usable(table.row_name, kept)
    required = [column for column in used if preparation.missing == "drop" or column not in columns["control"]]
    rows, gaps = _complete(required, kept)
    references = {table.column(entry.column).name: entry.level for entry in preparation.references}
    blocks = tuple(
        block
        for column in columns["control"]
        for block in _control_blocks(column.take(rows), references.get(column.name), preparation.pool_below)
    )
    filtered_on = [table.column(rule.column) for rule in preparation.filters]
    findings = (*_assumed(table, [*used, *filtered_on]), *_losses(gaps, len(rows), columns["control"]))
    ledger += [LedgerEntry(f"'{name}' is missing", count) for name, count in gaps.items()]
    return Selection(table, columns, rows, tuple(ledger), references, blocks, findings)


def prepare(
    table: DataTable, roles: Roles, preparation: Preparation = NO_PREPARATION, limits: Limits = COMMAND_LIMITS
) -> Sample:
    selection = select(table, roles, preparation)
    rows = selection.rows
    _check_size(selection, limits)
    y, d, z = (_contrasts(selection, role) for role in ("outcome", "treatment", "instrument"))
    x = encoding.stacked(selection.blocks, len(rows))
    cluster, weights = (next(iter(selection.taken(role)), None) for role in ("cluster", "weights"))
    return replace(
        encoding.sample_of(y, d, x, z),
        weights=encoding.unit_mean_weights(weights, lambda at: table.row_name(rows[at])) if weights else None,
        weights_name=weights.name if weights else None,
        clusters=encoding.first_appearance_codes(cluster.values) if cluster else None,
        cluster_name=cluster.name if cluster else None,
        rows=rows,
        ledger=selection.ledger,
        findings=(*selection.findings, *y.findings, *d.findings, *z.findings, *x.findings),
    )


def sample_column(table: DataTable, sample: Sample, name: str, as_groups: bool = False) -> Column:
    """A column in the rows of a prepared sample. As groups, its gaps are a group of their own."""
    column = table.column(name)
    rows = np.arange(table.n_rows) if sample.rows is None else sample.rows
    kept = np.zeros(table.n_rows, bool)
    kept[rows] = True
    column.check_usable(table.row_name, kept)
    if as_groups:
        return _with_missing_level(column.take(rows).as_category())
    if len(gaps := np.flatnonzero(column.missing & kept)):
        raise DataError(
            f"'{column.name}' is missing in {len(gaps):,} of the rows analysed, first in {table.row_name(gaps[0])}. "
            "Add a filter that keeps the rows where it is present."
        )
    return column.take(rows)


def _check_origins(columns: Mapping[str, Sequence[Column]]) -> None:
    """Adjusting for a function of the outcome or of a treatment removes the very effect that is sought."""
    seen: dict[str, tuple[str, Column]] = {}
    for role in ("outcome", "treatment", "instrument", "control"):
        for column in columns[role]:
            first_role, first = seen.setdefault(column.origin or column.name, (role, column))
            if first_role in ("outcome", "treatment") and first_role != role:
                raise DataError(
                    f"The {first_role} '{first.name}' and the {role} '{column.name}' both come from "
                    f"'{column.origin or column.name}'. A column can have only one role: remove one of them.",
                    [encoding.removal(column.name)] if role == "control" else [],
                )


def _filtered(table: DataTable, preparation: Preparation) -> tuple[Mask, list[LedgerEntry]]:
    kept = np.ones(table.n_rows, bool)
    ledger = []
    for rule in preparation.filters:
        before = np.count_nonzero(kept)
        kept &= passing(table, rule, kept)
        if not kept.any():
            raise DataError(f"No rows are left where {rule.condition}. Loosen the filters.")
        ledger.append(LedgerEntry(f"Outside the filter: {rule.condition}", int(before - np.count_nonzero(kept))))
    return kept, ledger


def _complete(columns: Sequence[Column], kept: Mask) -> tuple[Ints, dict[str, int]]:
    """The complete rows, and how many each column lost that no earlier one had."""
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
    if lost <= _HEAVY_LOSS * (lost + left):
        return []
    worst = max(gaps, key=gaps.__getitem__)
    imputable = any(column.name in gaps for column in controls)
    message = f"Missing values cost {lost:,} rows ({lost / (lost + left):.0%}), most of all in '{worst}'."
    remedy = "The estimate describes the complete rows, which may differ from the rest."
    fix = Fix("Impute missing controls", settings=(("preparation.missing", "impute"),))
    return [Finding("many_rows_dropped", "warning", message, remedy, (fix,) if imputable else ())]


def _assumed(table: DataTable, used: Sequence[Column]) -> list[Finding]:
    names = {column.origin or column.name for column in used}
    return [
        assumption.as_finding()
        for assumption in table.assumptions
        if assumption.severity and (not assumption.columns or names.intersection(assumption.columns))
    ]


def _with_missing_level(column: Column) -> Column:
    if not column.missing.any():
        return column
    values = np.nan_to_num(column.values, nan=len(column.levels))
    return replace(column, values=values, levels=(*column.levels, MISSING_LEVEL))


def _control_blocks(column: Column, reference: str | None, pool_below: int) -> list[Block]:
    name, gaps = column.name, column.missing
    if not gaps.any():
        return [encoding.control_block(column, reference, pool_below)]
    if gaps.all():
        raise DataError(f"The control '{name}' has no values in the rows analysed.", [encoding.removal(name)])
    if column.kind == "category":
        filling, indicators = "a level of their own", []
        column = _with_missing_level(column)
    else:
        filling = "the median, and marked by an indicator"
        indicators = [Block(gaps.astype(float), (Variable(f"{name} is missing", name, MISSING_LEVEL),))]
        column = replace(column, values=np.where(gaps, np.median(column.values[~gaps]), column.values))
    message = f"{np.count_nonzero(gaps):,} missing values of '{name}' ({gaps.mean():.1%}) were given {filling}."
    finding = Finding("imputed_control", "note", message, "In those rows, its true value is not adjusted for.")
    block = encoding.control_block(column, reference, pool_below)
    return [replace(block, findings=(finding, *block.findings)), *indicators]


def _contrasts(selection: Selection, role: str) -> encoding.Encoded:
    """Two-valued numbers count as levels here, since a file's 1 and 2 are codes more often than amounts."""
    columns = selection.taken(role)
    recoded = [column.as_category() if column.two_values() else column for column in columns]
    encoded = encoding.contrasts(recoded, role, selection.references, len(selection.rows))
    numbers = {column.name for column in columns if column.kind != "category"}
    findings = tuple(
        Finding(
            "two_valued",
            "note",
            f"The {role} '{variable.source}' has two values: "
            f"{variable.level} is coded 1 and {variable.reference} is coded 0.",
            "Results refer to that whole difference. Change the reference level to reverse it.",
        )
        for variable in encoded.variables
        if variable.source in numbers and variable.level and (variable.reference, variable.level) != ("0", "1")
    )
    return replace(encoded, findings=findings)


def _check_size(selection: Selection, limits: Limits) -> None:
    rows, width = len(selection.rows), selection.width
    if width <= limits.expanded_columns and rows * width <= limits.cells:
        return
    widest = max(selection.blocks, key=lambda block: len(block.variables)).variables
    culprit = f" '{widest[0].source}' alone becomes {len(widest):,}." if len(widest) > 1 else ""
    raise DataError(
        f"The controls expand to {width:,} columns of {rows:,} rows, above the limit of "
        f"{limits.expanded_columns:,} columns and {limits.cells:,} cells.{culprit} {limits.advice}",
        [encoding.removal(widest[0].source)] if culprit else [],
    )
