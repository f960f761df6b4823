import ast
import base64
import json
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import released_format_2
from orthofit import OrthofitError
from orthofit.analysis import Analysis, Label, Roles, describe, from_json, read_path, run, table_from, to_json
from orthofit.analysis.running import stamped
from orthofit.analysis.saving import FORMAT, from_link, to_link
from orthofit.analysis.script import to_script
from released import RELEASED, format_1, with_rare_levels

HERE = Path(__file__).parent
QUICK = settings(max_examples=150, derandomize=True, deadline=None)
PLAIN = Analysis(Roles("y", ("d",), ("x",)))


def test_a_saved_analysis_and_its_link_reopen_whole(analysis, survey):
    saved = stamped(analysis, read_path(survey))
    assert from_json(to_json(saved)) == from_link(to_link(saved)) == saved
    assert from_json(to_json(saved).encode("utf-8-sig")) == saved


@pytest.mark.parametrize(
    ("version", "numbers"),
    [
        (1, (1.2796657782210081, 0.14795437619896462, 788)),
        (2, (1.3167114585446524, 0.14056947609966158, 787)),
        (3, (1.3167114585446524, 0.14056947609966158, 787)),
    ],
)
def test_each_format_still_opens_and_gives_its_numbers(version, numbers):
    saved = from_json((HERE / f"format_{version}.json").read_bytes())
    assert from_link((HERE / f"format_{version}.link").read_text().strip()) == replace(saved, record=None)
    result = run(saved, read_path(HERE.parent / "reference" / "binary.csv"))
    assert (result.theta, result.se, result.n_obs) == pytest.approx(numbers, rel=1e-8)
    assert not {"data_changed", "not_reproduced"} & {finding.code for finding in result.findings}


# Each estimate and standard error is what format 1's own release gave on these rows.
@pytest.mark.parametrize(("changes", "expected"), RELEASED[1:], ids=str)
def test_format_1_keeps_the_covariance_repeats_and_pooling_that_it_meant(changes, expected):
    result = run(from_json(json.dumps(format_1(**changes))), table_from(with_rare_levels()))
    assert (result.theta, result.se) == pytest.approx(expected, rel=1e-7)
    assert result.df == float("inf")


def test_format_1_with_the_default_learner_keeps_its_settings_and_comes_close_to_its_number():
    # That learner is not the release's, as the changelog says, so only the settings can be the same exactly.
    (changes, (theta, se)), table = RELEASED[0], table_from(with_rare_levels())
    saved = from_json(json.dumps(format_1(**changes)))
    assert (saved.learner, saved.vcov, saved.n_repeats, saved.preparation.pool_below) == ("auto", "hc0", 1, 5)
    result = run(saved, table)
    assert abs(result.theta - theta) < 0.2 * se
    assert (result.se, result.df) == (pytest.approx(se, rel=0.03), float("inf"))


@pytest.mark.parametrize("name", json.loads(released_format_2.SAVED.read_text()))
def test_format_2_means_what_it_meant_and_asks_nothing(name):
    saved = from_json(json.loads(released_format_2.SAVED.read_text())[name])
    result = run(saved, table_from(released_format_2.rows()))
    assert result.replay.reproduced, result.replay.message
    assert from_json(to_json(saved)) == saved


@pytest.mark.parametrize(
    ("name", "meant", "other"),
    [
        ("a rare treatment under hc1", "peers", "orthofit"),
        ("a rare treatment in a series", "peers", "orthofit"),
        ("a rare treatment in a clustered series", "orthofit", "peers"),
        ("cross-sections under hc0", "peers", "orthofit"),
    ],
)
def test_an_old_covariance_opens_with_the_conventions_that_it_stood_for(name, meant, other):
    saved, table = (
        from_json(json.loads(released_format_2.SAVED.read_text())[name]),
        table_from(released_format_2.rows()),
    )
    then = (*saved.record.estimates, *saved.record.standard_errors)
    now, otherwise = run(saved, table), run(saved.changed(conventions=other), table)
    assert saved.conventions == meant
    assert (now.theta, now.se) == pytest.approx(then, rel=1e-9)
    assert (otherwise.theta, otherwise.se) != pytest.approx(then, rel=1e-5)


