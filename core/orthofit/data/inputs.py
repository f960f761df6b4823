"""The library's way in: arrays, lists and pandas objects become a sample, with nothing dropped."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data import design_matrix
from orthofit.data.alignment import check_length, in_order, in_rows_analysed, index_of, on_one_index
from orthofit.data.column import Column
from orthofit.data.controls import encode_controls, may_mark_clusters
from orthofit.data.design_matrix import Encoded
from orthofit.data.exact_labels import as_identifier, has_long_integers
from orthofit.data.frames import as_array, column_from, frame_names, is_frame, one_dimensional, split_columns
from orthofit.data.identifiers import id_findings, may_be_ids
from orthofit.data.role_columns import model_role_columns
from orthofit.data.roles import ROLES, Role
from orthofit.data.sample import HEAVY_LOSS, Sample, Variable, row_name
from orthofit.data.short_floats import as_typed
from orthofit.data.structure import with_structure
from orthofit.errors import DataError, Finding, SettingError, counted, quoted
from orthofit.sampling.groups import Clustering

_ROLE_NAMES = {"Y": "outcome", "D": "treatments", "Z": "instruments", "X": "controls", "clusters": "cluster"}
"""The arguments that are not named as their roles are."""


@dataclass(frozen=True, eq=False)
class Labels:
    """One column as groups."""

    name: str
    codes: Ints
    """Each row's position in `levels`."""
    levels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows that every input must match."""

    n: int
    index: Any
    anchor: str
    findings: list[Finding] = field(default_factory=list)
    """What was assumed in reading the columns checked so far."""
    sample: Sample | None = None
    """If these are the rows of a sample that was prepared from a table, that sample. It knows their numbers."""

    def name(self, position: int) -> str:
        return self.sample.row_name(position) if self.sample else row_name(position, self.index)

    def refuse_gaps(self, name: str, gaps: Ints, what: str = "a missing value (NaN)") -> None:
        if len(gaps):
            others = f", and no finite value in {counted(len(gaps) - 1, 'more row')}" if len(gaps) > 1 else ""
            raise DataError(
                f"'{name}' has {what} in {self.name(gaps[0])}{others}. "
                "Rows are never dropped silently: remove or fill them first."
            )

    def checked(self, column: Column, role: str, may_be_missing: bool = False) -> Column:
        check_length(len(column.values), self.n, role, self.anchor)
        column.check_usable(self.name)
        self.findings.extend(
            Finding("reading_assumption", note.severity, note.message, "If that is wrong, convert the column first.")
            for note in column.assumptions
            if note.severity
        )
        if not _sum_is_finite(column.values):
            gaps = np.flatnonzero(np.isinf(column.values) if may_be_missing else ~np.isfinite(column.values))
            if len(gaps) and np.isinf(column.values[gaps[0]]):
                self.refuse_gaps(column.name, gaps, "an infinite value")
            self.refuse_gaps(column.name, gaps)
        return column

    def columns(self, parts: Sequence[tuple[str | None, Any]], role: str) -> list[Column]:
        names = _with_defaults([name for name, _ in parts], role)
        columns = (column_from(name, part[1]) for name, part in zip(names, parts, strict=True))
        declared = ROLES.get(_ROLE_NAMES.get(role, role))  # The columns of a follow-up have no role.
        if declared and declared.holds == "groups":
            columns = (as_identifier(column) for column in columns)
        return [self.checked(column, role, bool(declared and declared.may_be_missing)) for column in columns]


def _role_of(argument: str) -> Role:
    return ROLES[_ROLE_NAMES.get(argument, argument)]


def sample_from(Y: Any, D: Any, X: Any, **further: Any) -> Sample:
    """Make the sample of one outcome. `further` may hold Z, clusters, and any other role by its name."""
    return samples_from(Y, D, X, several=False, **further)[0]


def samples_from(Y: Any, D: Any, X: Any, *, several: bool = True, **further: Any) -> tuple[Sample, list[Sample]]:
    """Return a sample with every row, and a sample for each column of Y without the rows where it is missing."""
    optional = {role: values for role, values in {"X": X, **further}.items() if values is not None}
    inputs, index = on_one_index({"Y": Y, "D": D} | optional)
    controls = inputs.pop("X", None)
    parts = {role: split_columns(values, role) for role, values in inputs.items()}
    _check_widths(parts, several)
    _check_roles(parts, controls)
    rows = _Rows(len(parts["Y"][0][1]), index, "Y")
    if not rows.n:
        raise DataError("Y is empty: there are no rows to analyse.")
    outcomes = _outcomes(parts["Y"], rows)
    d, z = (
        design_matrix.contrasts(rows.columns(parts.get(role, []), role), _role_of(role).noun, {}, rows.n)
        for role in "DZ"
    )
    further = {_role_of(role).noun: rows.columns(own, role) for role, own in parts.items() if role not in _ROLE_NAMES}
    clustering = _clusters(*parts["clusters"][0], rows) if "clusters" in parts else None
    second = [_clusters(name or "second clusters", own, rows) for name, own in parts.get("clusters", [])[1:]]
    x, clustering, fields = _controls(controls, rows, clustering)
    sample = replace(
        design_matrix.sample_of(outcomes[0][0], d, x, z),
        **fields,
        by_role=model_role_columns(further, {}),
        index=index,
        findings=(*rows.findings, *d.findings, *z.findings, *x.findings),
    )
    sample = with_structure(sample.clustered_by(clustering, *second), further)
    whole = [
        replace(sample, y=y.matrix[:, 0], outcome=y.variables[0], findings=(*y.findings, *sample.findings))
        for y, _ in outcomes
    ]
    return whole[0], [_without_gaps(each, gaps) for each, (_, gaps) in zip(whole, outcomes, strict=True)]


def _outcomes(parts: Sequence[tuple[str | None, Any]], rows: _Rows) -> list[tuple[Encoded, Mask]]:
    """Encode each outcome, and mark its gaps. A gap is filled with another of its values until the row is dropped."""
    found = []
    for name, (_, values) in zip(_with_defaults([name for name, _ in parts], "Y"), parts, strict=True):
        column = column_from(name, values)
        gaps = column.missing
        if len(parts) > 1 and gaps.any() and not gaps.all():
            column = replace(column, values=np.where(gaps, column.values[gaps.argmin()], column.values))
        found.append((design_matrix.contrasts([rows.checked(column, "Y")], "outcome", {}, rows.n), gaps))
    return found


def _without_gaps(sample: Sample, gaps: Mask) -> Sample:
    if not gaps.any():
        return sample
    name = sample.outcome.source
    rows = counted(int(gaps.sum()), "row")
    message = f"'{name}' is missing in {rows} ({gaps.mean():.1%}), which its estimate leaves out."
    remedy = "The estimate describes the other rows, which may differ from these."
    finding = Finding("outcome_missing", "warning" if gaps.mean() > HEAVY_LOSS else "note", message, remedy)
    return sample.noting(finding).dropping(gaps, f"'{name}' is missing")


def regression_inputs(X: Any, y: Any, weights: Any) -> tuple[Sample, Encoded]:
    """Read the inputs of a learner used alone: a sample with its target and weights, and its encoded columns."""
    inputs, index = on_one_index({"Y": y, "X": X} | ({} if weights is None else {"weights": weights}))
    sample = sample_from(inputs["Y"], np.zeros(len(y)), None, weights=inputs.get("weights"))
    rows = _Rows(sample.n, index, "y")
    return sample, _plain_controls(inputs["X"], rows) or design_matrix.stacked(
        list(map(design_matrix.control_block, rows.columns(split_columns(inputs["X"], "X"), "X"))), rows.n
    )


def encoded_like(X: Any, variables: Sequence[Variable], names: Sequence[str | None]) -> Floats:
    """Encode new rows as the training rows were. Columns are matched by name if both have names, else by position."""
    parts, sources = split_columns(X, "X"), _with_defaults(names, "X")
    if all(names) and all(name for name, _ in parts) and [name for name, _ in parts] != sources:
        given = dict(parts)
        if lacking := [source for source in sources if source not in given]:
            raise DataError(f"X lacks {quoted(lacking)}, which the learner was fitted on.")
        parts = [(source, given[source]) for source in sources]
    if len(parts) != len(sources):
        has, needs = counted(len(parts), "column"), counted(len(sources), "column")
        raise DataError(f"X has {has}, but the learner was fitted on {needs}.")
    rows, made = _Rows(len(parts[0][1]) if parts else len(X), index_of(X), "X"), defaultdict(list)
    for variable in variables:
        made[variable.source].append(variable)
    columns = rows.columns([(source, values) for source, (_, values) in zip(sources, parts, strict=True)], "X")
    # A category with one level became no variable, and a repeated name became several.
    blocks = [design_matrix.block_like(each, made[each.name]) for each in columns if made[each.name]]
    return design_matrix.stacked(blocks, rows.n).matrix


def aligned(values: Any, sample: Sample, role: str) -> list[Column]:
    """Read values that are given after the fit, such as subgroups, as complete columns in the sample's rows."""
    rows = _Rows(sample.n, sample.index, "the data")
    given = [values] if isinstance(values, Column) else values
    if isinstance(given, list | tuple) and given and all(isinstance(item, Column) for item in given):
        return [rows.checked(column, role) for column in given]
    if sample.present is not None and sample.table is None:
        whole = replace(sample, y=sample.as_input(sample.y), present=None)
        return [column.take(np.flatnonzero(sample.present)) for column in aligned(values, whole, role)]
    if sample.table is not None and sample.table.index is not None and sample.rows is not None:
        index, parts = sample.table.index, split_columns(values, role)
        parts = [(name, in_rows_analysed(part, index, sample.rows, role)) for name, part in parts]
        return replace(rows, sample=sample).columns(parts, role)
    return rows.columns(split_columns(_in_sample_order(values, sample, role), role), role)


