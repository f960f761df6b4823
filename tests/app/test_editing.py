import pytest

from app_driver import Driver, driven, set_up, study_csv
from orthofit.analysis import Derived, RowFilter
from orthofit_app.state.editing import offered_models, start_afresh, tick_listed, use_earlier_settings
from orthofit_app.state.in_force import settings_in_force
from orthofit_app.state.opening import change_settings
from orthofit_app.state.placement import placed
from orthofit_app.state.preparing import DerivedForm, FilterForm, MergeForm, set_reference, set_type
from orthofit_app.state.sharing import download_report


@driven
async def test_controls_are_picked_by_search_and_range_and_kept_in_the_files_order():
    names = ["y", *(f"v{at}" for at in range(400))]
    app = await Driver().settled()
    await app.open("wide.csv", "\n".join([",".join(names), *(",".join([str(row)] * 401) for row in range(5))]))
    await app.set(outcome="y")
    assert app.store.analysis.roles.controls == ()
    await app.do(tick_listed, "", True)
    assert app.store.analysis.roles.controls == tuple(names[1:])
    await app.do(tick_listed, "V399 .. v2", False)
    await app.set(controls=["v9", *app.form.controls])
    assert app.form.controls == list(app.store.analysis.roles.controls) == ["v0", "v1", "v9"]


@driven
async def test_only_questions_that_fit_the_columns_are_offered():
    def models():
        known = ("plr", "irm", "pliv", "late")
        return app.form.model, [key for key in offered_models(app.store, app.store.analysis) if key in known]

    app = await set_up()
    await app.set(model="irm")
    assert models() == ("irm", ["plr", "irm"])
    await app.set(instruments=["z"])
    assert models() == ("pliv", ["pliv", "late"])
    await app.set(treatments=["x1"])
    assert models() == ("pliv", ["pliv"])
    await app.set(instruments=[])
    assert models() == ("plr", ["plr"])
    assert app.store.analysis.roles.controls == ("x2", "x3")


@driven
async def test_the_kind_of_data_decides_the_roles_and_the_models():
    app = await set_up()
    assert placed(app.store.analysis, "roles") == []
    await app.set(design="policy", unit="group", time="z")
    assert placed(app.store.analysis, "roles") == ["unit", "time"]
    assert "plr" not in offered_models(app.store, app.store.analysis)
    await app.set(design="rows")
    assert (app.form.model, app.store.analysis.roles.unit) == ("plr", None)


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("n_folds", "1", "3"),
        ("seed", "", "1"),
        ("seed", "1.5", "1"),
        ("level", "100", "0.9"),
        ("penalty", "0,5", "0.5, 1"),
        ("pool_below", "few", "3"),
    ],
)
@driven
async def test_a_mistyped_option_stops_the_run_instead_of_being_ignored(name, wrong, right):
    app = await set_up()
    await app.set(learner="ridge", **{name: wrong})
    await app.estimate()
    assert (app.state, app.store.result, getattr(app.form, name)) == ("error", None, wrong)
    await app.set(**{name: right})
    assert app.state == "ready"
    await app.estimate()
    assert app.state == "done"


@driven
async def test_the_other_reference_level_reverses_the_sign():
    app, thetas = await set_up(), []
    for level in ("0", "1"):
        await app.do(set_reference, "d", level)
        await app.estimate()
        thetas.append(app.estimates.theta[0])
    assert thetas[0] == pytest.approx(-thetas[1], rel=0.1)


@driven
async def test_steps_are_added_checked_and_removed():
    app = await set_up()
    await app.submit(FilterForm, column="group", value="north; west")
    await app.submit(DerivedForm, column="x1", operation="threshold", amount="0.5")
    await app.set(controls=["x1", "x2", "x3", "group"])
    steps, checked = app.store.analysis.preparation, await app.checked()
    assert steps.filters == (RowFilter("group", "is", ("north", "west")),)
    assert steps.derived == (Derived("threshold_x1", "x1", "threshold", 0.5),)
    assert (checked.rows, checked.width) == (300 - study_csv().count("south"), 4)
    assert app.store.columns["threshold_x1"].two_values == ("0", "1")
    await app.do(change_settings, settings_in_force(app.store.analysis)[0].removed)
    checked = await app.checked()
    assert (checked.rows, checked.width) == (300, 5)


