"""The estimators, `estimate`, the command, a saved analysis and an exported script answer a question alike."""

import contextlib
import io
import json
import runpy
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import orthofit
from orthofit.analysis import Analysis, Preparation, Reference, Roles, describe, from_json, run, table_from, to_json
from orthofit.analysis.running import stamped
from orthofit.analysis.saving import from_link, to_link
from orthofit.cli import main
from orthofit.models import MODELS
from orthofit.models.requirements import INSTRUMENTS
from orthofit.result import fit_of
from orthofit.spec.specification import DEFAULT, all_options
from synthetic import encouraged

VALUES = {
    "estimand": ["ate", "att", "overlap", "trimmed"],
    "clip": [0.01, 0.1],
    "learner": ["lasso", "ridge", "ols", "post_lasso", "ridge_cv"],
    "treatment_learner": ["ridge", "lasso"],
    "n_folds": [2, 3, 5],
    "n_repeats": [1, 3],
    "seed": [0, 42, 2**60],
    "split": ["auto", "permutation", "splitmix64"],
    "level": [0.8, 0.95, 0.99999],
    "vcov": ["jackknife", "hc0", "hc1", "cluster", "newey_west"],
    "lags": [0, 4],
}
REQUIRED = {"model": st.sampled_from(["plr", "irm", "pliv", "late", "eplm"]), "learner": st.just("lasso")}
OPTIONS = st.tuples(
    st.fixed_dictionaries(REQUIRED),
    st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in VALUES.items()}),
).map(lambda parts: parts[0] | parts[1])
DATA = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 1000),
        "coding": st.sampled_from([(0, 1), (0, 10), (2, 3), ("no", "yes")]),
        "rare": st.booleans(),
        "cluster": st.sampled_from([None, None, 12, 60]),
        "weights": st.booleans(),
    }
)


def frame_of(seed=0, coding=(0, 1), rare=False, cluster=None, weights=False):
    y, d, x, z = encouraged(seed, n=240)
    rng = np.random.default_rng(seed)
    columns = {"y": (y > np.quantile(y, 0.95)) * 1 if rare else y, "d": np.where(d, *coding[::-1]), "z": z}
    columns |= {"a": x[:, 0], "b": x[:, 1], "kind": rng.choice(["p", "q", "r"], 240)}
    columns |= {"g": rng.integers(cluster, size=240)} if cluster else {}
    return pd.DataFrame(columns | ({"w": rng.uniform(0.5, 2, 240)} if weights else {}))


def answer(make):
    """The numbers and findings, or the refusal."""
    try:
        result = make()
    except orthofit.OrthofitError as refusal:
        return type(refusal)
    numbers = np.ravel([result.theta, result.se, result.ci_lower, result.ci_upper, result.p_value]).tolist()
    return pytest.approx(numbers, rel=1e-8, nan_ok=True), [str(finding) for finding in result.findings]


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
        return main(list(map(str, words))), out.getvalue()


def in_the_library(frame, roles, options):
    keywords = {{"seed": "random_state"}.get(name, name): value for name, value in options.items() if name != "level"}
    rows = {"Z": frame.z if roles.instruments else None, "clusters": frame.get("g"), "weights": frame.get("w")}
    estimator = orthofit.DoubleML(**keywords, alpha=1 - options.get("level", 0.95))
    return estimator.fit(frame.y, frame.d, frame[list(roles.controls)], **rows)


@settings(max_examples=60, derandomize=True, deadline=None, phases=[Phase.generate])
@given(DATA, OPTIONS, st.integers(0, 7))
def test_every_entry_point_gives_the_same_numbers_and_findings(data, options, idle):
    if idle:  # Now and then an option that has no effect stays in, for every entry point to refuse.
        spec = DEFAULT.changed(lenient=True, **options)
        options = {name: value for name, value in options.items() if spec.applies(name)}
    frame, instruments = frame_of(**data), ("z",) * (INSTRUMENTS in MODELS[options["model"]].requires.roles)
    roles = Roles("y", ("d",), ("a", "b", "kind"), instruments, *(name if name in frame else None for name in "gw"))
    expected = answer(lambda: in_the_library(frame, roles, options))
    keywords = {all_options()[name].word: value for name, value in options.items()}
    keywords |= {"instrument": roles.instruments, "cluster": roles.cluster, "weights": roles.weights}
    in_one_call = answer(lambda: orthofit.estimate(frame, "y", "d", roles.controls, **keywords))
    assert expected == (in_one_call if isinstance(in_one_call, type) else (in_one_call[0].expected, in_one_call[1]))
    with tempfile.TemporaryDirectory() as folder:
        rows, saved, script = (Path(folder, name) for name in ("rows.csv", "saved.json", "replay.py"))
        frame.to_csv(rows, index=False)
        flags = [word for name, value in options.items() for word in (all_options()[name].flag_text, value)]
        flags += [
            word
            for role, names in roles.by_role().items()
            if names
            for word in (f"--{role}" + "s" * (role == "control"), *names)
        ]
        status, printed = command("fit", rows, *flags, "--format", "json", "--save", saved, "--script", script)
        if isinstance(expected, type):
            assert status == 2
            assert answer(lambda: run(Analysis(roles, **options), table_from(frame))) == expected
            return
        (row,), findings = json.loads(printed)["estimates"], json.loads(printed)["findings"]
        figures = [row[key] for key in ("estimate", "se", "ci_lower", "ci_upper", "p_value")]
        assert [got for got in figures if got is not None] == pytest.approx(
            [want for want in expected[0].expected if np.isfinite(want)], rel=1e-8
        )
        assert [f"{each['message']} {each['remedy']}".strip() for each in findings] == expected[1]
        with patch.object(sys, "argv", ["replay.py", str(rows)]), contextlib.redirect_stdout(io.StringIO()) as out:
            scripted = runpy.run_path(str(script))["result"]
        assert command("run", saved, rows) == (0, out.getvalue())
        replayed = run(from_json(saved.read_bytes()), table_from(frame))
    for result in (scripted, replayed):
        numbers, messages = answer(lambda result=result: result)
        assert (numbers.expected, messages, result.replay.reproduced) == (*expected, True)


