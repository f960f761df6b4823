"""Each remedy of a refusal is a whole next command, and following it leads to a right answer or a true question."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commanding import answer, command, endings, fit, fit_frame, near
from orthofit.analysis import Analysis, Derived, Label, Preparation, Reference, Roles, RowFilter
from orthofit.cli import main
from orthofit.cli.arguments import analysis_from, parser
from orthofit.cli.spelling import flags_of
from orthofit.data.options import ColumnType, ReadOptions
from orthofit.data.steps import Code, LeftOut, Merged
from orthofit.errors import SettingError
from orthofit.options import options_of
from orthofit.spec.specification import all_options

ROLES = "--outcome y --treatment d --learner ols"
N = 1200

NAMES = st.sampled_from(["y", "a b", "-ve", "--seed", " -x", "-", "-1e-05", "-3", "é'\"", "@file", "$(x)"])


def values_of(option):
    low, high = max(option.bounds[0], -1e-5), min(option.bounds[1], 20)
    one = {
        "choice": lambda: st.sampled_from(sorted(option.choices)),
        "whole": lambda: st.integers(int(low), int(high)),
        "number": lambda: st.floats(low, high),
        "switch": st.booleans,
    }.get(option.kind.removesuffix("s"), lambda: NAMES)()
    return st.lists(one, min_size=1, max_size=2).map(tuple) if option.is_list else one


def some_of(options):
    pairs = [values_of(option).map(lambda value, name=name: (name, value)) for name, option in options.items()]
    return st.lists(st.one_of(pairs), max_size=6).map(dict)


def few(kind, *parts):
    return st.lists(st.builds(kind, *parts), max_size=2).map(tuple)


STEPS = st.fixed_dictionaries(
    {
        "filters": few(RowFilter, NAMES, st.sampled_from(["is not", "<="]), st.tuples(NAMES)),
        "derived": few(Derived, NAMES, NAMES, st.just("scale"), st.floats(-1, 1))
        | few(Derived, NAMES, NAMES, st.just("ratio"), st.none(), NAMES),
        "references": few(Reference, NAMES, NAMES),
        "left_out": few(LeftOut, st.integers(1, 99)),
        "codes": few(Code, NAMES, st.sampled_from([-99.0, 9.9]), st.sampled_from(["missing", "real"])).map(
            lambda codes: tuple(sorted(codes, key=lambda code: code.meaning))  # The command has a flag for each.
        ),
        "merged": few(Merged, NAMES, NAMES, st.tuples(NAMES, NAMES)),
    }
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(*map(some_of, (*map(options_of, (Roles, ReadOptions, Preparation)), all_options())), STEPS, NAMES)
def test_any_analysis_written_as_flags_is_read_back_as_itself(roles, read, preparation, options, steps, name):
    roles = {"outcome": name, "treatments": (name,), "cluster": name} | roles
    if "time_parts" in roles:  # They follow the time in one flag, as second clusters follow the first.
        roles.setdefault("time", name)
    try:
        first = Analysis(Roles(name, (name,), instruments=roles.get("instruments", ())))
        analysis = first.changed(
            roles=Roles(**roles),
            read=ReadOptions(**read, types=(ColumnType(name, "category"),)),
            preparation=Preparation(**preparation, **steps),
            labels=(Label(name, name),),
            spec=first.spec.changed(lenient=True, **options),
        )
    except SettingError:
        return
    words = [word for flag in flags_of(analysis) for word in flag]
    again = analysis_from(parser().parse_args(["fit", "rows.csv", *words]))
    # A model or a design that nothing else implies can be given only by stating it.
    assert again == analysis.changed(stated=again.stated) and {*analysis.stated} <= {*again.stated}


@pytest.fixture
def rows():
    """The effect of d is 1, and x confounds it."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, N))
    frame = pd.DataFrame({"x": x, "w": rng.normal(size=N), "noise": noise, "d": x + rng.normal(size=N)})
    return frame.assign(group=np.arange(N) % 12)


def with_outcome(frame):
    return frame.assign(y=frame.d + 2 * frame.x + frame.noise)


def typing_error(frame):
    frame = with_outcome(frame)
    return frame.assign(d=frame.d.mask(frame.index == 7, 5000.0)), "--controls x"


def code_in_the_outcome(frame):
    frame = with_outcome(frame)
    return frame.assign(y=frame.y.mask(frame.index % 25 == 0, -999.0)), "--controls x"


def copy_of_the_treatment(frame):
    return with_outcome(frame).assign(again=1000 * frame.d), "--controls x again"


def amount_of_the_treatment(frame):
    frame = with_outcome(frame.assign(d=(frame.d > 0) * 1))
    return frame.assign(hours=frame.d * (1 + frame.group)), "--controls x hours"


def copy_of_the_outcome(frame):
    frame = with_outcome(frame)
    return frame.assign(band=frame.y.round()), "--controls x band"