@pytest.mark.parametrize(
    ("form", "entries", "words"),
    [
        (FilterForm, {"column": "group", "value": "nroth"}, "one of its levels"),
        (FilterForm, {"column": "x1", "test": ">", "value": "99"}, "No rows are left"),
        (FilterForm, {"value": "1"}, "Choose a column"),
        (DerivedForm, {"column": "x1", "operation": "scale", "amount": "ten"}, "needs a number"),
    ],
)
@driven
async def test_a_step_that_cannot_be_taken_is_refused_beside_its_form(form, entries, words):
    app = await Driver().settled()
    await app.open("study.csv", study_csv())
    assert words in (await app.submit(form, **entries)).error
    assert settings_in_force(app.store.analysis) == []


@driven
async def test_every_setting_in_force_can_be_removed():
    app = await set_up()
    plain = app.store.analysis
    await app.submit(DerivedForm, column="x1", operation="threshold", amount="0")
    await app.submit(FilterForm, column="x2", test="<", value="2")
    await app.submit(MergeForm, column="group", ticked=["north", "west"])
    await app.checked()
    await app.do(set_reference, "threshold_x1", "1")
    await app.do(set_type, "z", "category")
    await app.set(last_row="250", missing_marks="-9; -8", missing="impute", subgroups="z", cf_y="0.1", placebo=True)
    assert len(settings_in_force(app.store.analysis)) == 11
    while settings := settings_in_force(app.store.analysis):
        await app.do(change_settings, settings[0].removed)
    assert (app.store.analysis, app.store.data.n_rows, (await app.checked()).refusal) == (plain, 300, None)


@driven
async def test_a_type_override_rereads_the_file_and_keeps_the_roles():
    app = await set_up()
    await app.estimate()
    await app.do(set_type, "z", "category")
    assert (app.store.columns["z"].kind, app.store.analysis.roles.outcome, app.store.stale) == ("category", "y", True)


@driven
async def test_a_reset_takes_the_reading_options_too_and_can_be_taken_back():
    app = await set_up()
    await app.set(last_row="101")
    analysis = app.store.analysis
    await app.do(start_afresh)
    assert (app.store.complete, app.form.learner, app.store.data.n_rows) == (False, "auto", 300)
    await app.do(use_earlier_settings)
    assert (app.store.analysis, app.store.data.n_rows) == (analysis, 100)


@driven
async def test_passing_over_the_controls_in_a_menu_leaves_them_ticked():
    app = await set_up()
    analysis = app.store.analysis
    for name in ("x1", "x2", "x3", "y"):
        await app.set(outcome=name)
        assert set(app.form.controls) == {"x1", "x2", "x3"} - {name}
    assert app.store.analysis == analysis


@driven
async def test_follow_ups_let_go_of_a_column_that_becomes_the_outcome():
    app = await set_up()
    await app.set(subgroups="x1", curve="x1", modifiers=["x1", "x2"], outcome="x1")
    how = app.store.analysis
    assert (how.subgroups, how.curve, how.modifiers) == (None, None, ("x2",))


@driven
async def test_levels_are_merged_and_two_columns_combined_from_the_forms():
    app = await set_up()
    await app.submit(MergeForm, column="group", ticked=["north", "south"])
    await app.submit(DerivedForm, column="y", operation="difference", other="x1")
    await app.checked()
    await app.set(outcome="difference_y_x1", treatments=["group"])
    await app.estimate()
    table = app.store.result.parts["estimate"].tables[0]
    assert (table.rows[0][0], table.caption.split(": ")[1]) == ("group: west vs north or south", "difference_y_x1")


@driven
async def test_a_new_header_row_forgets_the_types_of_columns_that_are_gone():
    app = await Driver().settled()
    await app.open("titled.csv", "Survey,Wave 2,May\n" + "y,d,age\n" + "1.5,0,30\n2.5,1,41\n" * 20)
    await app.do(set_type, "Wave 2", "category")
    await app.set(header_row="2")
    assert (app.state, list(app.store.columns)) == ("ready", ["y", "d", "age"])


@driven
async def test_a_report_does_not_name_rare_levels_that_were_merged():
    app = await set_up(study_csv().replace("north", "Fabry", 3).replace("south", "Pompe", 3))
    await app.submit(MergeForm, column="group", ticked=["Fabry", "Pompe"])
    await app.set(controls=["x1", "group"])
    await app.estimate()
    report = await app.downloaded(download_report, "html", False)
    assert "Merged levels 1" in report
    assert [name for name in ("Fabry", "Pompe") if name in report] == []
