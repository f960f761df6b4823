from adding_a_model import huber_installed
from app_driver import driven, set_up
from orthofit.sections import all_sections
from orthofit_app.state.editing import offered_models
from orthofit_app.state.placement import OWN_WIDGETS, declarations, placed

PLACES = (
    *("read", "preparation", "design", "roles", "more roles", "model", "learner", "splitting", "inference", "tuning"),
    *(f"section {key}" for key in all_sections()),
)


@driven
async def test_a_model_in_one_new_file_is_offered_with_its_option_and_runs():
    with huber_installed():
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
async def test_every_option_has_a_place_while_it_applies(monkeypatch):
    app = await set_up()
    assert "penalty" not in placed(app.store.analysis, "tuning")
    monkeypatch.setattr("orthofit_app.state.placement.applies", lambda *_: True)
    shown = {name for place in PLACES for name in placed(app.store.analysis, place)}
    assert shown | set(OWN_WIDGETS) == set(declarations()) <= set(app.form.param)
