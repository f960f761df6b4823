import itertools
import math
import pickle
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot

from compilers import latex_text, typst_text
from orthofit.render.chart import Axis, Band, Bars, Cells, Chart, Intervals, Line, Points, Rule, Text
from orthofit.render.document import Bullets, Document, Heading, Paragraph, References
from orthofit.render.html import document_html
from orthofit.render.labels import FONT, text_size
from orthofit.render.latex import document_latex
from orthofit.render.mpl import chart_axes
from orthofit.render.scene import compose
from orthofit.render.svg import chart_svg
from orthofit.render.text import clean, em_width
from orthofit.render.typst import document_typst
from render_samples import AWKWARD, charts, document, forest, names, squeezed

matplotlib.use("Agg")
PROPERTY = settings(derandomize=True, deadline=None, max_examples=200)
SVG = "{http://www.w3.org/2000/svg}"
PLAIN_DIGITS = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")
PLAIN_AXIS = Axis()


def chart(*marks, x=PLAIN_AXIS, y=PLAIN_AXIS):
    return Chart("Title", "Description", x, y, marks)


def named(name):
    marks = (Points([0], [0], label=name, tooltips=(name,)), Rule("x", 1, name), Text(0, 0, name))
    return Chart(name, name, Axis(name), Axis(name, categories=(name,)), marks)


def read(label):
    """The value that a reader takes from a label such as 2,500 or 3×10⁻⁷."""
    factor, power = 1.0, label.removeprefix("×")
    if "×" in power:
        first, power = power.split("×")
        factor = float(first)
    if power[-1] in "⁰¹²³⁴⁵⁶⁷⁸⁹":
        return factor * 10.0 ** int(power[2:].translate(PLAIN_DIGITS))
    return float(power.translate(PLAIN_DIGITS))


@PROPERTY
@given(
    st.floats(-14, 14),
    st.sampled_from([0, -0.5, 1, -37, 1e4, -1e9]),
    st.booleans(),
    st.sampled_from([340, 640]),
)
def test_ticks_tell_the_truth_and_do_not_collide(power, offset, log, width):
    span = 10.0**power
    values = (
        [abs(offset) * span + span / 1e3, abs(offset) * span + span]
        if log
        else np.array([0, 1.0]) * span + offset * span
    )
    scene = compose(chart(Points(values, values), x=Axis(log=log)), width)
    for scale in (scene.x, scene.y):
        remarks = [part for part in scale.title.replace("\n", " ").strip("()").split(", ") if part]
        factor = math.prod(read(part) for part in remarks if part.startswith("×"))
        shift = sum(read(part.removeprefix("offset by ")) for part in remarks if part.startswith("offset"))
        places = scale.unit([read(label) * factor + shift for label in scale.labels])
        assert len(places) >= 2
        assert places == pytest.approx(scale.unit(scale.ticks), abs=1e-4)
        assert np.all(np.abs(places - 0.5) < 0.501)
    widths = np.array([FONT * em_width(label) for label in scene.x.labels])
    assert np.all(np.diff(scene.x.unit(scene.x.ticks)) * scene.size[0] > (widths[1:] + widths[:-1]) / 2)


def test_whole_number_and_mirrored_axes():
    scene = compose(chart(Bars([1, 2, 3], [2, 1]), Bars([1, 2, 3], [1, 2], mirrored=True), x=Axis(integer=True)), 640)
    assert scene.x.labels == ("1", "2", "3")
    assert scene.y.labels[0] == scene.y.labels[-1] != "0"


def test_clipping_keeps_slopes_and_marks_unbounded_ends():
    box = Axis(limits=(0, 1))
    line, stems, arrows, dots = compose(
        chart(Line([-1, 3], [-0.25, 1.75]), Intervals([0.5], [np.nan], [0.2], [np.inf]), x=box, y=box), 640
    ).shapes
    assert line.paths[0] == pytest.approx(np.array([[0, 0.25], [1, 0.75]]))
    assert stems.paths[0][0] == pytest.approx([0.2, 0.5])
    assert [arrow[0].tolist() for arrow in arrows.paths] == [[1, 0.5]]
    assert len(dots.xy) == 0


def test_cells_land_where_their_edges_say():
    scene = compose(chart(Cells([0, 1, 2, 4], [10, 20, 30], [[0, 0, 0], [0, 1, 1]])), 640)
    ((box,),) = [shape.paths for shape in scene.shapes]
    assert [*scene.x.value(box[::2, 0]), *scene.y.value(box[::2, 1])] == pytest.approx([1, 4, 20, 30])


@pytest.mark.parametrize("width", [340, 640])
def test_labels_stay_inside_and_apart(width):
    crowd = chart(Line([0, 1], [0, 1]), *(Text(0.5, 0.5 + i / 500, f"note {i}") for i in range(6)))
    for sample in [*charts(), crowd]:
        scene = compose(sample, width)
        boxes = [(np.array([n.x, n.y]) * scene.size, text_size(n.text) / 2) for n in scene.labels]
        assert all(np.all((centre >= half) & (centre + half <= scene.size)) for centre, half in boxes)
        assert all(np.any(np.abs(a - b) >= p + q) for (a, p), (b, q) in itertools.combinations(boxes, 2))