@pytest.mark.parametrize("model", MODELS)
def test_spelling_out_the_defaults_changes_nothing(model):
    roles = Roles("y", ("d",))
    spelled = {name: option.default for name, option in all_options().items()} | {"model": model}
    # Only naming the design of separate rows says more: that the table is not to overrule it.
    assert Analysis(roles, **spelled).changed(stated=("model",)) == Analysis(roles, model=model)


@pytest.mark.parametrize("spelled", [{"treatment_learner": "auto"}, {"vcov": "jackknife"}, {"split": "AUTO"}])
def test_spelling_out_what_a_default_means_changes_nothing(spelled):
    frame = frame_of().head(120)
    plain, told = (orthofit.dml_plr(frame.y, frame.d, frame.a, 2, n_repeats=1, **each) for each in ({}, spelled))
    assert (told.theta, told.se) == (plain.theta, plain.se)


def test_lags_an_estimand_and_an_instrument_select_what_they_belong_to():
    roles = Roles("y", ("d",))
    assert (Analysis(roles, lags=10).vcov, Analysis(roles, estimand="att").model) == ("newey_west", "irm")
    assert Analysis(Roles("y", ("d",), instruments=("z",))).model == "pliv"
    assert Analysis(roles, lags=10).changed(vcov=None) == Analysis(roles)
    with pytest.raises(orthofit.SettingError, match=r"'estimand'.*no effect"):
        Analysis(roles, model="plr", estimand="att")


def test_a_dose_with_two_values_keeps_its_units_unless_it_is_made_a_contrast():
    table, plain = table_from(frame_of(coding=(0, 10))), Analysis(Roles("y", ("d",), ("a",)), learner="ols")
    per_unit, whole = run(plain, table), run(plain, table_from(frame_of()))
    assert per_unit.theta == pytest.approx(whole.theta / 10)
    assert "A one-unit rise in d" in describe(per_unit)
    assert "10 vs 0" not in per_unit.summary()
    contrast = run(plain.changed(preparation=Preparation(references=(Reference("d", "0"),))), table)
    assert contrast.theta == pytest.approx(whole.theta)
    assert "d: 10 vs 0" in run(plain.changed(model="irm"), table).summary()
    released = {"orthofit_analysis": 1, "roles": {"outcome": "y", "treatments": ["d"], "controls": ["a"]}}
    assert run(from_json(json.dumps(released | {"learner": "ols"})), table).theta == pytest.approx(whole.theta)


def test_a_replay_says_when_it_does_not_reproduce():
    table, plain = table_from(frame_of()), Analysis(Roles("y", ("d",), ("a",)), learner="ols")
    saved = stamped(plain, table, fit_of(run(plain, table)))
    assert saved.record.version == orthofit.__version__
    tampered = run(from_json(to_json(saved).replace('"seed": 42', '"seed": 43')), table)
    assert (tampered.replay.reproduced, tampered.findings[0].code) == (False, "not_reproduced")
    assert run(saved.changed(seed=43), table).replay is None
    assert run(saved.changed(level=0.9), table).replay.reproduced
    assert from_link(to_link(saved)).record is None


def test_text_has_the_baselines_and_every_follow_up_asked_for():
    frame = frame_of()
    analysis = Analysis(Roles("y", ("d",), ("a", "b")), learner="ols", subgroups="kind", placebo=True, cf_y=0.1)
    text = describe(run(analysis, table_from(frame)))
    ols = orthofit.EPLM().fit(frame.y, frame.d, frame[["a", "b"]]).summary()["coef"]
    assert all(
        part in text for part in (f"OLS {ols:.2f}", "Unadjusted", "Subgroups.", "Placebo.", "Hidden confounding.")
    )
