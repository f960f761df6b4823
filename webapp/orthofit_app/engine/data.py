"""Reading a file, and checking an analysis against it."""

import zlib
from dataclasses import replace

from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import sample_of, stamped
from orthofit.analysis.settling import read_design
from orthofit.analysis.stand_ins import revealed
from orthofit.checks.sample_findings import sample_findings
from orthofit.data.code_questions import settle_for_steps
from orthofit.data.fingerprint import differences
from orthofit.data.options import PAGE_LIMITS, ReadOptions, sheet_fixes
from orthofit.data.preparing import filtered, select
from orthofit.data.reading import read_table
from orthofit.data.summary import preview, summarise
from orthofit.data.table import DataTable
from orthofit.data.transforms import with_derived
from orthofit.errors import DataError, OrthofitError
from orthofit.fit import prepare_for_fit
from orthofit_app.engine.cache import results, tables
from orthofit_app.engine.design import seen_in
from orthofit_app.runtime.reporting import progress
from orthofit_app.values import Checked, Dataset, Problem

PREVIEW_ROWS = 10
# Beyond these, looking for exact relations would hold up the page, so it is left to the fit.
_QUICK_CELLS, _QUICK_WIDTH = 2_000_000, 300


def read(ticket: int, content: bytes, name: str, options: ReadOptions) -> Dataset:
    table = read_table(content, name, options, PAGE_LIMITS, progress)
    if len(table.columns) < 2:
        raise DataError(
            f"'{name}' has only one column, so it cannot hold an outcome and a treatment. If it has more, set its "
            "separator.",
            sheet_fixes(sheet for sheet in table.sheets if sheet != table.sheet),
        )
    described = replace(_described(ticket, table), digest=digest(content))
    tables.put(ticket, table)
    return described


def digest(content: bytes) -> str:
    """Tells one version of a file from another. A cryptographic hash would add a second to a large one."""
    return f"{len(content)}-{zlib.crc32(content):08x}"


def rows_kept(ticket: int, analysis: Analysis) -> int:
    """How many rows pass the filters. A step that cannot be taken is refused."""
    table, roles = tables.get(ticket), analysis.roles
    if roles.outcome and not roles.time and analysis.preparation.derived:
        roles = read_design(analysis, table).analysis.roles  # A lag needs the time, which may only be proposed so far.
    table = with_derived(table, analysis.preparation, roles)
    return int(filtered(table, analysis.preparation)[0].sum())


def _described(ticket: int, table: DataTable) -> Dataset:
    columns, rows = summarise(table), preview(table, PREVIEW_ROWS)
    return Dataset(ticket, table.name, table.n_rows, columns, rows, table.assumptions, table.sheets, table.sheet)


def forget_fits() -> None:
    results.clear()


def check(ticket: int, analysis: Analysis) -> Checked:
    table = tables.get(ticket)
    found = Checked(changes=differences(analysis.data, table) if analysis.data else ())
    try:
        analysis, table = revealed(analysis, table)
        reading = read_design(analysis, table) if analysis.roles.outcome else None
        steps, analysis = analysis.preparation, reading.analysis if reading else analysis
        found = replace(found, seen=seen_in(reading, table) if reading else None)
        if steps.derived:
            added = with_derived(table, steps, analysis.roles).columns[len(table.columns) :]
            found = replace(found, derived=_described(ticket, replace(table, columns=added)))
        if analysis.preparation.filters or analysis.preparation.left_out:
            found = replace(found, filtered=rows_kept(ticket, analysis))
        if not (reading and analysis.roles.treatments):
            settle_for_steps(table, analysis.roles, analysis.preparation)
            return replace(found, rows=found.filtered)
        if reading.question:  # What else there is to say depends on the answer.
            return replace(found, rows=found.filtered)
        selection = select(table, analysis.roles, analysis.preparation)
        rows, width = len(selection.rows), selection.width
        found = replace(found, rows=rows, width=width, findings=(*reading.findings, *selection.findings))
        quick = rows * width <= _QUICK_CELLS and width <= _QUICK_WIDTH
        if quick or width > PAGE_LIMITS.expanded_columns or rows * width > PAGE_LIMITS.cells:
            sample = sample_of(replace(analysis, data=None), table, PAGE_LIMITS)
            prepare_for_fit(analysis.spec, sample)
            found = replace(found, findings=(*reading.findings, *sample_findings(sample)))
    except OrthofitError as refusal:
        return replace(found, refusal=Problem.of(refusal))
    return found


def stamp(ticket: int, analysis: Analysis) -> Analysis:
    """With the data's fingerprint."""
    return stamped(analysis, tables.get(ticket))


def named(ticket: int, analysis: Analysis) -> Analysis:
    """With the names of rare levels in place of their stand-ins. If they cannot be found, `check` will say why."""
    try:
        return revealed(analysis, tables.get(ticket))[0]
    except OrthofitError:
        return analysis


def bytes_of(content: bytes) -> bytes:
    """The contents of a file of the site, which only the engine is sent."""
    return content