def test_long_names_stay_distinct_and_leave_room_for_the_plot():
    scene = compose(forest([f"{'household_income_' * 9}{year}" for year in range(2000, 2004)]), 340)
    assert len(set(scene.y.labels)) == 4
    assert scene.size[0] > 170


@settings(PROPERTY, max_examples=80)
@given(names)
def test_svg_text_stays_text(name):
    root = ElementTree.fromstring(chart_svg(named(name)))
    assert root.get("role") == "img"
    assert root.findtext(SVG + "title") == root.findtext(SVG + "desc") == clean(name)
    assert {node.tag.removeprefix(SVG) for node in root.iter()} <= {
        "svg", "title", "desc", "rect", "g", "text", "path", "circle",
    }  # fmt: skip


def test_only_a_themed_chart_uses_variables():
    assert "var(" not in chart_svg(forest())
    assert '"#' not in chart_svg(forest(), themed=True)


def degenerate_charts():
    for values in (
        [],
        [np.nan] * 2,
        [0.0] * 2,
        [np.inf, -np.inf],
        [1e9, 1e9 + 1e-7],
        [-1e200, 1e200],
        [1e-200, 1.0],
    ):
        edges = np.arange(len(values) + 1.0)
        for log in (False, True):
            yield chart(
                Points(values, values),
                Line(values, values, inline="a"),
                Band(values, values, values, label="b"),
                Intervals(values, values, values, values, label="c"),
                Bars(edges, values),
                Text(np.nan, 0, "d"),
                Cells(edges, [0, 1], [values]),
                Rule("y", np.inf, "e"),
                x=Axis(log=log),
                y=Axis(log=log),
            )


def test_degenerate_data_draw_everywhere():
    samples = tuple(degenerate_charts())
    for sample in samples:
        svg = chart_svg(sample)
        assert "nan" not in svg and "inf" not in svg
        chart_axes(sample).figure.canvas.draw()
        pyplot.close()
    report = Document("Title", samples)
    assert latex_text(document_latex(report)).count("Description") == len(samples)
    assert typst_text(document_typst(report)).count("Description") == len(samples)


def test_matplotlib_gets_the_data_and_the_options():
    x, y = np.array([1e-3, 1, 50]), np.array([-4.0, 2, 9])
    ax = chart_axes(chart(Points(x, y), x=Axis("x", log=True)), figsize=(5, 3), alpha=0.2)
    assert np.asarray(ax.collections[0].get_offsets()) == pytest.approx(np.column_stack([x, y]))
    assert (ax.collections[0].get_alpha(), ax.get_xscale(), ax.get_title()) == (0.2, "log", "Title")
    assert ax.figure.get_size_inches().tolist() == [5, 3]
    given_axes = pyplot.subplots()[1]
    assert chart_axes(forest(), given_axes) is given_axes
    assert given_axes.yaxis_inverted()
    pyplot.close("all")


def test_matplotlib_does_not_read_names_as_mathematics():
    name = r"_$\bad{$"
    ax = chart_axes(named(name))
    ax.figure.canvas.draw()
    assert ax.get_legend().get_texts()[0].get_text() == ax.get_yticklabels()[0].get_text() == name
    pyplot.close()


def test_a_missing_matplotlib_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        chart_axes(forest())


@pytest.mark.parametrize("compiled", [lambda d: latex_text(document_latex(d)), lambda d: typst_text(document_typst(d))])
def test_documents_compile_as_they_are(compiled):
    rng = np.random.default_rng(0)
    extremes = (
        forest([f"name{i}" for i in range(400)]),
        chart(Points(rng.normal(size=5000), rng.normal(size=5000))),
        *(named(name) for name in [*AWKWARD, "収入, a=b]" * 6]),
        *(block for name in AWKWARD for block in (Heading(name), Paragraph(name, lead=True), Paragraph(name))),
        Bullets(()),
        References(()),
    )
    sample = pickle.loads(pickle.dumps(document()))
    text = squeezed(compiled(Document(AWKWARD[0], sample.blocks + extremes))).replace("’", "'")
    assert all(text.count(squeezed(name)) >= 7 for name in AWKWARD)
    assert all(word in text for word in ["row59x", "1002.1100", "Propensity", "Binnedmeans", "name399"])


def test_the_html_report_stands_alone():
    written = document_html(document())
    assert "default-src 'none'" in written
    root = ElementTree.fromstring(written[written.index("<main>") : written.index("</body>")])
    assert not any(name in ("src", "href") for node in root.iter() for name in node.attrib)
    assert [item.text for item in root.find("ul")] == AWKWARD
    assert len(root.findall(f"figure/{SVG}svg")) == len(charts()) + 1
