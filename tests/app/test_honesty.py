"""Refusals that the page can act on, provisional results, and parts that must not go stale."""

import json

from app_driver import driven, fitted, set_up, study_csv, study_frame
from orthofit.cli import main
from orthofit_app.state.editing import apply_fix
from orthofit_app.state.in_force import settings_in_force
from orthofit_app.state.opening import change_settings
from orthofit_app.state.sharing import save_analysis


def edited(**columns):
    return study_frame().assign(**columns).to_csv(index=False)


WILD = edited(x1=lambda frame: frame.x1.mask(frame.index == 4, 5000))


@driven
async def test_a_wild_row_can_be_left_out_and_put_back():
    app = await set_up(WILD)
    await app.estimate()
    assert "rests on row 6," in app.store.refusal.message
    await app.do(apply_fix, app.store.refusal.fixes[0])
    await app.estimate()
    assert "Dropped 1 of 300 rows. Left out by choice" in app.store.result.answer.ledger
    assert json.loads(await app.downloaded(save_analysis, False))["preparation"]["left_out"] == [{"row": 6}]
    await app.do(change_settings, settings_in_force(app.store.analysis)[0].removed)
    assert not app.store.analysis.preparation.left_out


@driven
async def test_a_row_left_out_of_one_file_is_not_left_out_of_its_corrected_copy():
    app = await set_up(WILD)
    await app.estimate()
    await app.do(apply_fix, app.store.refusal.fixes[0])
    await app.open("study.csv", study_csv())
    assert app.store.complete
    assert not app.store.analysis.preparation.left_out


def test_the_command_names_the_flag_that_leaves_the_row_out(tmp_path, capsys):
    (path := tmp_path / "wild.csv").write_text(WILD)
    words = ["fit", str(path), "--outcome", "y", "--treatment", "d", "--controls", "x1", "--learner", "ols"]
    assert main(words) == 2
    assert capsys.readouterr().err.endswith("Leave out row 6: --leave-out 6\n")
    assert main([*words, "--leave-out", "6", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["n_obs"] == 299
    assert main([*words, "--leave-out", "999"]) == 2


@driven
async def test_the_cluster_column_can_be_a_control_too():
    app = await set_up(edited(site=lambda frame: frame.index % 30))
    await app.set(controls=["x1", "site"])
    await app.set(cluster="site")
    await app.estimate()
    assert "Fixed effects of site" in app.store.result.answer.methods_paragraph


@driven
async def test_the_first_split_is_shown_while_the_rest_are_fitted():
    app, shown = await set_up(), []
    call = app.client.call
    app.client.call = lambda *arguments, **keywords: call(*arguments, **keywords | {"on_partial": shown.append})
    await app.set(n_repeats="3")
    await app.estimate()
    assert ["from 1 split," in each.reading for each in shown] == [True, False]
    assert all("is estimated to raise y" in each.reading for each in shown)


@driven
async def test_the_headline_and_the_card_give_the_same_robustness_value():
    app = await fitted()
    await app.tab("Sensitivity")
    before = app.store.result.answer.robustness
    for name, text in (("rho", "0.3"), ("null", "100"), ("null", "0"), ("rho", "1")):
        await app.set(**{name: text})
        assert app.store.result.answer.robustness == app.store.result.parts["sensitivity"].reading
    assert app.store.result.answer.robustness == before
