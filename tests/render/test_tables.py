import csv
import io
import json
import math
import pickle
import unicodedata
from xml.etree import ElementTree

import pypdf
import pytest
import typst
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from compilers import latex_pdf, latex_text, pdf_text, typst_pdf, typst_text
from orthofit.render import numbers as n
from orthofit.render.html import table_html, table_word
from orthofit.render.latex import table_latex
from orthofit.render.plain import table_csv, table_markdown, table_text
from orthofit.render.table import Table, columns
from orthofit.render.text import clean
from orthofit.render.typst import table_typst
from render_samples import AWKWARD, estimates, grid, names, squeezed

PROPERTY = settings(derandomize=True, deadline=None, max_examples=150)


def everywhere(name):
    return Table(name, columns(name, name), ((name, name),), notes=(name,))


def texts(markup, *tags):
    root = ElementTree.fromstring(f"<root>{markup}</root>")
    return ["".join(element.itertext()) for element in root.iter() if element.tag in tags], {
        element.tag for element in root.iter()
    }


@PROPERTY
@given(names)
def test_markdown_reads_back_as_the_same_text(name):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    found, tags = texts(parser.render(table_markdown(everywhere(name))), "p", "th", "td")
    assert found == [clean(name)] * 6
    assert tags == {"root", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}


@PROPERTY
@given(names)
def test_html_reads_back_as_the_same_text(name):
    for render in (table_html, table_word):
        assert texts(render(everywhere(name)), "caption", "p", "th", "td")[0] == [clean(name)] * 6
    assert table_word(everywhere(name)).isascii()


@PROPERTY
@given(names)
@example("\t =1+1")
def test_csv_text_is_never_a_formula(name):
    for row in csv.reader(io.StringIO(table_csv(everywhere(name)))):
        assert row[0] == row[1] in (clean(name), "'" + clean(name))
        assert row[0][0] not in "=+-@\t\r"


def test_csv_keeps_every_digit_and_the_sign():
    lower, upper = n.aligned(-1 / 3, math.inf)
    row = ("=cmd()", n.starred(lower, 0), n.p_value(1e-30), n.fixed(math.nan), n.interval(lower, upper))
    written = table_csv(Table("", columns(*"abcde"), (row,))).splitlines()[1]
    assert written == '"\'=cmd()",-0.3333333333333333,1e-30,"","[-0.3333333333333333, inf]"'


def test_text_columns_line_up_around_wide_characters():
    table = Table("Title", columns("Name", "N"), (("収入", n.count(5)), ("a\nb", n.count(1200))), rules=(1,))
    assert table_text(table).splitlines() == [
        "Title", "=" * 11, "Name      N", "-" * 11, "収入      5", "-" * 11, "a b   1,200", "=" * 11,
    ]  # fmt: skip


@settings(PROPERTY, max_examples=40)
@given(names)
def test_typst_holds_the_same_text(name):
    figure = json.loads(typst.query(table_typst(everywhere(name)).encode(), "figure", ignore_system_fonts=True))[0]
    assert figure["caption"]["body"]["text"] == clean(name)


@settings(PROPERTY, max_examples=8)
@given(st.lists(names, min_size=12, max_size=12))
def test_latex_compiles_whatever_the_text(several):
    source = "\\clearpage".join(table_latex(everywhere(name)) for name in several)
    assert source.isascii()
    assert latex_text(source).count("Table") >= len(several)


def test_latex_compiles_every_character_that_it_translates():
    codes = [*range(0x500), *range(0x1E00, 0x2300), *range(0xFB00, 0xFB07), *range(0xFF00, 0xFF60)]
    rows = ["".join(map(chr, codes[i : i + 40])) for i in range(0, len(codes), 40)]
    source = "\\clearpage".join(table_latex(Table(row, columns("end"), ())) for row in rows)
    assert latex_text(source).count("end") == len(rows)


def test_latex_names_what_it_cannot_draw():
    text = unicodedata.normalize("NFKC", latex_text(table_latex(everywhere("β² ≤ 中 🙂\x07"))))
    assert "β2≤[U+4E2D][U+1F642][U+FFFD]" in squeezed(text)


@pytest.mark.parametrize("compiled", [lambda t: latex_text(table_latex(t)), lambda t: typst_text(table_typst(t))])
def test_compiled_tables_show_names_and_numbers(compiled):
    # The bare article draws an underscore as a rule, and its other signs as accents.
    plain = str.maketrans("ˆ˜’∗", "^~'*", "_")
    text = squeezed(compiled(estimates(AWKWARD))).translate(plain)
    for expected in [*AWKWARD, "9142.1234***", "<0.001", "[−0.3576,0.8576]", "−0.00001234"]:
        assert squeezed(expected).translate(plain) in text


@pytest.mark.parametrize("pdf", [lambda t: latex_pdf(table_latex(t)), lambda t: typst_pdf(table_typst(t))])
@pytest.mark.parametrize(("rows", "across"), [(130, 14), (0, 2), (2500, 1)])
def test_big_tables_stay_on_the_paper(pdf, rows, across):
    table = grid(rows, across)
    document = pdf(table)
    text = pdf_text(document)
    assert all(cell.text in text for row in table.rows for cell in row[1:])
    assert text.count("The last word") == 1
    for page in pypdf.PdfReader(io.BytesIO(document)).pages:
        places = []
        page.extract_text(visitor_text=lambda t, cm, tm, *_, places=places: t.strip() and places.append((cm, tm)))
        for cm, tm in places:
            assert 20 < cm[4] + tm[4] < page.mediabox.width - 40
            assert 20 < cm[5] + cm[3] * tm[5] < page.mediabox.height - 20


def test_descriptions_are_checked_and_can_be_pickled():
    assert pickle.loads(pickle.dumps(estimates())) == estimates()
    with pytest.raises(ValueError, match="one cell for each column"):
        Table("", columns("a", "b"), (("only one",),))
