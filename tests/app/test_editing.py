import pytest

from app_driver import Driver, driven, set_up, study_csv
from orthofit.analysis import Derived, RowFilter
from orthofit_app.state.questions import offered


@driven
async def test_controls_are_picked_by_search_range_and_shift_click():
    names = ["y", *(f"v{at}" for at in range(400))]
    app = await Driver().settled()
    await app.open("wide.csv", "\n".join([",".join(names), *(",".join([str(row)] * 401) for row in range(5))]))
    await app.act("role", "outcome", "y")
    assert app.store.analysis.roles.controls == ()
    await app.act("controls", "all")
    assert app.store.analysis.roles.controls == tuple(names[1:])
    await app.act("entry", "control-search", "V399 .. v10")
    await app.act("controls", "none")
    await app.act("entry", "control-search", "")
    await app.act("control", "v2", False)
    await app.act("control", "v8", False, shift=True)
    assert app.store.analysis.roles.controls == ("v0", "v1", "v9")


@driven
async def test_only_questions_that_fit_the_columns_are_offered():
    def models():
        return app.store.analysis.model, offered(app.store.analysis, app.store.columns)

    app = await set_up()
    await app.act("option", "model", "irm")
    assert models() == ("irm", ("plr", "irm", "eplm"))
    await app.act("role", "instruments:0", "z")
    assert models() == ("pliv", ("pliv", "late"))
    await app.act("role", "treatments:0", "x1")
    assert models() == ("pliv", ("pliv",))
    await app.act("role", "instruments:0", "")
    assert models() == ("plr", ("plr", "eplm"))
    assert app.store.analysis.roles.controls == ("x2", "x3")


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("n_folds", "1", "3"),
        ("seed", "", "1"),
        ("seed", "1.5", "1"),
        ("level", "100", "0.9"),
        ("penalty", "0,5", "0.5, 1"),
    ],
)
@driven
async def test_a_mistyped_option_stops_the_run_instead_of_being_ignored(name, wrong, right):
    app = await set_up()
    await app.act("option", "learner", "ridge")
    await app.act("option", name, wrong)
    await app.act("estimate")
    assert (app.page.state, app.store.result) == ("error", None)
    await app.act("option", name, right)
    assert app.page.state == "ready"
    await app.act("estimate")
    assert app.page.state == "done"


@driven
async def test_the_other_reference_level_reverses_the_sign():
    app, thetas = await set_up(), []
    for level in ("0", "1"):
        await app.act("reference", "d", level)
        await app.act("estimate")
        thetas.append(app.store.result.answer.run.estimates.theta[0])
    assert thetas[0] == pytest.approx(-thetas[1], rel=0.1)


@driven
async def test_steps_are_added_checked_and_removed():
    app = await set_up()
    entries = {"filter-column": "group", "filter-value": "north; west", "derived-column": "x1"}
    for key, text in (entries | {"derived-operation": "threshold", "derived-value": "0.5"}).items():
        await app.act("entry", key, text)
    await app.act("add-filter")
    await app.act("add-derived")
    await app.act("control", "group", True)
    steps, checked = app.store.analysis.preparation, await app.checked()
    assert steps.filters == (RowFilter("group", "is", ("north", "west")),)
    assert steps.derived == (Derived("threshold_x1", "x1", "threshold", 0.5),)
    assert (checked.rows, checked.width) == (300 - study_csv().count("south"), 4)
    assert app.store.columns["threshold_x1"].two_values == ("0", "1")
    await app.act("remove-step", f"filters:{steps.filters[0].describe()}")
    checked = await app.checked()
    assert (checked.rows, checked.width) == (300, 5)


@driven
async def test_a_type_override_rereads_the_file_and_keeps_the_roles():
    app = await set_up()
    await app.act("estimate")
    await app.act("type", "z", "category")
    assert (app.store.columns["z"].kind, app.store.analysis.roles.outcome, app.store.stale) == ("category", "y", True)


@driven
async def test_a_reset_can_be_undone():
    app = await set_up()
    analysis = app.store.analysis
    await app.act("start-afresh")
    assert (app.store.complete, app.store.analysis.learner) == (False, "auto")
    await app.act("bring-back")
    assert app.store.analysis == analysis


@driven
async def test_passing_over_the_controls_in_a_menu_leaves_them_ticked():
    app = await set_up()
    analysis = app.store.analysis
    for name in ("x1", "x2", "x3", "y"):
        await app.act("role", "outcome", name)
        assert set(app.store.analysis.roles.controls) == {"x1", "x2", "x3"} - {name}
    assert app.store.analysis == analysis


@driven
async def test_follow_ups_let_go_of_a_column_that_becomes_the_outcome():
    app = await set_up()
    for name, entry in (("subgroups", "x1"), ("curve", "x1"), ("modifiers:0", "x1"), ("modifiers:1", "x2")):
        await app.act("option", name, entry)
    await app.act("role", "outcome", "x1")
    how = app.store.analysis
    assert (how.subgroups, how.curve, how.modifiers) == (None, None, ("x2",))


@driven
async def test_levels_are_merged_and_two_columns_combined_from_the_forms():
    app = await set_up()
    entries = {"merged-column": "group", "merged-level:north": True, "merged-level:south": True}
    entries |= {"derived-column": "y", "derived-operation": "difference", "derived-other": "x1"}
    for key, value in entries.items():
        await app.act("entry", key, value)
    await app.act("add-merged")
    await app.act("add-derived")
    await app.act("role", "outcome", "difference_y_x1")
    await app.act("role", "treatments:0", "group")
    await app.act("estimate")
    table = app.store.result.parts["estimate"].tables[0]
    assert (table.rows[0][0], table.caption.split(": ")[1]) == ("group: west vs north or south", "difference_y_x1")


@driven
async def test_a_new_header_row_forgets_the_types_of_columns_that_are_gone():
    app = await Driver().settled()
    await app.open("titled.csv", "Survey,Wave 2,May\n" + "y,d,age\n" + "1.5,0,30\n2.5,1,41\n" * 20)
    await app.act("type", "Wave 2", "category")
    await app.act("read", "header_row", "2")
    assert (app.page.state, list(app.store.columns)) == ("ready", ["y", "d", "age"])


@driven
async def test_a_report_does_not_name_rare_levels_that_were_merged():
    app = await set_up(study_csv().replace("north", "Fabry", 3).replace("south", "Pompe", 3))
    for key, value in {"merged-column": "group", "merged-level:Fabry": True, "merged-level:Pompe": True}.items():
        await app.act("entry", key, value)
    await app.act("add-merged")
    await app.act("control", "group", True)
    await app.act("estimate")
    result = app.store.result
    report = await app.client.call("report", result.ticket, result.fitted, "html", False)
    assert "Merged levels 1" in report
    assert [name for name in ("Fabry", "Pompe") if name in report] == []
