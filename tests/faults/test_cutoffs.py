"""Nobody is advised to remove a running variable, while a mere copy of the treatment should still go."""

import numpy as np
import pandas as pd
import pytest

import orthofit
from commanding import endings, fit_frame, near
from orthofit.data.cutoffs import find_cutoff

ROLES = "--outcome y --treatment d --learner ols"
N = 2000


def drawn(rng, chance):
    return (rng.random(len(chance)) < chance) * 1.0


JUMPS = {
    "sharp": lambda rng, x: (x > 0.5) * 1.0,
    "sharp, below": lambda rng, x: (x <= 0.5) * 1.0,
    "a few exceptions": lambda rng, x: drawn(rng, 0.02 + 0.96 * (x > 0.5)),
    "fuzzy": lambda rng, x: drawn(rng, 0.2 + 0.05 * x + 0.6 * (x > 0.5)),
    "an amount": lambda rng, x: x + 3 * (x > 0.5),
}

SMOOTH = {
    "unrelated": lambda rng, x: (x, drawn(rng, np.full(N, 0.4))),
    "a propensity": lambda rng, x: (x, drawn(rng, 1 / (1 + np.exp(-2 * x)))),
    "a copy": lambda rng, x: (x, 3 * x),
    "a logarithm": lambda rng, x: (np.exp(2 * x), x),
    "an exponential": lambda rng, x: (x, np.exp(2 * x)),
    "a rounded copy": lambda rng, x: (x, np.round(5 * x)),
    "the amount of it": lambda rng, x: (x.clip(0), (x > 0) * 1.0),
    "groups": lambda rng, x: ((group := rng.integers(40, size=N)) * 1.0, drawn(rng, np.full(40, 0.5))[group]),
}


@pytest.mark.parametrize("form", [np.positive, np.exp, lambda x: np.ceil(4 * x) / 4, lambda x: 1e9 + x])
@pytest.mark.parametrize("case", JUMPS)
def test_a_cutoff_is_found_where_it_is(case, form):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    cutoff = find_cutoff(form(x), JUMPS[case](rng, x))
    assert form(0.45) <= cutoff.above and cutoff.below <= form(0.55)
    assert (cutoff.is_sharp, cutoff.jump < 0) == (case.startswith("sharp"), case == "sharp, below")


@pytest.mark.parametrize("case", SMOOTH)
def test_a_slope_or_a_copy_is_seldom_a_cutoff(case):
    rng = np.random.default_rng(0)
    assert sum(find_cutoff(*SMOOTH[case](rng, rng.normal(size=N))) is not None for _ in range(40)) <= 2


def table(case, whole=False):
    rng = np.random.default_rng(1)
    x = np.ceil(4 * rng.normal(size=N)) / 4 if whole else rng.normal(size=N)
    d = JUMPS[case](rng, x)
    frame = pd.DataFrame({"score": x, "d": d, "w": rng.normal(size=N), "above": x > 0.5, "slope": x * (x > 0.5)})
    return frame.assign(y=d + 2 * x + rng.normal(size=N), rank=x.argsort().argsort())


def assert_warns_of_cutoff(text):
    assert all(words in text for words in ("looks like a cutoff", "biased", "does not estimate yet"))
    assert not {"remove", "drop", "fewer"} & set(text.lower().split())


@pytest.mark.parametrize(
    ("case", "flags"),
    [
        ("sharp", "--controls score w"),
        ("sharp", "--controls score slope"),
        ("sharp", "--controls rank --model irm"),
        ("sharp", "--controls score --cluster score"),
        ("sharp", "--controls score --type score category"),
        ("sharp", "--controls score --type score category --cluster score"),
        ("sharp", "--controls w --fixed-effects score"),
        ("an amount", "--controls score"),
        ("fuzzy", "--controls score w --instrument above"),
        ("fuzzy", "--controls score --instrument above --type score category"),
    ],
)
def test_a_refusal_at_a_cutoff_says_so_and_offers_no_removal(case, flags, tmp_path):
    refusal = fit_frame(table(case, whole="rank" not in flags), f"{ROLES} {flags}", tmp_path)
    assert_warns_of_cutoff(refusal["refusal"])
    assert refusal["remedies"] == []


def test_a_cutoff_with_exceptions_is_named_when_the_learner_finds_it():
    frame = table("sharp")
    frame.loc[:5, "d"] = 1 - frame.d[:6]
    with pytest.raises(orthofit.NotEstimableError, match="all but determine") as refusal:
        orthofit.dml_plr(frame.y, frame.d, frame[["w", "score"]], learner="boosting")
    assert_warns_of_cutoff(str(refusal.value))


def test_overlap_that_fails_below_a_cutoff_names_it(tmp_path):
    frame = table("sharp")
    frame["d"] *= drawn(np.random.default_rng(2), np.full(N, 0.6))
    refusal = fit_frame(frame, "--outcome y --treatment d --controls score w --model irm --learner boosting", tmp_path)
    assert refusal["refusal"].startswith("Overlap fails")
    assert_warns_of_cutoff(refusal["refusal"])
    assert all("score" in each["arguments"] for each in refusal["remedies"])


def test_a_rank_that_decides_the_treatment_is_no_identifier():
    frame = table("fuzzy").assign(number=np.arange(N))
    found = {each.code: each for each in orthofit.dml_plr(frame.y, frame.d, frame[["rank", "number"]]).findings}
    assert_warns_of_cutoff(str(found["looks_like_cutoff"]))
    assert [fix.drop_controls for each in found.values() for fix in each.fixes if fix.drop_controls] == [("number",)]


def test_a_benefit_that_starts_at_a_threshold_is_no_recoding(tmp_path):
    frame = table("sharp")
    refusal = fit_frame(frame.assign(d=frame.score.clip(0.5)), f"{ROLES} --controls score", tmp_path)
    assert "biased" in refusal["refusal"]
    assert refusal["remedies"] == []


@pytest.mark.parametrize(
    "again",
    [lambda d: 1 - d, lambda d: d.map({0: "no", 1: "yes"}), lambda d: d * (1 + d.index % 9)],
)
def test_a_recoding_is_still_removed_and_the_running_variable_stays(again, tmp_path):
    frame = table("fuzzy")
    refusal = fit_frame(frame.assign(again=again(frame.d)), f"{ROLES} --controls score again", tmp_path)
    assert [each["label"] for each in refusal["remedies"]] == ["Remove 'again' from the controls"]
    assert all(near(ending, 1) for ending in endings(refusal))


@pytest.mark.parametrize("name", ["school", "clinic_id", "villageID"])
def test_groups_that_were_numbered_arm_by_arm_are_no_cutoff(name, tmp_path):
    frame = table("sharp").assign(**{name: np.arange(N) % 40})
    frame["d"] = frame[name] >= 20
    refusal = fit_frame(frame, f"{ROLES} --controls {name} --type {name} category --design rows", tmp_path)
    assert [each["label"] for each in refusal["remedies"]] == [f"Cluster by '{name}' instead"]