def test_conventions_that_were_saved_are_never_overruled():
    saved = Analysis(Roles("y", ("d",)), estimand="att", vcov="hc1")
    assert from_json(to_json(saved)).conventions == saved.conventions == "orthofit"


def test_the_kept_file_of_this_format_has_every_option_that_is_saved_today():
    text = (HERE / f"format_{FORMAT}.json").read_text()
    assert json.loads(to_json(from_json(text))) == json.loads(text)


def test_a_changed_file_is_noticed_and_explained(analysis, survey, tmp_path):
    saved, changed = stamped(analysis, read_path(survey)), tmp_path / "changed.csv"
    changed.write_text(survey.read_text().replace("North", "South", 1))
    assert "Values have changed in 'region'" in run(saved, read_path(changed)).findings[0].message
    changed.write_text(survey.read_text().replace("age", "years", 1))
    with pytest.raises(OrthofitError, match="values of 'age' are now under 'years'"):
        run(saved, read_path(changed))


def edited(**changes):
    saved = json.loads(to_json(PLAIN))
    for name, value in changes.items():
        next((part for part in saved["spec"].values() if name in part), saved)[name] = value
    return json.dumps(saved)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (edited(orthofit_analysis=FORMAT + 1, novelty=1), "newer version"),
        (edited(orthofit_analysis="1"), "format number"),
        (edited(learner="os.system"), "'learner' must be one of"),
        (edited(n_repeats=10**9), "'repeats'.* must be"),
        (edited(n_folds=True), "n_folds.*not True"),
        (edited(level=float("nan")), "confidence level"),
        (edited(null=10**400), "null.* must be"),
        (edited(roles={"treatments": []}), "lacks 'outcome'"),
        (edited(read={"encoding": "rot13"}), "'encoding' must be"),
        (edited(surprise=1), "'surprise'"),
        ("[" * 100_000, "damaged"),
        (b"\xff\xfe\x00", "damaged"),
        (" " * 3_000_000, "under 2 MB"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_untrusted_files_get_a_clear_message(text, message):
    with pytest.raises(OrthofitError, match=message):
        from_json(text)


def test_bad_links_get_a_clear_message():
    bomb = base64.urlsafe_b64encode(zlib.compress(b" " * 50_000_000)).decode()
    for text in (to_link(PLAIN)[:-9], "%%é", "", bomb):
        with pytest.raises(OrthofitError, match="damaged or cut short"):
            from_link(text)


any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["column", "outcome", "rows"]), inner),
    max_leaves=4,
)


@QUICK
@given(st.sampled_from(sorted([*json.loads(to_json(PLAIN)), *PLAIN.spec.values])), any_json)
def test_any_edit_is_refused_or_round_trips(key, value):
    try:
        opened = from_json(edited(**{key: value}))
    except OrthofitError:
        return
    assert from_json(to_json(opened)) == opened


def test_the_script_prints_the_same_result(analysis, survey, tmp_path):
    script = tmp_path / "replay.py"
    script.write_text(to_script(analysis, survey.name), encoding="utf-8")
    printed = subprocess.check_output([sys.executable, "-X", "utf8", script], cwd=survey.parent, encoding="utf-8")
    assert printed.strip() == describe(run(analysis, read_path(survey)))


@QUICK
@given(st.text(), st.text())
def test_names_stay_literals_in_the_script(name, file_name):
    analysis = replace(PLAIN, roles=Roles(name, (name,)), labels=(Label(name, name),))
    statements = ast.parse(to_script(analysis, file_name)).body
    assert len(statements) == len(ast.parse(to_script(PLAIN, "")).body)
    names = {}
    exec(compile(ast.Module(statements[:4], []), "script", "exec"), names)
    assert names["analysis"] == analysis
