"""What the user states wins over what the table shows, and a saved analysis holds every answer."""

import json
import subprocess
import sys

import pandas as pd
import pytest

import orthofit
import planted
import released
from commanding import answer, command
from planted import AS_PANEL, AS_POLICY, adopted, codes, fitted, numbers, same_numbers

TABLES = {
    "policy": (lambda: planted.policy()[0], ""),
    "panel": (planted.panel, "--controls x firm"),
    "series": (lambda: planted.series("trend"), ""),
    "groups": (lambda: planted.schools("treatment"), "--controls x"),
    "correlated groups": (lambda: planted.schools("leaning"), "--controls x"),
    "copies": (planted.with_copies, "--controls x"),
    "a mediator": (planted.with_mediator, "--controls x attended"),
}


@pytest.mark.parametrize(
    ("name", "flags", "design", "warning"),
    [
        ("policy", "--design rows", "rows", "staggered_adoption"),
        ("policy", "--design panel", "panel", "staggered_adoption"),
        ("policy", "--unit state --time year --model plr", "panel", "staggered_adoption"),
        ("policy", "--unit state --time year --as-stated", "panel", "staggered_adoption"),
        ("panel", "--design rows", "rows", "looks_like_panel"),
        ("panel", "--as-stated", "rows", "looks_like_panel"),
        ("series", "--design rows", "rows", "looks_like_series"),
        ("groups", "--design rows", "rows", "treated_in_groups"),
        ("correlated groups", "--as-stated", "rows", "undeclared_clusters"),
    ],
)
def test_what_is_stated_stays_with_a_warning(name, flags, design, warning, tmp_path):
    make, controls = TABLES[name]
    found = fitted(make(), tmp_path, f"{controls} {flags}")
    assert found["design"] == design
    assert warning in codes(found)
    assert design == "panel" or not found["clusters"]


def test_stated_clusters_are_not_replaced_by_larger_ones(tmp_path):
    found = fitted(planted.within_states(), tmp_path, "--cluster county")
    assert (found["design"], found["clusters"]) == ("policy", "county")
    assert "treated_in_groups" in codes(found)


@pytest.mark.parametrize(("name", "flags"), [("policy", AS_POLICY), ("panel", AS_PANEL), ("series", "--time month")])
def test_nothing_is_noted_when_the_design_was_stated_in_full(name, flags, tmp_path):
    assert not adopted(fitted(TABLES[name][0](), tmp_path, flags))


@pytest.mark.parametrize("name", TABLES)
def test_a_saved_analysis_replays_without_a_question(name, tmp_path):
    make, flags = TABLES[name]
    found = fitted(make(), tmp_path, f"{flags} --save {tmp_path / 'saved.json'}")
    found = answer(found) if "refusal" in found else found
    again = command(["run", tmp_path / "saved.json", tmp_path / "table.csv", "--format", "json"])
    assert same_numbers(again, found)
    assert (again["design"], again["clusters"]) == (found["design"], found["clusters"])


def test_an_exported_script_gives_the_adopted_designs_estimate(tmp_path):
    found = fitted(planted.within_states(), tmp_path, f"--script {tmp_path / 'script.py'}")
    printed = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert all(f"{number:.3f}" in printed.stdout for number in numbers(found))


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("version", [1, 2])
def test_earlier_formats_count_as_having_stated_their_design(name, version, tmp_path):
    make, flags = TABLES[name]
    controls = flags.split()[1:] or ["x"]
    frame = make()
    frame = frame if "x" in frame else frame.assign(x=planted.separate_rows(9, len(frame)).x)
    stated = fitted(frame, tmp_path, f"--controls {' '.join(controls)} --as-stated --repeats 1")
    saved = released.format_1(learner="ols", orthofit_analysis=version)
    saved["roles"]["controls"] = controls
    (tmp_path / "old.json").write_text(json.dumps(saved))
    found = command(["run", tmp_path / "old.json", tmp_path / "table.csv", "--format", "json"])
    assert (found["design"], found["clusters"], found["n_obs"]) == ("rows", None, len(frame))
    assert numbers(found)[0] == pytest.approx(numbers(stated)[0])


def test_the_library_reads_a_frame_as_the_command_reads_its_file(tmp_path):
    frame = planted.within_states()
    result = orthofit.estimate(frame, "y", "d")
    assert [result.theta, result.se] == pytest.approx(numbers(fitted(frame, tmp_path)))


def test_an_unnamed_index_of_dates_makes_a_series(tmp_path):
    frame = planted.series("trend")
    indexed = frame[["y", "d"]].set_index(pd.to_datetime(frame.month.to_numpy()))
    result = orthofit.estimate(indexed, "y", "d", learner="ols")
    assert [result.theta, result.se] == pytest.approx(numbers(fitted(frame, tmp_path)))


def test_the_librarys_question_can_be_answered_with_a_keyword():
    frame = planted.with_mediator()
    with pytest.raises(orthofit.OrthofitError, match="Could 'd' have changed 'attended'"):
        orthofit.estimate(frame, "y", "d", ["x", "attended"], learner="ols")
    result = orthofit.estimate(frame, "y", "d", ["x", "attended"], learner="ols", unaffected=["attended"])
    assert abs(result.theta - 1) < 3 * result.se


@pytest.mark.parametrize(
    ("name", "flags"), [("policy", AS_POLICY), ("panel", AS_PANEL), ("groups", "--cluster school")]
)
@pytest.mark.parametrize("more", ["--outcome other", "--weights w", "--subgroups kind", "--filter w > 1.2"])
def test_an_adopted_design_works_with_the_other_features(name, flags, more, tmp_path):
    frame = TABLES[name][0]()
    own = frame.groupby(frame.columns[0]).ngroup()
    frame = frame.assign(other=frame.y + frame.x, w=1 + own % 7 / 6, kind=(own % 3 == 0).map({True: "a", False: "b"}))
    found = fitted(frame, tmp_path, more)
    assert adopted(found)
    assert same_numbers(found, fitted(frame, tmp_path, f"{more} {flags}"))


def test_the_report_says_what_was_adopted(tmp_path):
    fitted(planted.policy()[0], tmp_path, f"--report {tmp_path / 'report.html'}")
    assert "began in 30 of them between 2004 and 2008" in (tmp_path / "report.html").read_text(encoding="utf-8")
