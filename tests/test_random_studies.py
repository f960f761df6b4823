"""A quick slice of the study of random studies, and checks of the study itself."""

import zlib

import numpy as np
import pytest
from design_reading.answering import flags_in, merit
from design_reading.designs import DESIGNS
from design_reading.random_studies import FAR, measured, record, stored, summary
from design_reading.studies import DECLARED, study


def quick(seed, name=None, declared=None):
    """The study, with least squares in place of the default learner."""
    case = study(seed, name, declared)
    if "--controls" in case.flags:
        case.flags.setdefault("--learner", ("ols",))
    return case


@pytest.mark.parametrize("declared", DECLARED)
@pytest.mark.parametrize("name", DESIGNS)
def test_a_messy_study_ends_near_its_truth(name, declared, tmp_path):
    seed = zlib.crc32(f"{name} {declared}".encode()) % 100_000
    line = measured(quick(seed, name, declared), tmp_path)
    assert abs(line.get("errors", np.inf)) <= FAR, line
    # A standard error that ignores clusters often passes the check above.
    assert line["used"]["clusters"] or not study(seed, name, declared).world.cluster, line


def test_a_seed_gives_the_same_table_however_much_is_declared():
    whole, least = (study(7, "staggered_policy", declared) for declared in ("everything", "roles"))
    assert whole.table.frame.equals(least.table.frame)
    assert list(least.flags) == ["--outcome", "--treatment"]
    assert {"--unit", "--time", "--model"} <= set(whole.flags)


@pytest.mark.parametrize(
    ("name", "keeps"), [("control_switched_on_by_treatment", False), ("earlier_control_that_ensures_treatment", True)]
)
def test_the_user_keeps_a_control_only_if_it_came_before_the_treatment(name, keeps):
    case = study(3, name, "roles")
    (course,) = case.columns("course")
    others = [control for control in case.flags["--controls"] if control != course]
    kept = merit(case, flags_in(["--controls", *others, course, "--unaffected", course]))
    assert (kept > merit(case, flags_in(["--controls", *others]))) == keeps


def test_a_run_resumes_and_counts_refusals_and_crashes_apart(tmp_path):
    def method(case, folder):
        if case.seed == 2:
            raise RuntimeError("a crash")
        truth = case.table.truth
        answer = {"estimate": truth + 4, "se": 1, "lower": truth + 2, "upper": truth + 6}
        return answer if case.seed else {"refusal": "no"}

    record(path := tmp_path / "results.jsonl", range(2), method)
    record(path, range(3), method)
    assert "| All | 3 | 1 | 1 | 0 | 1 (100.0%) | 0.000 |" in summary(stored(path))