def treatment_among_the_controls(frame):
    return with_outcome(frame), "--controls x d"


def treatment_given_to_groups(frame):
    frame = frame.assign(d=frame.group % 2, noise=frame.noise + 2 * frame.w.to_numpy()[frame.group])
    return with_outcome(frame), "--controls x group --type group category"


def groups_above_the_clusters(frame):
    frame, flags = treatment_given_to_groups(frame)
    return frame.assign(family=frame.index % 240), flags + " --cluster family"


def poor_overlap(frame):
    return with_outcome(frame.assign(d=(3 * frame.x + frame.w > 0) * 1)), "--controls x --model irm"


def more_folds_than_clusters(frame):
    return with_outcome(frame), "--controls x --cluster group --folds 20"


def cutoff(frame):
    return with_outcome(frame.assign(d=(frame.x > 0.3) * 1)), "--controls x"


def cutoff_in_whole_numbers(frame):
    frame = frame.assign(x=frame.x.round())
    return cutoff(frame)


def sum_of_confounders(frame):
    return with_outcome(frame.assign(d=frame.x + frame.w)), "--controls x w"


def sum_of_two_effects(frame):
    frame = frame.assign(x=frame.group / 4, year=frame.index // 60)
    return with_outcome(frame.assign(d=frame.year + frame.group)), "--fixed-effects group year"


def dose_drawn_within_blocks(frame):
    x = frame.x.to_numpy()[frame.group]
    return with_outcome(frame.assign(x=x, d=x + frame.w)), "--randomised --blocks group"


def whole_blocks_assigned(frame):
    return treatment_given_to_groups(frame)[0], "--randomised --blocks group --controls x"


@pytest.mark.parametrize(
    "case",
    [
        *(typing_error, copy_of_the_treatment, amount_of_the_treatment, copy_of_the_outcome),
        *(treatment_among_the_controls, treatment_given_to_groups, groups_above_the_clusters, poor_overlap),
        *(more_folds_than_clusters, whole_blocks_assigned, dose_drawn_within_blocks),
    ],
)
def test_every_remedy_leads_to_the_right_answer(case, rows, tmp_path):
    frame, flags = case(rows)
    refusal = fit_frame(frame, f"{ROLES} {flags}", tmp_path)
    assert refusal["remedies"]
    for ending in endings(refusal):
        assert "refusal" not in ending
        assert near(ending, 1)


def test_the_first_remedy_for_a_code_makes_it_missing(rows, tmp_path):
    frame, flags = code_in_the_outcome(rows)
    assert near(answer(fit_frame(frame, f"{ROLES} {flags}", tmp_path)), 1)


@pytest.mark.parametrize("case", [cutoff, cutoff_in_whole_numbers, sum_of_confounders, sum_of_two_effects])
def test_nobody_is_advised_to_remove_a_confounder(case, rows, tmp_path):
    frame, flags = case(rows)
    refusal = fit_frame(frame, f"{ROLES} {flags}", tmp_path)
    assert refusal["remedies"] == []
    assert not {"Remove", "fewer"} & set(refusal["refusal"].split())


def test_a_remedy_keeps_the_other_flags_and_a_replays_remedy_is_a_fit(rows, tmp_path):
    frame, flags = typing_error(rows)
    saved, path = tmp_path / "saved.json", tmp_path / "table.csv"
    fit_frame(with_outcome(rows), f"{ROLES} {flags} --level 0.9 --save {shlex.quote(str(saved))}", tmp_path)
    frame.to_csv(path, index=False)
    refusal = command(["run", saved, path, "--show", "folds", "--format", "json", "--rows", tmp_path / "rows.csv"])
    assert refusal["remedies"][0]["arguments"][:2] == ["fit", str(path)]
    record = answer(refusal)
    assert (record["level"], record["n_obs"], "folds" in record["topics"]) == (0.9, N - 1, True)
    assert (tmp_path / "rows.csv").exists()


@pytest.mark.parametrize("flags", ["--outcome y", f"{ROLES} --folds many", f"{ROLES} --surprise", ROLES])
def test_bad_flags_and_an_absent_file_are_refused_in_json_too(flags, tmp_path):
    refusal = fit(tmp_path / "absent.csv", flags)
    assert refusal["refusal"]
    assert refusal["remedies"] == []


def test_people_get_one_line_with_the_flags_that_change(rows, tmp_path, capsys):
    frame, flags = treatment_given_to_groups(rows)
    flags += " --as-stated"
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    assert main(["fit", str(path), *f"{ROLES} {flags}".split()]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.endswith("Cluster by 'group' instead: --controls x --cluster group\n")
    assert main(["fit", str(path), *f"{ROLES} {flags} --format=json".split()]) == 2
    assert json.loads(capsys.readouterr().out)["refusal"] in err
