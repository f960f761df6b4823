"""Which settings go along to other contents. A repair belongs to the contents that needed it."""

from dataclasses import replace

from orthofit.analysis.plan import STATED, Analysis
from orthofit.data.column import level_key
from orthofit.data.options import ReadOptions
from orthofit.data.steps import Reference
from orthofit_app.state.placement import option_named
from orthofit_app.values import Dataset

_REPAIRS = ("first_row", "last_row", "short_rows")
_LAYOUT = (*_REPAIRS, "sheet", "delimiter", "encoding", "header_row", "row_names")
_ANSWERS = ("unaffected", "repeated_rows")


def without_repairs(analysis: Analysis) -> Analysis:
    """For a new version of the same file."""
    read = replace(analysis.read, **{name: getattr(ReadOptions(), name) for name in _REPAIRS})
    return replace(analysis, read=read, preparation=replace(analysis.preparation, left_out=()))


def laid_out(analysis: Analysis, layout: ReadOptions) -> Analysis:
    """For another file or sheet, which is laid out in its own way. What the cells mean, such as types, is kept."""
    plain = without_repairs(analysis)
    return replace(plain, read=replace(plain.read, **{name: getattr(layout, name) for name in _LAYOUT}))


def unstated(analysis: Analysis, *names: str) -> Analysis:
    """With those of "design" and "model" left as they are, but no longer counted as the person's word."""
    return analysis.changed(stated=tuple(name for name in analysis.stated if name not in names))


def read_afresh(analysis: Analysis) -> Analysis:
    """Open the design to reading again. An analysis of an older format states even its defaults, so those go."""
    if not (analysis.as_stated and analysis.stated == STATED):
        return analysis
    defaults = (name for name in STATED if not analysis.spec.is_set(name))
    return unstated(analysis, *defaults).changed(as_stated=False, repeated_rows="ask")


def without_answers(analysis: Analysis) -> Analysis:
    """For other data, of which nothing has been asked yet."""
    return read_afresh(analysis).changed(**{name: option_named(name).default for name in _ANSWERS})


def has_columns(data: Dataset, analysis: Analysis) -> bool:
    names = (*(each.name for each in data.columns), *(step.name for step in analysis.preparation.derived))
    present = set(map(level_key, names))
    return all(level_key(name) in present for names in analysis.roles.by_role().values() for name in names if name)


def without_stray_references(analysis: Analysis, data: Dataset) -> Analysis:
    """A reference level goes with its column, and with its level if the column is known not to have that."""
    steps, columns = analysis.preparation, {level_key(column.name): column for column in data.columns}
    made = {*(step.name for step in steps.derived), *(step.column for step in steps.merged)}

    def holds(entry: Reference) -> bool:
        if entry.column in made or not (column := columns.get(level_key(entry.column))):
            return entry.column in made
        levels = {level_key(level) for level, _ in column.levels}
        return column.distinct != len(column.levels) or level_key(entry.level) in levels

    return replace(analysis, preparation=replace(steps, references=tuple(filter(holds, steps.references))))
