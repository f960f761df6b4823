import io

import pandas as pd
import pytest

from app_driver import Driver, driven, fitted, set_up, study_csv
from orthofit_app.runtime.messages import PickedFile
from orthofit_app.state.store import BLANK


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.csv", b""),
        ("photo.csv", bytes(range(256)) * 9),
        ("a.json", b"[1"),
        ("b.json", b'{"orthofit_analysis": 99}'),
    ],
)
@driven
async def test_a_bad_file_leaves_the_data_settings_and_result(name, content):
    app = await fitted()
    before = app.store.data, app.store.analysis, app.store.result
    await app.open(name, content)
    assert (app.page.state, (app.store.data, app.store.analysis, app.store.result)) == ("error", before)
    await app.act("estimate")
    assert app.page.state == "done"


@driven
async def test_a_file_past_the_limit_is_refused_unread():
    app = await Driver().settled()
    await app.page.file_handler(PickedFile("huge.csv", 10**9, 0))
    assert "command line" in app.store.problem.message
    assert app.client.calls == []


@driven
async def test_a_file_that_fails_can_be_read_another_way():
    app = await Driver().settled()
    lines = study_csv().splitlines()
    lines[50] = lines[50].rsplit(",", 2)[0]
    await app.open("ragged.csv", "\n".join(lines))
    assert (app.page.state, app.store.data) == ("error", None)
    await app.act("read", "short_rows", "pad")
    assert (app.page.state, app.store.data.n_rows, app.store.columns["z"].missing) == ("ready", 300, 1)


@driven
async def test_another_file_starts_with_nothing_chosen():
    app = await fitted()
    await app.open("other.csv", study_csv(seed=1))
    assert (app.store.analysis, app.store.result) == (BLANK, None)


@pytest.mark.parametrize("reload", [False, True])
@driven
async def test_a_look_at_another_file_keeps_the_first_ones_settings(reload):
    storage = {}
    app = await set_up(storage=storage)
    analysis = app.store.analysis
    await app.open("other.csv", study_csv(names="abcdefg"))
    assert app.store.set_aside is None
    if reload:
        app = await Driver(storage=storage).settled()
    await app.open("other.csv", study_csv(names="abcdefg"))
    await app.act("role", "outcome", "a")
    await app.open("study.csv", study_csv())
    assert app.store.analysis == analysis
    await app.open("other.csv", study_csv(names="abcdefg"))
    assert app.store.analysis.roles.outcome == "a"
    await app.act("forget")
    await app.open("study.csv", study_csv())
    assert app.store.analysis == BLANK


@driven
async def test_settings_can_be_brought_over_to_a_file_with_the_same_columns():
    app = await set_up()
    analysis = app.store.analysis
    await app.open("study-corrected.csv", study_csv(seed=1))
    await app.act("bring-back")
    assert app.store.analysis == analysis


@driven
async def test_settings_displaced_by_the_wrong_saved_analysis_come_back():
    saved = await (await Driver("example=training").settled()).downloaded("save")
    app = await set_up()
    analysis = app.store.analysis
    await app.open("saved.json", saved)
    await app.act("start-afresh")
    await app.act("bring-back")
    assert app.store.analysis == analysis


@driven
async def test_an_analysis_saved_from_an_example_meets_that_example():
    first = await Driver("example=training").settled()
    await first.act("option", "n_folds", "7")
    saved = await first.downloaded("save")
    app = await Driver().settled()
    await app.open("saved.json", saved)
    await app.act("example", "training")
    assert (app.store.analysis.n_folds, (await app.checked()).changes, app.store.view) == (7, (), "analysis")


