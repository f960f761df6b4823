"""From complete columns to numeric variables. The library, the page and the command all encode here."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column, coded, level_key, new_codebook
from orthofit.data.sample import Sample, Variable
from orthofit.errors import DataError, Finding, Fix, SettingError, quoted

POOL_BELOW = 5
MOST_ARMS = 50
_POOLED = "(rare levels)"
_RARE_SHARE = 0.05
_FEWEST_ID_ROWS = 30
# Earlier patterns win, so that "control" is the reference even beside "no reminder".
_BASELINES = (
    r"(control|ctrl|placebo|comparison)s?([ _-](group|arm))?|untreated",
    r"no|n|false|f|none|never|off|absent|baseline|before|pre|nein|non|falsch|faux|falso|nee|não",
    r"(no|not|non|without)[ _-].*|un(exposed|employed|insured|vaccinated|married)|ineligible",
)
_ID_NAME = re.compile(r"(^|[\W_])(id|index|row)($|[\W_])|^column 1$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Encoded:
    matrix: Floats
    variables: tuple[Variable, ...]
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, eq=False)
class Block:
    """The variables that one column becomes, known before any memory is spent on them."""

    values: Floats
    variables: tuple[Variable, ...]
    marked: tuple[float, ...] | None = None
    """The value that each indicator marks, or None for a column used as it is."""
    findings: tuple[Finding, ...] = ()


def stacked(blocks: Sequence[Block], rows: int) -> Encoded:
    variables = tuple(variable for block in blocks for variable in block.variables)
    matrix = np.empty((rows, len(variables)), order="F")
    targets = iter(matrix.T)
    for block in blocks:
        if block.marked is None:
            next(targets)[:] = block.values
        for value in block.marked or ():
            next(targets)[:] = block.values == value
    return Encoded(matrix, variables, tuple(finding for block in blocks for finding in block.findings))


def sample_of(y: Encoded, d: Encoded, x: Encoded, z: Encoded) -> Sample:
    return Sample(y.matrix[:, 0], d.matrix, x.matrix, z.matrix, y.variables[0], d.variables, x.variables, z.variables)


def default_reference(levels: Sequence[str]) -> int:
    keys = [level_key(level) for level in levels]
    for pattern in _BASELINES:
        for position, key in enumerate(keys):
            # A lone letter means no or false only beside its opposite.
            if re.fullmatch(pattern, key) and (len(key) > 1 or len(keys) == 2):
                return position
    return 0


def _reference(column: Column, chosen: str | None) -> int:
    if chosen is None:
        return default_reference(column.levels)
    keys = [level_key(level) for level in column.levels]
    if level_key(chosen) not in keys:
        raise SettingError(
            f"'{chosen}' cannot be the reference level of '{column.name}': the rows analysed have only "
            f"{quoted(column.levels)}. Choose one of those."
        )
    return keys.index(level_key(chosen))


def contrast_block(column: Column, role: str, reference: str | None = None, prefix: bool = False) -> Block:
    """An outcome, treatment or instrument: numbers as they are, levels as contrasts with a reference."""
    name = column.name
    if column.kind != "category":
        pair = column.two_values()
        if pair is None or (role == "outcome" and pair != (0, 1)):
            return Block(column.values, (Variable(name, name),))
        return Block(column.values, (Variable(name, name, column.label(pair[1]), column.label(pair[0])),))
    column = column.as_category()
    levels = column.levels
    _check_levels(column, role)
    base = _reference(column, reference)
    others = [position for position in range(len(levels)) if position != base]
    lead = f"{name}: " if prefix else ""
    variables = tuple(
        Variable(
            name if len(levels) == 2 else f"{lead}{levels[at]} vs {levels[base]}",
            name,
            levels[at],
            levels[base],
        )
        for at in others
    )
    return Block(column.values, variables, tuple(others))


def _check_levels(column: Column, role: str) -> None:
    levels = column.levels
    if len(levels) == 1:
        raise DataError(
            f"The {role} '{column.name}' is constant: it is '{levels[0]}' in every row analysed. "
            "Choose a column that varies."
        )
    most = 2 if role == "outcome" else MOST_ARMS
    if len(levels) > most:
        raise DataError(
            f"The {role} '{column.name}' has {len(levels):,} levels ({quoted(levels)}). "
            f"It must be a number or have at most {most} levels: recode it, or keep only the rows to compare."
        )


def contrasts(columns: Sequence[Column], role: str, references: Mapping[str, str], rows: int) -> Encoded:
    prefix = len(columns) > 1 or role == "instrument"
    return stacked([contrast_block(c, role, references.get(c.name), prefix) for c in columns], rows)


def rare_levels(counts: Ints, pool_below: int) -> Ints:
    """Levels too thin to learn from. One alone has nothing to be pooled with."""
    rare = np.flatnonzero((counts > 0) & (counts < min(pool_below, _RARE_SHARE * counts.sum())))
    return rare if len(rare) > 1 else rare[:0]


def control_block(column: Column, reference: str | None = None, pool_below: int = POOL_BELOW) -> Block:
    name = column.name
    findings = id_findings(column)
    if column.kind != "category":
        return Block(column.values, (Variable(name, name),), findings=findings)
    column = column.as_category()
    codes = column.values.astype(np.intp)
    counts = np.bincount(codes)
    if len(rare := rare_levels(counts, pool_below)):
        findings = findings or (_pooling_finding(column, counts, rare),)
        kept = np.delete(np.arange(len(counts)), rare)
        recoded = np.full(len(counts), float(len(kept)))
        recoded[kept] = np.arange(len(kept))
        if reference is not None and _reference(column, reference) in rare:
            reference = _POOLED
        column = Column(name, "category", recoded[codes], (*(column.levels[at] for at in kept), _POOLED))
    levels, base = column.levels, _reference(column, reference)
    is_flag = [level.casefold() for level in levels] == ["false", "true"]
    others = [position for position in range(len(levels)) if position != base]
    variables = tuple(
        Variable(
            name if is_flag and at else f"{name} = {levels[at]}",
            name,
            levels[at],
            levels[base],
        )
        for at in others
    )
    return Block(column.values, variables, tuple(others), findings)


def _pooling_finding(column: Column, counts: Ints, rare: Ints) -> Finding:
    share = counts[rare].sum() / counts.sum()
    return Finding(
        "rare_levels",
        "warning" if share > 0.2 else "note",
        f"{len(rare):,} rare levels of '{column.name}' ({quoted(column.levels[at] for at in rare)}), "
        f"holding {share:.1%} of the rows, were pooled into one.",
        "Differences among them are not adjusted for. If they matter, group them into broader levels.",
    )


def is_id_like(column: Column) -> bool:
    """Whether a column seems to name its rows rather than measure them."""
    values = column.values[~column.missing]
    if len(values) < _FEWEST_ID_ROWS or column.kind == "date":
        return False
    if column.kind == "category":
        return bool(np.count_nonzero(np.bincount(values.astype(np.intp))) > len(values) / 2)
    if not may_be_ids(values[:, None])[0] or np.any(values != np.floor(values)):
        return False
    dense = np.ptp(values) < 1.5 * len(values)
    return bool((dense or _ID_NAME.search(column.name)) and np.diff(np.sort(values)).all())


def may_be_ids(matrix: Floats) -> Mask:
    """A cheap first look at each column: do its first rows hold distinct whole numbers?"""
    start = np.sort(matrix[:_FEWEST_ID_ROWS], axis=0)
    return (start == np.floor(start)).all(axis=0) & (start[1:] != start[:-1]).all(axis=0)


def id_findings(column: Column) -> tuple[Finding, ...]:
    if not is_id_like(column):
        return ()
    name = column.name
    return (
        Finding(
            "id_like_control",
            "warning" if column.kind == "category" else "note",
            f"The control '{name}' looks like an identifier: it has {len(np.unique(column.values)):,} "
            f"different values in {len(column.values):,} rows.",
            "An identifier adjusts for nothing, and gives the treatment away if the rows were sorted by it. "
            "Remove it unless it measures something, such as time.",
            (removal(name),),
        ),
    )


def unit_mean_weights(column: Column, row_name: Callable[[int], str]) -> Floats:
    weights = column.values
    if column.kind != "number":
        raise DataError(f"The weights '{column.name}' must be numbers.")
    if len(negative := np.flatnonzero(weights < 0)):
        raise DataError(
            f"The weights '{column.name}' must not be negative, but {row_name(negative[0])} "
            f"holds {weights[negative[0]]:g}."
        )
    if not weights.any():
        raise DataError(f"The weights '{column.name}' are all zero. Some must be positive.")
    weights = weights / weights.max()
    return weights / weights.mean()


def first_appearance_codes(labels: NDArray[Any]) -> Ints:
    if labels.dtype.kind == "O":
        return coded(labels.tolist(), new_codebook())
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def removal(control: str) -> Fix:
    return Fix(f"Remove '{control}' from the controls", drop_controls=(control,))


def check_one_role_each(names: Mapping[str, Sequence[str]]) -> None:
    """`names` maps each role to its columns. A repeated control is harmless."""
    seen: dict[str, str] = {}
    for role, columns in names.items():
        for name in columns:
            if name not in seen:
                seen[name] = role
            elif (roles := {role, seen[name]}) != {"control"}:
                raise DataError(
                    f"'{name}' is given as {seen[name]} and again as {role}. A column can have only one "
                    "role: remove it from one, or rename it if these are different columns.",
                    [removal(name)] if "control" in roles else [],
                )
