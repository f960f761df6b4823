import json
from pathlib import Path

import pytest

from app_driver import Browser, Driver, coded_frame, driven, fitted, set_up, study_csv, workbook_of
from orthofit.analysis.saving import from_json, to_link
from orthofit_app.runtime.messages import PickedFile
from orthofit_app.state.editing import accept_data, apply_fix, start_afresh, use_earlier_settings
from orthofit_app.state.opening import choose_sheet, open_file
from orthofit_app.state.persistence import forget_everything, keep_data
from orthofit_app.state.preparing import set_reference, set_type
from orthofit_app.state.sharing import copy_link, save_analysis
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
    assert (app.state, (app.store.data, app.store.analysis, app.store.result)) == ("error", before)
    await app.estimate()
    assert app.state == "done"


@driven
async def test_a_file_past_the_limit_is_refused_unread():
    app = await Driver().settled()
    await app.do(open_file, PickedFile("huge.csv", 10**9, 0))
    assert "command line" in app.store.problem.message
    assert app.client.calls == []


@driven
async def test_a_file_that_fails_can_be_read_another_way():
    app = await Driver().settled()
    lines = study_csv().splitlines()
    lines[50] = lines[50].rsplit(",", 2)[0]
    await app.open("ragged.csv", "\n".join(lines))
    assert (app.state, app.store.data) == ("error", None)
    await app.set(short_rows="pad")
    assert (app.state, app.store.data.n_rows, app.store.columns["z"].missing) == ("ready", 300, 1)


@driven
async def test_another_file_starts_with_nothing_chosen():
    app = await fitted()
    await app.open("other.csv", study_csv(seed=1))
    assert (app.store.analysis, app.store.result) == (BLANK, None)


@pytest.mark.parametrize("reload", [False, True])
@driven
async def test_a_look_at_another_file_keeps_the_first_ones_settings(reload):
    app = await set_up()
    analysis = app.store.analysis
    await app.open("other.csv", study_csv(names="abcdefg"))
    assert app.store.set_aside is None
    if reload:
        app = await app.reloaded()
    await app.open("other.csv", study_csv(names="abcdefg"))
    await app.set(outcome="a")
    await app.open("study.csv", study_csv())
    assert app.store.analysis == analysis
    await app.open("other.csv", study_csv(names="abcdefg"))
    assert app.store.analysis.roles.outcome == "a"
    await app.do(forget_everything)
    await app.open("study.csv", study_csv())
    assert app.store.analysis == BLANK


@driven
async def test_settings_can_be_brought_over_to_a_file_with_the_same_columns():
    app = await set_up()
    analysis = app.store.analysis
    await app.open("study-corrected.csv", study_csv(seed=1))
    await app.do(use_earlier_settings)
    assert app.store.analysis == analysis


@driven
async def test_settings_displaced_by_the_wrong_saved_analysis_come_back():
    saved = await (await Driver("example=training").settled()).downloaded(save_analysis, False)
    app = await set_up()
    analysis = app.store.analysis
    await app.open("saved.json", saved)
    await app.do(start_afresh)
    await app.do(use_earlier_settings)
    assert app.store.analysis == analysis


@driven
async def test_an_analysis_saved_from_an_example_meets_that_example():
    first = await Driver("example=training").settled()
    await first.set(n_folds="7")
    saved = await first.downloaded(save_analysis, False)
    app = await Driver().settled()
    await app.open("saved.json", saved)
    await app.follow("#example=training")
    assert (app.store.analysis.n_folds, (await app.checked()).changes, app.store.view) == (7, (), "analysis")


@driven
async def test_each_sheet_keeps_its_repairs_and_references_and_types_go_along():
    frame = coded_frame()
    app = await set_up(workbook_of(First=frame, Second=frame.drop(columns="group")), name="book.xlsx")
    await app.set(last_row="201")
    await app.do(set_type, "job", "category")
    await app.do(set_reference, "group", "west")
    first = app.store.analysis
    await app.do(choose_sheet, "Second")
    assert (app.store.data.n_rows, app.store.columns["job"].kind, (await app.checked()).refusal) == (
        300,
        "category",
        None,
    )
    await app.do(choose_sheet, "First")
    assert (app.store.data.n_rows, app.store.analysis.preparation) == (200, first.preparation)