def control_column(sample: Sample, name: str) -> Column:
    """A control of a sample made from arrays, as it was given."""
    numbers = (
        Column(name, "number", sample.x[:, place])
        for place, each in enumerate(sample.controls)
        if each.name == each.source == name
    )
    if column := next((each for each in sample.columns if each.name == name), None) or next(numbers, None):
        return column
    raise SettingError(
        f"'{name}' is not among the controls ({quoted(sorted(sample.control_names)) or 'there are none'}). "
        "For any other column, give its values."
    )


def named_columns(values: Any, names: Sequence[str], needed: Collection[str]) -> tuple[int, dict[str, Column]]:
    """Count the new rows, and return their `needed` columns by name. Unnamed columns are given `names`, in order."""
    parts = split_columns(values, "columns")
    if not any(name for name, _ in parts) and len(parts) == len(names):
        parts = [(name, part) for name, (_, part) in zip(names, parts, strict=True)]
    given = dict(parts)
    if (lacking := sorted(set(needed) - set(given))) or not parts:
        raise DataError(f"The new rows lack {quoted(lacking) or 'columns'}.")
    rows = _Rows(len(parts[0][1]), index_of(values), "the first column")
    return rows.n, {name: rows.checked(column_from(name, given[name]), f"'{name}'") for name in needed}


