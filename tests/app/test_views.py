import io
import zipfile
from html.parser import HTMLParser

import pytest

from app_driver import Driver, driven, fitted, study_csv
from orthofit.analysis.plan import Analysis
from orthofit.data.steps import Roles
from orthofit.render.formats import TABLE_FORMATS
from orthofit.spec import all_options
from orthofit_app.state.opening import open_source
from orthofit_app.state.result import TAB_TOPICS
from orthofit_app.values import Source
from orthofit_app.views import chrome, columns, compare, data, landing, method, question, results
from orthofit_app.views.html import join

DRAWINGS = (
    *(chrome.header, chrome.problem, landing.landing, data.overview, columns.columns, compare.compare),
    *(question.data_step, question.main_roles, question.control_picker, question.aim),
    *(method.method_step, method.run_bar, results.overview, *map(results.topic_at, range(6))),
)


class Elements(HTMLParser):
    """Of every view at once."""

    def __init__(self, store):
        super().__init__()
        self.found, self.text = [], ""
        self.feed(str(join(draw(store) for draw in DRAWINGS)))

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def values(self, action):
        return [own["data-value"] for _, own in self.found if own.get("data-action") == action]


@driven
async def test_names_labels_and_levels_stay_text():
    names = [f'"><mark onclick=x>{at}</mark>&amp;' for at in range(7)]
    app = await Driver().settled()
    await app.open("<mark>.csv", study_csv(names=names).replace("north", "<mark>north"))
    await app.act("role", "outcome", names[0])
    await app.act("role", "treatments:0", names[1])
    await app.act("controls", "all")
    await app.act("label", names[2], "<mark>label")
    for option, entry in (("learner", "ols"), ("subgroups", names[5]), ("curve", names[5])):
        await app.act("option", option, entry)
    await app.act("estimate")
    await app.act("keep-run")
    await app.act("name-run", 0, "<mark>run")
    await app.open("<mark>empty.csv", b"")
    for tab in (*TAB_TOPICS, "share"):
        await app.act("tab", tab)
        page = Elements(app.store)
        assert not [tag for tag, own in page.found if tag == "mark" or "onclick" in own]
        assert names[0] in page.text
        assert page.values("control") == names[2:]


@driven
async def test_every_option_can_be_reached():
    app, reached = await fitted(), set()
    changes = [("option", "subgroups", "x1"), ("option", "learner", "lasso"), ("option", "vcov", "newey_west")]
    changes += [("option", "model", "irm"), *(("tab", tab) for tab in TAB_TOPICS)]
    for change in [*changes, ("role", "treatments:1", "x3"), ("estimate",)]:
        await app.act(*change)
        reached |= {value.partition(":")[0] for value in Elements(app.store).values("option")}
    assert reached == set(all_options())


@pytest.mark.parametrize("form", ["latex", "typst", "markdown", "csv", "word"])
@driven
async def test_a_table_is_downloaded_and_copied_as_it_is_shown(form):
    app = await fitted()
    Elements(app.store)
    await app.act("option", "level", "0.9")
    assert f"{form}:estimate-table0" in Elements(app.store).values("copy-table")
    expected = TABLE_FORMATS[form].render(app.store.result.parts["estimate"].tables[0])
    await app.act("copy-table", f"{form}:estimate-table0")
    assert await app.downloaded("download-table", f"{form}:estimate-table0") == app.page.clipboard == expected
    assert "90" in expected


@driven
async def test_the_report_holds_rows_only_on_request():
    async def report():
        archive = zipfile.ZipFile(io.BytesIO(await app.downloaded("report", "zip")))
        assert sorted(archive.namelist()) == ["report.html", "report.tex", "report.typ"]
        return archive.read("report.html").count(b"<circle")

    app = await fitted()
    without = await report()
    await app.act("entry", "row-level", True)
    assert without < 100 < 250 < await report()


@driven
async def test_the_true_effect_is_not_shown_beside_the_opposite_contrast():
    app = await Driver().settled()
    analysis = Analysis(Roles("y", ("d",), ("x1",)), learner="ols")
    await open_source(app.store, Source("simulated.csv", study_csv().encode(), truth=0.5), analysis)
    for reference, shown in (("1", False), ("0", True)):
        await app.act("reference", "d", reference)
        await app.act("estimate")
        assert ("True effect" in Elements(app.store).text) is shown