@pytest.mark.parametrize("reload", [False, True])
@driven
async def test_a_repair_belongs_to_the_contents_that_needed_it(reload):
    whole = study_csv()
    cut = whole[: whole.index("\n", len(whole) // 3) + 30]
    app = await Driver().settled()
    await app.open("study.csv", cut)
    await app.do(apply_fix, app.store.problem.fixes[0])
    await app.set(outcome="y", treatments=["d"])
    rows, app = app.store.data.n_rows, await app.reloaded() if reload else app
    await app.open("study.csv", cut)
    assert (app.store.data.n_rows, app.store.complete) == (rows, True)
    await app.open("study.csv", whole)
    assert (app.store.data.n_rows, app.store.complete) == (300, True)
    await app.do(start_afresh)
    await app.do(use_earlier_settings)
    assert app.store.data.n_rows == 300


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@driven
async def test_a_saved_analysis_and_its_data_open_in_either_order(order):
    first = await set_up()
    await first.set(last_row="201")
    await first.estimate()
    files = [("renamed.csv", study_csv()), ("saved.json", await first.downloaded(save_analysis, False))]
    app = await Driver().settled()
    for place in order:
        await app.open(*files[place])
    assert (app.store.data.n_rows, (await app.checked()).changes, app.store.result) == (200, (), None)
    await app.estimate()
    assert app.store.result.answer.effects == first.store.result.answer.effects


@driven
async def test_changed_data_are_noticed_until_they_are_accepted():
    saved = await (await set_up()).downloaded(save_analysis, False)
    app = await Driver().settled()
    await app.open("saved.json", saved)
    await app.open("study.csv", study_csv(rows=250))
    assert "250 rows" in (await app.checked()).changes[0]
    await app.estimate()
    assert "data_changed" in [each.code for each in app.store.result.answer.findings]
    await app.do(accept_data)
    assert (await app.checked()).changes == ()


@driven
async def test_a_saved_analysis_waits_for_the_file_that_has_its_columns():
    saved = await (await set_up()).downloaded(save_analysis, False)
    app = await Driver("example=training").settled()
    await app.open("saved.json", saved)
    await app.open("wrong.csv", study_csv(names="abcdefg"))
    assert "lacks" in (await app.checked()).changes[0]
    await app.open("right.csv", study_csv())
    assert (app.store.analysis.roles.controls, app.store.awaited) == (("x1", "x2", "x3"), None)


@driven
async def test_a_link_carries_settings_but_runs_nothing():
    first = await set_up()
    await first.do(copy_link, False)
    app = await Driver(first.browser.clipboard.partition("#")[2]).settled()
    await app.open("copy.csv", study_csv())
    assert not app.store.analysis.needs_refit(first.store.analysis)
    assert "fit" not in app.client.calls
    assert app.browser.fragment == first.browser.fragment == "view=analysis"


@driven
async def test_an_examples_settings_live_in_the_address():
    first = await Driver("example=training").settled()
    assert first.browser.fragment == "example=training"
    await first.set(n_folds="7")
    app = await Driver(first.browser.fragment).settled()
    assert (app.store.analysis, app.state, first.browser.storage) == (first.store.analysis, "ready", {})


@pytest.mark.parametrize("fragment", ["example=nonesuch", "analysis=AAAA", "example=401k&analysis=%00"])
@driven
async def test_a_bad_link_gets_a_message(fragment):
    app = await Driver(fragment).settled()
    assert (app.state, app.store.view) == ("error", "start")
    assert "fault" not in app.store.problem.message


@driven
async def test_settings_outlast_a_reload_and_data_only_on_request():
    app = await set_up()
    analysis, app = app.store.analysis, await app.reloaded()
    assert (app.store.data, sorted(app.browser.storage)) == (None, ["analysis", "files"])
    await app.open("study.csv", study_csv())
    assert app.store.analysis == analysis
    await app.do(keep_data, True)
    await app.do(app.store.go, "data")
    app = await app.reloaded()
    assert (app.store.data.n_rows, app.store.analysis, app.store.view) == (300, analysis, "data")
    await app.open("study.csv", study_csv(rows=100))
    app = await app.reloaded()
    assert app.store.data is None
    await app.do(forget_everything)
    assert app.browser.storage == {}


@driven
async def test_what_the_first_release_kept_in_the_browser_opens_whole():
    saved = (Path(__file__).parents[1] / "analysis/format_1.json").read_text()
    browser, analysis = Browser(), from_json(saved)
    browser.storage["analysis"] = json.dumps(["old.csv", saved])
    app = await Driver(browser=browser).settled()
    assert (app.store.remembered, app.store.by_file["old.csv"].analysis) == (("old.csv", analysis), analysis)


@driven
async def test_a_colleagues_link_in_a_new_visit_costs_no_file_its_settings_and_starting_afresh_ends_it():
    colleague = await Driver("example=training").settled()
    link = to_link(from_json(await colleague.downloaded(save_analysis, False)))
    app = await set_up()
    analysis = app.store.analysis
    app.browser.write(f"analysis={link}", as_new_entry=True, is_own=False)
    app = await app.reloaded()
    await app.open("other.csv", study_csv(seed=2))
    await app.do(start_afresh)
    app = await app.reloaded()
    assert app.store.awaited is None and not (app.store.remembered and app.store.remembered[1].roles.outcome)
    await app.open("study.csv", study_csv())
    assert app.store.analysis == analysis