def aligned_labels(values: Any, sample: Sample, role: str) -> Labels:
    """One column as groups: numbers in rising order, text in alphabetical order."""
    columns = aligned(values, sample, role)
    _check_one_column(len(columns), role)
    column = as_identifier(columns[0]).as_category()
    return Labels(column.name, column.values.astype(np.intp), column.levels)


def aligned_matrix(values: Any, sample: Sample, role: str) -> Encoded:
    """Numbers as they are, levels as indicators."""
    return design_matrix.stacked(list(map(design_matrix.modifier_block, aligned(values, sample, role))), sample.n)


def aligned_folds(folds: Any, sample: Sample) -> Ints | None:
    """Rows × repeats of fold numbers from 0."""
    if folds is None:
        return None
    return np.column_stack(
        [as_identifier(each).as_category().values for each in aligned(folds, sample, "folds")]
    ).astype(np.intp)


def aligned_clusters(values: Any, sample: Sample) -> Clustering:
    """Clusters that are given after the fit."""
    parts = split_columns(_in_sample_order(values, sample, "clusters"), "clusters")
    _check_one_column(len(parts), "clusters")
    return _clusters(*parts[0], _Rows(sample.n, sample.index, "the data"))


def _in_sample_order(values: Any, sample: Sample, role: str) -> Any:
    if sample.index is None:
        return on_one_index({role: values})[0][role]
    return in_order(values, sample.index, role, "the data")


def _with_defaults(names: Sequence[str | None], role: str) -> list[str]:
    if len(names) == 1 and role != "X":
        return [names[0] or role]
    return [name or f"{role}{position}" for position, name in enumerate(names, 1)]


def _check_one_column(width: int, role: str) -> None:
    if width != 1:
        raise DataError(f"{role} must be one column, but it has {width:,}.")


