"""Roles that a model declares: how their columns are read, kept and refused."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import orthofit
from adding_a_model import new_models_installed, registrations_undone
from orthofit import DataError, SettingError
from orthofit.analysis import Analysis, Preparation, Reference, Roles, from_json, table_from, to_json
from orthofit.analysis.words import STEPS
from orthofit.data.inputs import sample_from
from orthofit.data.options import ReadOptions
from orthofit.data.preparing import prepare
from orthofit.data.roles import ROLES, Role, design_for
from orthofit.models import MODELS
from orthofit.models.plr.model import PartiallyLinear
from orthofit.models.requirements import Requirements
from orthofit.options import options_of
from orthofit.report.presentation import PRESENTATIONS
from orthofit.spec.specification import all_options

N = 60
RNG = np.random.default_rng(0)
ROWS = np.arange(N)
FRAME = pd.DataFrame(RNG.normal(size=(N, 4)), columns=["y", "d", "x", "score"]).assign(
    gappy=np.where(ROWS % 10, RNG.normal(size=N), np.nan),
    died=np.where(ROWS % 3, "No", "Yes"),
    kind=np.where(ROWS % 3, "p", "q"),
    region=np.array(["north", "south", "west"])[ROWS % 3],
    code=2**60 + ROWS % 4,
    income=np.where(ROWS % 20, RNG.integers(20, 60, N), -99),
)
RUNNING = Role("Running variable", "What decides the treatment.", name="running", may_be_control=True)
EVENT = Role("Event", "Whether it was seen.", name="event", may_be_missing=True)
STRATA = Role("Strata", "How the sample was drawn.", name="strata", kind="columns", noun="stratum", holds="groups")


def declare(key, *roles, **more):
    return type("Declared", (PartiallyLinear,), {"key": key, "requires": Requirements(roles=roles, **more)})


@pytest.fixture(autouse=True)
def model():
    with registrations_undone():
        yield declare("cutoff", RUNNING, optional_roles=(EVENT, STRATA))


def prepared(preparation=None, controls=("x",), **roles):
    return prepare(table_from(FRAME), Roles("y", ("d",), controls, **roles), preparation or Preparation())


def values(sample, role):
    return sample.by_role[role][0].values


def test_a_declared_role_is_given_read_replaced_and_saved_like_a_field():
    roles = Roles("y", ("d",), running="score", strata=["region", "kind"])
    assert (roles.running, roles.event, roles.strata) == ("score", None, ("region", "kind"))
    assert replace(roles, running=None, strata=()) == Roles("y", ("d",))
    assert len({roles, Roles("y", ("d",), strata=("region", "kind"), running="score")}) == 1
    analysis = Analysis(roles)
    assert analysis.model == "cutoff" and from_json(to_json(analysis)) == analysis
    assert analysis.needs_refit(analysis.changed(roles=replace(roles, running="x")))
    with pytest.raises(SettingError, match=r"roles\.running cannot be 3"):
        from_json(to_json(analysis).replace('"score"', "3"))
    with pytest.raises(TypeError, match="runing"):
        Roles("y", ("d",), runing="score")


def test_a_gap_drops_its_row_unless_the_role_allows_one():
    dropped = prepared(Preparation(missing="impute"), ("gappy",), running="gappy")
    assert [(entry.reason, entry.rows_dropped) for entry in dropped.ledger] == [("'gappy' is missing", 6)]
    np.testing.assert_array_equal(values(dropped, "running"), FRAME.gappy.dropna())
    kept = prepared(event="gappy")
    np.testing.assert_array_equal(values(kept, "event"), FRAME.gappy)
    np.testing.assert_array_equal(values(kept.dropping(ROWS < 5), "event"), FRAME.gappy[5:])


def test_arrays_may_have_gaps_only_where_the_role_allows_and_never_infinities():
    np.testing.assert_array_equal(values(sample_from(FRAME.y, FRAME.d, None, event=FRAME.gappy), "event"), FRAME.gappy)
    with pytest.raises(DataError, match="'gappy' has a missing value"):
        sample_from(FRAME.y, FRAME.d, None, running=FRAME.gappy)
    with pytest.raises(DataError, match="'gappy' has an infinite value"):
        sample_from(FRAME.y, FRAME.d, None, event=FRAME.gappy.fillna(np.inf))
    with pytest.raises(DataError, match="running must be one column"):
        sample_from(FRAME.y, FRAME.d, None, running=FRAME[["x", "score"]])


def test_a_column_is_also_a_control_only_where_the_role_allows():
    assert prepared(running="x").n_controls == 1
    with pytest.raises(DataError, match="'x' is given as event and again as control") as refusal:
        prepared(event="x")
    assert refusal.value.fixes[0].drop_controls == ("x",)
    with pytest.raises(DataError, match="'y' is given as outcome and again as running variable"):
        sample_from(FRAME.y, FRAME.d, None, running=FRAME.y)


def test_two_levels_are_zero_and_one_and_which_is_which_is_never_guessed():
    np.testing.assert_array_equal(values(prepared(event="died"), "event"), FRAME.died == "Yes")
    from_arrays = sample_from(FRAME.y, FRAME.d, None, event=FRAME.died == "Yes")
    np.testing.assert_array_equal(values(from_arrays, "event"), FRAME.died == "Yes")
    with pytest.raises(DataError, match="not clear which counts as 0") as refusal:
        prepared(event="kind")
    answered = Analysis(Roles("y", ("d",))).fixed(refusal.value.fixes[1]).preparation
    assert answered.references == (Reference("kind", "q"),)
    np.testing.assert_array_equal(values(prepared(answered, event="kind"), "event"), FRAME.kind == "p")
    with pytest.raises(DataError, match="The event 'region' must hold numbers"):
        prepared(event="region")


def test_groups_keep_their_exact_labels_and_numbers_are_asked_about_codes():
    for sample in (prepared(strata=("code",)), sample_from(FRAME.y, FRAME.d, None, strata=FRAME.code)):
        assert sample.by_role["strata"][0].levels == tuple(str(2**60 + each) for each in range(4))
    with pytest.raises(DataError, match="The running variable 'income' is -99 in 3 rows"):
        prepared(Preparation(suspected_codes="warn"), running="income")


def test_a_role_that_is_lacking_or_unwanted_is_refused():
    with pytest.raises(SettingError, match="needs a running variable"):
        orthofit.estimate(FRAME, "y", "d", model="cutoff")
    with pytest.raises(SettingError, match="needs a running variable"):
        orthofit.estimate(FRAME, "y", "d", event="died")
    with pytest.raises(SettingError, match="takes no running variable"):
        orthofit.DoubleML("plr").fit(FRAME.y, FRAME.d, running=FRAME.score)
    with pytest.raises(SettingError, match="would have no effect"):
        orthofit.estimate(FRAME, "y", "d", running="score", design="experiment")
    with pytest.raises(TypeError, match="runing"):
        orthofit.DoubleML("cutoff").fit(FRAME.y, FRAME.d, runing=FRAME.score)


def test_two_models_may_share_a_role_but_not_just_its_name():
    declare("trial", RUNNING, designs=("experiment",))
    assert ROLES["running"].suits("experiment") and ROLES["running"].suits("rows")
    for clash in (replace(RUNNING, may_be_missing=True), replace(RUNNING, name="other"), replace(EVENT, name="unit")):
        with pytest.raises(ValueError, match="that no other role has"):
            declare("clashing", clash)


def test_no_role_has_the_keyword_of_an_option():
    options = (*all_options().values(), *options_of(ReadOptions).values(), *options_of(Preparation).values())
    taken = {*STEPS, *(each.name for each in options), *(each.word for each in options)}
    assert [role.name for role in ROLES.values() if {role.name, role.word} & taken] == []


@pytest.mark.parametrize(
    ("roles", "design"),
    [
        (["cluster", "running"], "rows"),
        (["time"], "series"),
        (["time", "unit"], "panel"),
        (["time", "fixed_effects"], "panel"),
        (["blocks"], "experiment"),
    ],
)
def test_the_roles_imply_the_kind_of_data(roles, design):
    assert design_for(roles) == design


def test_taking_the_new_models_out_again_leaves_nothing_behind():
    def registered():
        modules = [name for name in sys.modules if name.startswith("orthofit.models.")]
        return [*MODELS], [*ROLES], [*PRESENTATIONS], [*orthofit.models.__path__], dir(orthofit.models), modules

    before = registered()
    with new_models_installed():
        saved = to_json(Analysis(Roles("y", ("d",), size="people")))
    assert registered() == before
    with pytest.raises(SettingError, match="does not know: 'size'"):
        from_json(saved)
