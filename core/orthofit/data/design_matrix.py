"""From complete columns to numeric variables. The library, the page and the command all encode here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.column import Column, level_key
from orthofit.data.identifiers import id_findings
from orthofit.data.reference_levels import (
    default_reference,
    reference_by_codes,
    reference_by_words,
    says_who_is_untreated,
)
from orthofit.data.roles import role_called
from orthofit.data.sample import Sample, Variable
from orthofit.errors import DataError, Finding, SettingError, quoted, removal

FEWEST_SHOWN = 5
"""A level with fewer rows cannot be learned, and naming it could identify someone."""

MOST_ARMS = 50
_POOLED = "(rare levels)"
_RARE_SHARE = 0.05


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


def _reference(column: Column, chosen: str | None) -> int:
    if chosen is None:
        return default_reference(column.levels, bool(column.codes), column.name)
    if (place := column.level_place(chosen)) is None:
        raise SettingError(
            f"'{chosen}' cannot be the reference level of '{column.name}': the rows analysed have only "
            f"{quoted(column.levels)}. Choose one of those."
        )
    return place


def _automatic_reference(column: Column, by_codes: bool) -> tuple[int, bool]:
    """Its place, and whether it is only a guess at who is untreated. Codes are doubted only if clear words disagree."""
    if not by_codes:
        return _reference(column, None), not says_who_is_untreated(column.levels, column.name, column.codes)
    place = reference_by_codes(column.levels, bool(column.codes))
    return place, reference_by_words(column.levels, column.name, only_if_clear=True) not in (None, place)


def contrast_block(
    column: Column, role: str, reference: str | None = None, prefix: bool = False, by_codes: bool = False
) -> Block:
    """An outcome, treatment or instrument: numbers as they are, levels as contrasts with a reference."""
    name = column.name
    if role == "outcome" and column.kind == "category" and len(column.as_category().levels) > 2:
        column = column.as_number()  # A labelled scale, such as 1 to 5.
    if column.kind != "category":
        if (pair := column.two_values()) is None:
            return Block(column.values, (Variable(name, name),), findings=tuple(id_findings(column, role)))
        low, high = map(column.label, pair)
        guess = pair == (1, 2) and not by_codes
        return Block(column.values, (Variable(name, name, high, low, pair[1] - pair[0], guess),))
    column = column.as_category()
    levels = column.levels
    _check_levels(column, role)
    base, guess = (
        _automatic_reference(column, by_codes) if reference is None else (_reference(column, reference), False)
    )
    others = [position for position in range(len(levels)) if position != base]
    lead = f"{name}: " if prefix else ""
    variables = tuple(
        Variable(
            name if len(levels) == 2 else f"{lead}{levels[at]} vs {levels[base]}",
            name,
            levels[at],
            levels[base],
            reference_is_guess=guess,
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


def contrasts(
    columns: Sequence[Column], role: str, references: Mapping[str, str], rows: int, by_codes: bool = False
) -> Encoded:
    prefix = len(columns) > 1 or role == "instrument"
    return stacked([contrast_block(c, role, references.get(c.name), prefix, by_codes) for c in columns], rows)


def pooled(column: Column, pool_below: int) -> Column:
    """A category with its rare levels as one, which comes last. One alone has nothing to be pooled with."""
    codes = column.values.astype(np.intp)
    rare = np.bincount(codes) < min(pool_below, _RARE_SHARE * len(codes))
    if np.count_nonzero(rare) < 2:
        return column
    recoded = np.where(rare, np.count_nonzero(~rare), np.cumsum(~rare) - 1).astype(float)
    return replace(column, values=recoded[codes], levels=(*compress(column.levels, ~rare), _POOLED), codes=())


def control_block(column: Column, reference: str | None = None, wanted: Mask | None = None) -> Block:
    """A number as it is, or an indicator for each wanted level but the reference. No name shows a rare level."""
    name = column.name
    if column.kind != "category":
        return Block(column.values, (Variable(name, column.sources[0]),))
    column = column.as_category()
    levels, counts = column.levels, np.bincount(column.values.astype(np.intp))
    if levels[-1] == _POOLED and reference is not None and level_key(reference) not in map(level_key, levels):
        reference = _POOLED
    places = list(range(len(levels))) if wanted is None else np.flatnonzero(wanted).tolist()
    base = _reference(column, reference)
    others = [at for at in places if at != base] if base in places else places[1:]
    is_flag = [level.casefold() for level in levels] == ["false", "true"]
    shown = {at: levels[at] if counts[at] >= FEWEST_SHOWN else "(a rare level)" for at in others}
    variables = tuple(
        Variable(name if is_flag and at else f"{name} = {shown[at]}", name, levels[at], levels[base]) for at in others
    )
    return Block(column.values, variables, tuple(others))


def singles_out(values: Floats) -> bool:
    """Whether so few rows differ from the rest that a mean would describe those individuals."""
    return 0 < int(np.count_nonzero(values != np.median(values[: 2 * FEWEST_SHOWN + 1]))) < FEWEST_SHOWN


def block_like(column: Column, variables: Sequence[Variable]) -> Block:
    """New rows of a control, as the variables that it became before."""
    if variables[0].level is None:
        if column.kind == "category":
            raise DataError(f"'{column.name}' held numbers when the learner was fitted, but now holds text.")
        return Block(column.values, (variables[0],))
    column = column.as_category()
    places = {level_key(level): float(at) for at, level in enumerate(column.levels)}
    known = [level_key(str(level)) for level in (*(each.level for each in variables), variables[0].reference)]
    if new := [level for level in column.levels if level_key(level) not in known]:
        raise DataError(f"'{column.name}' has levels that the learner was not fitted on: {quoted(new)}.")
    return Block(column.values, tuple(variables), tuple(places.get(key, np.nan) for key in known[:-1]))


def modifier_block(column: Column) -> Block:
    """Levels too rare to have an effect of their own are pooled."""
    return control_block(pooled(column.as_category(), FEWEST_SHOWN) if column.kind == "category" else column)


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


def check_one_role_each(names: Mapping[str, Sequence[str]]) -> None:
    """Refuse a column that is given twice, unless both of its roles allow that. `names` has each role's columns."""
    seen: dict[str, list[str]] = {}
    for role, columns in names.items():
        for name in columns:
            if clash := next((other for other in seen.get(name, ()) if not _may_share(other, role)), None):
                raise DataError(
                    f"'{name}' is given as {clash} and again as {role}. A column can have only one "
                    "role: remove it from one, or rename it if these are different columns.",
                    [removal(name)] if "control" in (clash, role) else [],
                )
            seen.setdefault(name, []).append(role)


def _may_share(first: str, second: str) -> bool:
    """A second cluster cannot be the first again, and only a control may be repeated within its role."""
    one, other = role_called(first), role_called(second)
    if (one.extends or one.name) == (other.extends or other.name):
        return first == "control"
    return one.may_be_control and other.may_be_control