def _check_widths(parts: Mapping[str, Sequence[object]], several_outcomes: bool) -> None:
    for role, columns in parts.items():
        if role == "clusters" and len(columns) == 2:
            continue
        if not _role_of(role).is_list and not (role == "Y" and several_outcomes):
            _check_one_column(len(columns), role)
        elif not columns:
            raise DataError(f"{role} has no columns. Give at least one.")


def _check_roles(parts: Mapping[str, Sequence[tuple[str | None, Any]]], controls: Any) -> None:
    names = {role: [name for name, _ in columns] for role, columns in parts.items()}
    if is_frame(controls):
        names["X"] = frame_names(controls)
    elif isinstance(controls, Mapping) or hasattr(controls, "name"):
        names["X"] = [name for name, _ in split_columns(controls, "X")]
    design_matrix.check_one_role_each({_role_of(role).noun: list(filter(None, own)) for role, own in names.items()})


def _sum_is_finite(values: Floats) -> bool:
    """True only if every value is finite, in one pass and with no temporary array."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(np.einsum("ij->" if values.ndim == 2 else "i->", values)))


def _numeric_matrix(values: Any) -> Floats | None:
    """The controls as they stand, if they are a matrix of plain numbers."""
    if hasattr(values, "iloc") and is_frame(values):
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in values.dtypes)
        if not plain or has_long_integers(values.select_dtypes(["int64", "uint64"]).to_numpy()):
            return None
        if all(dtype.kind != "f" or dtype.itemsize >= 8 for dtype in values.dtypes):
            return values.to_numpy(dtype=np.float64)
        return np.array([as_typed(part.to_numpy()) for _, part in split_columns(values, "X")]).T
    if isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "fiub":
        array = as_array(values, "X")
        has_gaps = array.dtype.kind == "O"  # As a masked array of integers does.
        if not (has_gaps or (array.dtype.kind in "iu" and has_long_integers(array))):
            return as_typed(array)
    return None


def _plain_controls(values: Any, rows: _Rows) -> Encoded | None:
    """The controls without a copy, if they are a matrix of finite numbers."""
    matrix = _numeric_matrix(values)
    if matrix is None or not _sum_is_finite(matrix):
        return None
    check_length(len(matrix), rows.n, "X", rows.anchor)
    names = _with_defaults(frame_names(values) if is_frame(values) else [None] * matrix.shape[1], "X")
    findings = tuple(
        finding
        for at in np.flatnonzero(may_be_ids(matrix))
        for finding in id_findings(Column(names[at], "number", matrix[:, at]), "control")
    )
    return Encoded(matrix, tuple(Variable(name, name) for name in names), findings)


def _controls(
    values: Any, rows: _Rows, clustering: Clustering | None
) -> tuple[Encoded, Clustering | None, dict[str, Any]]:
    """The matrix of controls, the clusters, and the other fields of the sample that the controls decide."""
    plain = _plain_controls(values, rows)
    if plain and not (clustering and _may_restate_clusters(plain, clustering)):
        return plain, clustering, {}
    empty = values is None or (isinstance(values, list | tuple) and not values)
    columns = [] if empty else rows.columns(split_columns(values, "X"), "X")
    columns = [as_identifier(each) if clustering and each.name == clustering.name else each for each in columns]
    found = encode_controls(columns, clustering)
    categories = tuple(column for column in columns if column.kind == "category")
    fields = {"fixed_effects": found.fixed_effects, "columns": categories}
    return replace(design_matrix.stacked(found.blocks, rows.n), findings=found.findings), found.clustering, fields


def _may_restate_clusters(controls: Encoded, clustering: Clustering) -> bool:
    """Whether a control may be the clusters' own column, or an indicator of one of them."""
    is_named = any(each.name == clustering.name for each in controls.variables)
    return is_named or bool(np.any(may_mark_clusters(controls.matrix, clustering)))


def _clusters(name: str | None, values: Any, rows: _Rows) -> Clustering:
    name = name or "clusters"
    labels, absent = one_dimensional(values, name)
    check_length(len(labels), rows.n, "clusters", rows.anchor)
    rows.refuse_gaps(name, np.flatnonzero(absent))
    if labels.dtype.kind == "f":
        rows.refuse_gaps(name, np.flatnonzero(np.isinf(labels)), "an infinite value")
        labels = rows.checked(as_identifier(column_from(name, labels)), "clusters").values
    return Clustering.of(name, labels)