@driven
async def test_each_sheet_keeps_its_reading_options_and_is_named_among_the_runs():
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        for seed, sheet in enumerate(("First", "Second")):
            pd.read_csv(io.StringIO(study_csv(seed=seed))).to_excel(writer, sheet_name=sheet, index=False)
    app = await set_up(book.getvalue(), name="book.xlsx")
    await app.act("read", "last_row", "201")
    for sheet, origins in (("Second", []), ("First", [("Data", "book.xlsx, Second", "book.xlsx, First")])):
        await app.act("sheet", "", sheet)
        await app.act("estimate")
        await app.act("keep-run")
        assert [row for row in app.store.comparison.tables[0].rows if row[0] == "Data"] == origins
    assert app.store.data.n_rows == 200


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@driven
async def test_a_saved_analysis_and_its_data_open_in_either_order(order):
    first = await set_up()
    await first.act("read", "last_row", "201")
    await first.act("estimate")
    files = [("renamed.csv", study_csv()), ("saved.json", await first.downloaded("save"))]
    app = await Driver().settled()
    for place in order:
        await app.open(*files[place])
    assert (app.store.data.n_rows, (await app.checked()).changes, app.store.result) == (200, (), None)
    await app.act("estimate")
    assert app.store.result.answer.effects == first.store.result.answer.effects


@driven
async def test_changed_data_are_noticed_until_they_are_accepted():
    saved = await (await set_up()).downloaded("save")
    app = await Driver().settled()
    await app.open("saved.json", saved)
    await app.open("study.csv", study_csv(rows=250))
    assert "250 rows" in (await app.checked()).changes[0]
    await app.act("estimate")
    assert "data_changed" in [each.code for each in app.store.result.answer.findings]
    await app.act("accept-data")
    assert (await app.checked()).changes == ()


@driven
async def test_a_saved_analysis_waits_for_the_file_that_has_its_columns():
    saved = await (await set_up()).downloaded("save")
    app = await Driver("example=training").settled()
    await app.open("saved.json", saved)
    await app.open("wrong.csv", study_csv(names="abcdefg"))
    assert "lacks" in (await app.checked()).changes[0]
    await app.open("right.csv", study_csv())
    assert (app.store.analysis.roles.controls, app.store.awaited) == (("x1", "x2", "x3"), None)


@driven
async def test_a_link_carries_settings_but_runs_nothing():
    first = await set_up()
    await first.act("link")
    app = await Driver(first.page.clipboard.partition("#")[2]).settled()
    await app.open("copy.csv", study_csv())
    assert not app.store.analysis.needs_refit(first.store.analysis)
    assert "fit" not in app.client.calls
    assert app.page.fragment() == first.page.fragment() == ""


@driven
async def test_an_examples_settings_live_in_the_address():
    first = await Driver("example=training").settled()
    assert first.page.fragment() == "example=training"
    await first.act("option", "n_folds", "7")
    app = await Driver(first.page.fragment()).settled()
    assert (app.store.analysis, app.page.state, first.page.storage) == (first.store.analysis, "ready", {})


@pytest.mark.parametrize("fragment", ["example=nonesuch", "analysis=AAAA", "example=401k&analysis=%00"])
@driven
async def test_a_bad_link_gets_a_message(fragment):
    app = await Driver(fragment).settled()
    assert (app.page.state, app.store.view) == ("error", "start")
    assert "fault" not in app.store.problem.message


@driven
async def test_settings_outlast_a_reload_and_data_only_on_request():
    async def reloaded():
        fresh = Driver(storage=storage)
        fresh.client.files = app.client.files
        return await fresh.settled()

    storage = {}
    app = await set_up(storage=storage)
    analysis, app = app.store.analysis, await reloaded()
    assert (app.store.data, list(storage)) == (None, ["analysis"])
    await app.open("study.csv", study_csv())
    assert app.store.analysis == analysis
    await app.act("store-data", "", True)
    app = await reloaded()
    assert (app.store.data.n_rows, app.store.analysis) == (300, analysis)
    await app.open("study.csv", study_csv(rows=100))
    assert (await reloaded()).store.data is None
    await (await reloaded()).act("forget")
    assert not any(storage.values())
