"""Tables and documents as LaTeX. A table needs only booktabs."""

import re

from orthofit.render.chart import Chart
from orthofit.render.document import Block, Bullets, Document, Heading, Paragraph, References
from orthofit.render.palette import COLOURS
from orthofit.render.paper import notes_width, pages, panels, paper_width, starred_columns
from orthofit.render.table import Align, Cell, Table, shown
from orthofit.render.tex import spelt, tex, tex_lines

_NARROW_PAGE = 34  # ems across the standard article
_FLOATS_AT_ONCE = 12  # LaTeX stops when too many floats are waiting
_PREAMBLE = r"""\documentclass[10pt,a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[margin=23mm]{geometry}
\usepackage{booktabs,longtable,pgfplots}
\usepackage[font=small,labelfont=bf,labelsep=period,skip=5pt]{caption}
\pgfplotsset{compat=1.16}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\emergencystretch}{3em}
\setlength{\LTcapwidth}{\textwidth}
\linespread{1.05}
\raggedbottom"""


def _cell(cell: Cell, align: Align, baseline: str) -> str:
    if isinstance(cell, str):
        return tex_lines(cell, align, baseline)
    digits, stars = cell.typeset
    # Stars take no room, so that the digits of a column stay in line.
    return tex(digits) + (rf"\rlap{{$^{{{stars}}}$}}" if stars else "")


def _row(table: Table, cells: tuple[Cell, ...], baseline: str = "t") -> str:
    written = (_cell(cell, column.align, baseline) for cell, column in zip(cells, table.columns, strict=True))
    return " & ".join(written) + r" \\"


def _alignments(table: Table) -> str:
    gaps = (r"@{\hspace{2em}}" if starred else "" for starred in starred_columns(table))
    return "".join(column.align[0] + gap for column, gap in zip(table.columns, gaps, strict=True))


def _head(table: Table) -> list[str]:
    return [r"\toprule", _row(table, table.header, "b"), r"\midrule"]


def _body(table: Table) -> list[str]:
    lines = []
    for index, row in enumerate(table.rows):
        if index and index in table.rules:
            lines.append(r"\midrule")
        lines.append(_row(table, row))
    return lines


def _prose(text: str) -> str:
    """Running text, in which long names and addresses may break."""
    return re.sub(r"(\\_|/)(?=\w{3})", r"\1\\allowbreak{}", tex(text))


def _notes(table: Table) -> list[str]:
    notes = r"\par ".join(map(_prose, table.notes))
    box = rf"\parbox{{{min(1.03 * notes_width(table), 49):.0f}em}}{{\footnotesize\raggedright {notes}}}"
    return [rf"\par\smallskip\makebox[\linewidth]{{{box}}}"] if notes else []


def _caption(table: Table, continued: bool) -> str:
    caption = _prose(table.caption)
    return rf"\caption[]{{{caption} (continued)}}" if continued else rf"\caption{{{caption}}}"


def _renumbering(continued: bool) -> str:
    """A table that continues another takes the same number."""
    return r"\addtocounter{table}{-1}" if continued else ""


def _float(table: Table, continued: bool) -> str:
    width = paper_width(table)
    tabular = [rf"\begin{{tabular}}{{{_alignments(table)}}}", *_head(table), *_body(table), r"\bottomrule"]
    tabular.append(r"\end{tabular}")
    if width > _NARROW_PAGE:
        # If small type is not enough, it reaches equally into both margins.
        size = r"\small" if width < 1.1 * _NARROW_PAGE else r"\footnotesize"
        tabular = [size, r"\makebox[\linewidth]{%", *tabular, "}"]
    lines = [r"\begin{table}[htbp]", r"\centering"]
    if table.caption:
        lines += [_renumbering(continued) + _caption(table, continued), r"\smallskip"]
    return "\n".join([*lines, *tabular, *_notes(table), r"\end{table}", ""])


def table_latex(table: Table) -> str:
    """A float, or several under one number if the table is wider or longer than a page."""
    pieces = [page for panel in panels(table, spelt) for page in pages(panel)]
    return "".join(
        ("\\clearpage\n" if index and index % _FLOATS_AT_ONCE == 0 else "") + _float(piece, index > 0)
        for index, piece in enumerate(pieces)
    )


def _in_place(lines: list[str]) -> str:
    """Keep these lines on one page, and where the text has them."""
    opening = r"\par\medskip\begin{minipage}{\linewidth}\centering"
    return "\n".join([opening, *lines, r"\end{minipage}\par\medskip"])


def _sizing_row(table: Table) -> str:
    """A hidden row. Without it, a long table's head lines up with its body only after a second run of LaTeX."""
    longest = (max(cells, key=lambda cell: len(shown(cell))) for cells in zip(*table.rows, strict=True))
    return _row(table, tuple(longest)).removesuffix(r"\\") + r"\kill"


def _report_table(table: Table, continued: bool) -> str:
    renumber, notes = _renumbering(continued), _notes(table)
    if len(pages(table, 20)) == 1:
        caption = r"\captionsetup{type=table,position=top}" + renumber + _caption(table, continued)
        tabular = [rf"\small\begin{{tabular}}{{{_alignments(table)}}}", *_head(table), *_body(table)]
        return _in_place([caption, *tabular, r"\bottomrule\end{tabular}", *notes])
    return "\n".join(
        [
            rf"{{\small\setlength{{\LTpost}}{{0pt}}{renumber}\begin{{longtable}}{{{_alignments(table)}}}",
            *[_caption(table, continued) + r"\\", _sizing_row(table), *_head(table), r"\endfirsthead"],
            *[*_head(table), r"\endhead", r"\bottomrule\endfoot", *_body(table)],
            *[r"\end{longtable}", *notes, r"\par\medskip}"],
        ]
    )


def _figure(chart: Chart) -> str:
    from orthofit.render.pgf import chart_pgf

    title = _prose(chart.title.rstrip("."))
    caption = rf"\captionof{{figure}}[]{{{title}. {_prose(chart.description)}}}"
    return _in_place([chart_pgf(chart), caption])


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            command = r"\section*{\color{accent}" if level == 1 else r"\subsection*{"
            return command + _prose(text) + "}"
        case Paragraph(text, lead=True):
            box = rf"\parbox{{\dimexpr\linewidth-20pt}}{{\large\raggedright {_prose(text)}}}"
            return rf"{{\setlength{{\fboxsep}}{{10pt}}\colorbox{{accent!7}}{{{box}}}}}"
        case Paragraph(text):
            return _prose(text)
        case Bullets(items):
            listed = "".join(f"\\item {_prose(item)}\n" for item in items)
            return listed and f"\\begin{{itemize}}\\setlength{{\\itemsep}}{{0pt}}\n{listed}\\end{{itemize}}"
        case References(items):
            return "\n".join(rf"{{\small\hangindent=1.5em {_prose(item)}\par}}" for item in items)
        case Table():
            return "\n\n".join(_report_table(panel, i > 0) for i, panel in enumerate(panels(block, spelt)))
        case Chart():
            return _figure(block)


def document_latex(document: Document) -> str:
    title = (
        rf"{{\raggedright{{\LARGE\bfseries {_prose(document.title)}\par}}"
        rf"{{\color{{black!65}}{_prose(document.subtitle)}\par}}}}\medskip\hrule\medskip"
    )
    accent = rf"\definecolor{{accent}}{{HTML}}{{{COLOURS['primary'][1:].upper()}}}"
    parts = [
        _PREAMBLE,
        accent,
        r"\begin{document}",
        title,
        *map(_block, document.blocks),
        "\\end{document}\n",
    ]
    return "\n\n".join(parts)
