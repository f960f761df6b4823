"""Tables and documents as Typst. All text goes in as string literals, so none of it is read as markup."""

import json

from orthofit.render.chart import Chart
from orthofit.render.document import Block, Bullets, Document, Heading, Paragraph, References
from orthofit.render.palette import COLOURS
from orthofit.render.paper import notes_width, pages, panels, paper_width, starred_columns
from orthofit.render.table import Cell, Table
from orthofit.render.text import clean

_PAGE = 42  # ems across the default page
_TALLEST_CHART = 1.3  # of its width
_PREAMBLE = f"""#set page(paper: "a4", margin: 23mm, numbering: "1")
#set text(size: 10.5pt, lang: "en", region: "gb")
#set par(leading: 0.62em, spacing: 1em)
#set list(spacing: 0.8em, indent: 0.5em)
#show heading: set block(above: 1.6em, below: 0.8em)
#show heading.where(level: 1): set text(size: 13.5pt, fill: rgb("{COLOURS["primary"]}"))
#show heading.where(level: 2): set text(size: 11pt)
#show figure: set block(spacing: 2.2em)
#show figure: set text(size: 9.5pt)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.caption: it => block(sticky: it.kind == table, align(left, {{
  if it.numbering != none {{ strong[#it.supplement #context it.counter.display(it.numbering). ] }}
  it.body
}}))"""


def _literal(text: str) -> str:
    # Once text is clean, JSON uses only the escapes that Typst shares: \\, \" and \n.
    return json.dumps(text, ensure_ascii=False)


def _string(text: str) -> str:
    return _literal(clean(text))


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return _literal(cell)
    digits, stars = cell.typeset
    written = _string(digits).replace(" ", "\u00a0")
    # Stars take no room, so that the digits of a column stay in line.
    return f'[#{written}#box(width: 0pt, align(left, "{stars}"))]' if stars else written


def _figure(table: Table, continued: bool) -> str:
    count, titles = len(table.columns), list(map(_literal, table.header))
    if any("\n" in title for title in table.header):
        titles = [f"table.cell(align: bottom, {title})" for title in titles]
    lines = [
        f"columns: {count},",
        f"align: ({', '.join(column.align for column in table.columns)},),",
        "stroke: none,",
        f"inset: (x: {0.8 if any(starred_columns(table)) else 0.6}em, y: 0.42em),",
        "table.header(",
        "  table.hline(stroke: 0.8pt),",
        f"  {', '.join(titles)},",
        "  table.hline(stroke: 0.5pt),",
        "),",
    ]
    for index, row in enumerate(table.rows):
        if index and index in table.rules:
            lines.append("table.hline(stroke: 0.3pt),")
        lines.append(", ".join(map(_cell, row)) + ",")
    lines.append("table.hline(stroke: 0.8pt),")
    if table.notes:
        notes = _literal("\n".join(map(clean, table.notes)))
        box = f"block(width: {0.88 * notes_width(table):.0f}em, text(size: 0.88em, {notes}))"
        lines.append(f"table.cell(colspan: {count}, align: left, inset: (top: 0.6em), {box}),")
    options = "  numbering: none,\n" if continued else ""
    if table.caption:
        caption = _string(f"{table.caption} (continued)" if continued else table.caption)
        options += f"  caption: figure.caption(position: top, {caption}),\n"
    return "#figure(\n  table(\n" + "".join(f"    {line}\n" for line in lines) + f"  ),\n{options})\n"


def _fitted(table: Table, continued: bool, room: float) -> str:
    rules = ""
    if len(pages(table, 20)) > 1:
        rules += "#show figure: set block(breakable: true)\n"
    if (width := paper_width(table)) > room:
        rules += f"#show table: set text(size: {room / width:.2f}em)\n"
    figure = _figure(table, continued)
    return f"#[\n{rules}{figure}]\n" if rules else figure


def table_typst(table: Table, room: float = _PAGE) -> str:
    """A figure, or several if the table is wider than a page of `room` ems."""
    return "".join(_fitted(panel, index > 0, room) for index, panel in enumerate(panels(table)))


def _chart(chart: Chart) -> str:
    from orthofit.render.svg import chart_svg, svg_aspect

    svg = chart_svg(chart, 560, titled=False)
    width = 92 * min(1, _TALLEST_CHART / svg_aspect(svg))
    alt = _string(chart.description)
    image = f'image(bytes({_literal(svg)}), format: "svg", width: {width:.1f}%, alt: {alt})'
    caption = _string(f"{chart.title.rstrip('.')}. {chart.description}")
    return f"#figure(\n  {image},\n  caption: {caption},\n)"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"#heading(level: {level}, {_string(text)})"
        case Paragraph(text, lead=True):
            style = f'width: 100%, inset: 10pt, radius: 3pt, fill: rgb("{COLOURS["primary"]}").lighten(93%)'
            return f"#block({style}, text(size: 1.12em, {_string(text)}))"
        case Paragraph(text):
            return f"#par({_string(text)})"
        case Bullets(items):
            return "#list(\n" + "".join(f"  {_string(item)},\n" for item in items) + ")"
        case References(items):
            return "\n".join(f"#par(hanging-indent: 1.5em, text(0.92em, {_string(item)}))" for item in items)
        case Table():
            return table_typst(block, room=50)
        case Chart():
            return _chart(block)


def document_typst(document: Document) -> str:
    title = f"""#set document(title: {_string(document.title)})
#block(below: 11pt, text(size: 20pt, weight: "bold", {_string(document.title)}))
#text(fill: rgb("{COLOURS["muted"]}"), {_string(document.subtitle)})
#line(length: 100%, stroke: 0.5pt)"""
    return "\n\n".join([_PREAMBLE, title, *map(_block, document.blocks)]) + "\n"
