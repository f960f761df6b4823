"""Tables as HTML for a page or for Word, and documents as one self-contained file."""

from itertools import pairwise

from orthofit.render.chart import Chart
from orthofit.render.document import Block, Bullets, Document, Heading, Paragraph, References
from orthofit.render.palette import SANS, themed_colour
from orthofit.render.table import Align, Cell, Table
from orthofit.render.text import markup

_INK, _MUTED, _GRID, _PRIMARY = map(themed_colour, ["ink", "muted", "grid", "primary"])
TABLE_CSS = f"""
.of-table {{ overflow-x: auto; margin: 1.2em 0 .5em }}
.of-table table {{ border-collapse: collapse; width: 100%; font-size: .92em;
  border-bottom: 1.5px solid {_INK} }}
.of-table caption {{ text-align: left; font-weight: 600; padding-bottom: .5em }}
.of-table th, .of-table td {{ padding: .3em .6em; vertical-align: top; font-weight: 400 }}
.of-table tr > :first-child {{ padding-left: 0 }}
.of-table tr > :last-child:not(:first-child) {{ padding-right: 1.2em }}
.of-table thead tr > * {{ font-weight: 600; vertical-align: bottom; border-top: 1.5px solid {_INK};
  border-bottom: 1px solid {_INK} }}
.of-table tbody + tbody {{ border-top: 1px solid {_MUTED} }}
.of-left {{ text-align: left }} .of-center {{ text-align: center }} .of-right {{ text-align: right }}
.of-number {{ white-space: nowrap; font-variant-numeric: tabular-nums }}
.of-table td:has(.of-stars) + td {{ padding-left: 1.4em }}
.of-stars {{ display: inline-block; width: 0; font-size: .8em; vertical-align: top }}
.of-note {{ color: {_MUTED}; font-size: .82em; margin: .2em 0 }}
"""
_DOCUMENT_CSS = f"""
:root {{ color-scheme: light }}
body {{ font: 15.5px/1.55 {SANS}; color: {_INK}; background: #fff; margin: 0; overflow-wrap: break-word }}
main {{ max-width: 46em; margin: 0 auto; padding: 3em 1.2em 5em; counter-reset: table figure }}
header {{ border-bottom: 1px solid {_INK}; margin-bottom: 1.6em; padding-bottom: 1em }}
header p {{ color: {_MUTED}; margin: .4em 0 0 }}
h1 {{ font-size: 1.9em; line-height: 1.2; letter-spacing: -.015em; margin: 0 }}
h2 {{ font-size: 1.25em; color: {_PRIMARY}; margin: 2em 0 .5em }}
h3 {{ font-size: 1.03em; margin: 1.6em 0 .4em }}
h2, h3, caption {{ break-after: avoid }}
li {{ margin: .3em 0 }}
.lead {{ font-size: 1.13em; background: #eef5f9; border-radius: 6px; padding: .9em 1.1em }}
.references {{ list-style: none; padding-left: 1.5em; text-indent: -1.5em; font-size: .9em }}
.of-table {{ counter-increment: table; margin-top: 1.8em }}
caption::before {{ content: "Table " counter(table) ". " }}
figure {{ counter-increment: figure; margin: 1.8em 0 }}
figure, tr {{ break-inside: avoid }}
figcaption {{ font-size: .92em; font-weight: 600; margin-bottom: .5em }}
figcaption::before {{ content: "Figure " counter(figure) ". " }}
@page {{ margin: 20mm }}
@media print {{
  body {{ font-size: 10pt; print-color-adjust: exact }}
  main {{ max-width: none; padding: 0 }}
  svg {{ max-height: 220mm }}
  .of-table {{ overflow: visible }}
  .of-table:not(:has(tr:nth-child(20))) {{ break-inside: avoid }}
  .of-table:has(th:nth-child(8)) {{ font-size: .75em }}
}}
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_WORD_FONT = "font-family:'Times New Roman',serif;color:#000"


def _content(cell: Cell, stars_tag: str) -> str:
    if isinstance(cell, str):
        return markup(cell)
    digits, stars = cell.typeset
    return markup(digits) + (stars_tag.format(stars) if stars else "")


def _page_cell(cell: Cell, align: Align, scope: str) -> str:
    # An empty header would be announced as one, with nothing to say.
    tag, scope = ("th", f' scope="{scope}"') if scope and cell else ("td", "")
    classes = f"of-{align}" if isinstance(cell, str) else f"of-{align} of-number"
    content = _content(cell, '<span class="of-stars">{}</span>')
    return f'<{tag}{scope} class="{classes}">{content}</{tag}>'


def _page_row(table: Table, row: tuple[Cell, ...], is_header: bool = False) -> str:
    scopes = ["col"] * len(row) if is_header else ["row"] + [""] * len(row)
    return f"<tr>{''.join(map(_page_cell, row, [column.align for column in table.columns], scopes))}</tr>"


def table_html(table: Table) -> str:
    """A table for a page that has `TABLE_CSS`. A wide one scrolls, by keyboard too."""
    cuts = sorted({0, *table.rules, len(table.rows)})
    bodies = "".join(
        f"<tbody>{''.join(_page_row(table, row) for row in table.rows[start:stop])}</tbody>"
        for start, stop in pairwise(cuts)
    )
    caption = markup(table.caption)
    return (
        f'<div class="of-table" role="region" tabindex="0" aria-label="{caption or "Table"}"><table>'
        + (caption and f"<caption>{caption}</caption>")
        + f"<thead>{_page_row(table, table.header, is_header=True)}</thead>{bodies}</table></div>"
        + "".join(f'<p class="of-note">{markup(note)}</p>' for note in table.notes)
    )


def _word_row(table: Table, row: tuple[Cell, ...], tag: str, above: float, below: float) -> str:
    style = f"{_WORD_FONT};font-size:10pt;font-weight:normal;padding:2pt 6pt;border:none"
    for side, weight in [("top", above), ("bottom", below)]:
        style += f";border-{side}:{weight}pt solid #000" if weight else ""
    one_line = ";white-space:nowrap"
    cells = (
        f'<{tag} style="{style};text-align:{column.align}{"" if isinstance(cell, str) else one_line}">'
        f"{_content(cell, '<sup>{}</sup>')}</{tag}>"
        for cell, column in zip(row, table.columns, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>\n"


def table_word(table: Table) -> str:
    """A table for Word, which keeps only inline styles and cells' borders. It is ASCII, to suit any encoding."""
    body = "".join(
        _word_row(table, row, "td", 0.5 if index in table.rules else 0, 1.0 if index == len(table.rows) - 1 else 0)
        for index, row in enumerate(table.rows)
    )
    caption = markup(table.caption)
    written = (
        (caption and f'<p style="{_WORD_FONT};font-size:11pt;margin:0 0 4pt"><b>{caption}</b></p>\n')
        + '<table style="border-collapse:collapse;border:none">\n'
        + f"<thead>{_word_row(table, table.header, 'th', 1.0, 0.5)}</thead>\n<tbody>{body}</tbody></table>\n"
        + "".join(f'<p style="{_WORD_FONT};font-size:9pt;margin:3pt 0 0">{markup(n)}</p>\n' for n in table.notes)
    )
    return written.encode("ascii", "xmlcharrefreplace").decode()


def _figure(chart: Chart) -> str:
    from orthofit.render.svg import chart_svg

    return (
        f"<figure><figcaption>{markup(chart.title)}</figcaption>{chart_svg(chart, 700, titled=False)}"
        f'<p class="of-note" aria-hidden="true">{markup(chart.description)}</p></figure>'
    )


def block_html(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"<h{level + 1}>{markup(text)}</h{level + 1}>"
        case Paragraph(text, lead):
            return ('<p class="lead">' if lead else "<p>") + f"{markup(text)}</p>"
        case Bullets(items) | References(items):
            opening = "<ul>" if isinstance(block, Bullets) else '<ul class="references">'
            return opening + "".join(f"<li>{markup(item)}</li>" for item in items) + "</ul>"
        case Table():
            return table_html(block)
        case Chart():
            return _figure(block)


def document_html(document: Document) -> str:
    title, body = markup(document.title), "\n".join(map(block_html, document.blocks))
    return f"""<!DOCTYPE html>
<html lang="en-GB">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{TABLE_CSS}{_DOCUMENT_CSS}</style>
</head>
<body><main>
<header><h1>{title}</h1><p>{markup(document.subtitle)}</p></header>
{body}
</main></body>
</html>
"""
