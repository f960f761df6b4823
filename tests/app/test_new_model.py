from adding_a_model import huber_installed
from app_driver import driven, set_up
from orthofit_app.views import question
from orthofit_app.views.html import join


@driven
async def test_a_model_in_one_new_file_is_offered_with_its_option_and_runs():
    with huber_installed():
        app = await set_up()
        assert "outliers reined in" in join(question.aim(app.store))
        await app.act("option", "model", "huber")
        assert "Cutoff" in join(question.aim(app.store))
        await app.act("estimate")
        assert [effect.name for effect in app.store.result.answer.effects][1] == "ratio to least squares"
