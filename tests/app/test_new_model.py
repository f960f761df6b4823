import pytest

import orthofit
from adding_a_model import group_averages, new_models_installed
from app_driver import Driver, driven, set_up
from orthofit.sections import all_sections
from orthofit_app.kept import runs_from_json, runs_to_json
from orthofit_app.state import comparing, sharing
from orthofit_app.state.differences import comparison
from orthofit_app.state.editing import offered_models
from orthofit_app.state.placement import OWN_WIDGETS, declarations, placed

PLACES = (
    *("read", "preparation", "design", "roles", "more roles", "more design"),
    *("model", "learner", "splitting", "inference", "tuning"),
    *(f"section {key}" for key in all_sections()),
)


@driven
async def test_a_model_in_one_new_file_is_offered_with_its_option_and_runs():
    with new_models_installed():
        app = await set_up()
        assert "huber" in offered_models(app.store, app.store.analysis)
        assert placed(app.store.analysis, "model") == []
        await app.set(model="huber")
        (option,) = placed(app.store.analysis, "model")
        assert app.form.param[option].label == "Cutoff"
        await app.set(**{option: "2.5"})
        await app.estimate()
        assert app.store.result.fitted.spec.value(option) == 2.5
        assert [effect.name for effect in app.store.result.answer.effects][1] == "ratio to least squares"


@driven
async def test_a_models_own_role_has_a_folded_field_that_brings_the_model_its_section_and_its_interval():
    with new_models_installed():
        frame, app = group_averages(), await Driver().settled()
        await app.open("groups.csv", frame.to_csv(index=False))
        await app.set(outcome="y", treatments=["d"], controls=["a", "b", "people"], learner="ols")
        store = app.store
        assert placed(store.analysis, "roles") == [] and "size" in placed(store.analysis, "more roles")
        assert app.form.param.size.label == "Group size" and "people" in app.form.param.size.objects
        assert "precise" not in offered_models(store, store.analysis)
        assert "size" not in placed(store.analysis.changed(design="panel"), "more roles")

        await app.set(size="people")
        assert offered_models(store, store.analysis) == ["precise"] == [app.form.model]
        assert store.analysis.roles.controls == ("a", "b")
        await app.estimate()
        expected = orthofit.estimate(frame, "y", "d", ["a", "b"], size="people", learner="ols")
        assert app.estimates.ci_lower == pytest.approx([expected.ci_lower])
        assert f"{expected.ci_lower:.3f} to {expected.ci_upper:.3f}" in store.result.answer.effects[0].sentence
        await app.tab("Diagnostics")
        assert "The most precise row counts" in store.result.parts["precision"].reading
        report = await app.downloaded(sharing.download_report, "html", False)
        assert "The most precise row counts" in report and "Chebyshev" in report
        assert '"size": "people"' in await app.downloaded(sharing.save_analysis, True)
        await app.do(comparing.keep_run)
        stored, _ = runs_from_json(runs_to_json(store.runs))
        kept = {row[0]: row[1] for row in comparison(stored).tables[0].rows}
        assert kept["Chebyshev interval"].value == pytest.approx((expected.ci_lower, expected.ci_upper))

        await app.set(size="")
        assert (app.form.model, store.analysis.roles.controls) == ("plr", ("a", "b", "people"))
        await app.undo()
        await app.set(design="panel")
        assert (app.form.model, app.form.size) == ("plr", "")


@driven
async def test_every_option_has_a_place_while_it_applies(monkeypatch):
    app = await set_up()
    assert "penalty" not in placed(app.store.analysis, "tuning")
    monkeypatch.setattr("orthofit_app.state.placement.applies", lambda *_: True)
    shown = {name for place in PLACES for name in placed(app.store.analysis, place)}
    assert shown | set(OWN_WIDGETS) == set(declarations()) <= set(app.form.param)
