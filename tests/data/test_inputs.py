import numpy as np
import pandas as pd
import pytest

from orthofit.data.inputs import aligned_labels, aligned_matrix, sample_from
from orthofit.data.preparing import prepare
from orthofit.data.reading import read_table
from orthofit.data.steps import Roles
from orthofit.errors import DataError

N = 40
RANDOM = np.random.default_rng(0)
Y, D, X = RANDOM.normal(size=N), RANDOM.normal(size=N), RANDOM.normal(size=(N, 3))
FRAME = pd.DataFrame({"y": Y, "d": D, "a": X[:, 0], "b": X[:, 1]}, index=[f"p{at}" for at in range(N)])
SHUFFLED = FRAME.sample(frac=1, random_state=0)


def names(variables):
    return [variable.name for variable in variables]


def test_arrays_get_default_names_and_are_not_copied():
    sample = sample_from(Y[:, None], X[:, :2], X, Z=D.tolist())
    assert sample.x is X
    assert names([sample.outcome, *sample.treatments, *sample.instruments]) == ["Y", "D1", "D2", "Z"]
    assert names(sample.controls) == ["X1", "X2", "X3"]


@pytest.mark.parametrize(("controls", "width"), [(None, 0), ([], 0), (X[:, :0], 0), (X[:, 0], 1), (X.tolist(), 3)])
def test_shapes_of_controls(controls, width):
    assert sample_from(Y, D, controls).x.shape == (N, width)


def test_pandas_inputs_are_aligned_by_label():
    sample = sample_from(FRAME.y, SHUFFLED.d, SHUFFLED[["a", "b"]])
    np.testing.assert_array_equal(np.column_stack([sample.d, sample.x]), FRAME[["d", "a", "b"]])
    groups = aligned_labels(SHUFFLED.a > 0, sample, "groups")
    assert (groups.levels, groups.codes.tolist()) == (("False", "True"), (FRAME.a > 0).tolist())
    np.testing.assert_array_equal(aligned_matrix(SHUFFLED[["b"]], sample, "modifiers").matrix, FRAME[["b"]])


def spoilt(value):
    matrix = X.astype(type(value) if value is not None else object)
    matrix[7, 1] = value
    return matrix


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"X": spoilt(np.nan)}, "'X2' has a missing .* row 7"),
        ({"X": spoilt(np.inf)}, "'X2' has an infinite .* row 7"),
        ({"X": spoilt(None)}, "'X2' has a missing .* row 7"),
        ({"X": np.ma.masked_equal(spoilt(9.0), 9)}, "'X2' has a missing .* row 7"),
        ({"X": spoilt(1j)}, "complex"),
        ({"X": [*map(str, Y[1:]), "oops"]}, "'oops' in row 39"),
        ({"X": ["a", np.nan] * 20}, "missing .* row 1"),
        ({"X": pd.array([1, None] * 20, dtype="Int64")}, "missing .* row 1"),
        ({"X": X[1:]}, "39 rows"),
        ({"X": X[:, :, None]}, "shape"),
        ({"Y": X}, "one column"),
        ({"weights": -np.ones(N)}, "negative"),
        ({"weights": np.zeros(N)}, "all zero"),
        ({"clusters": ["a", None] * 20}, "missing"),
        ({"Y": FRAME.y, "X": FRAME[["y", "a"]]}, "only one role"),
        ({"Y": FRAME.y, "D": SHUFFLED.d}, "no index"),
        ({"Y": FRAME.y, "D": FRAME.d.reset_index(drop=True)}, "lacks labels"),
        ({"Y": pd.Series(Y, [0, 1] * 20), "D": pd.Series(D, [1, 0] * 20)}, "repeated labels"),
    ],
)
def test_bad_input_is_refused_by_name(changes, cause):
    with pytest.raises(DataError, match=cause):
        sample_from(**{"Y": Y, "D": D, "X": X} | changes)


def test_huge_finite_numbers_are_not_mistaken_for_infinity():
    assert sample_from(Y, D, np.full((N, 2), 1e308)).x.min() == 1e308


def test_two_valued_treatments():
    numbers = sample_from(Y, [0, 100] * 20, X)
    assert (numbers.d.max(), numbers.treatments[0].level, numbers.treatments[0].reference) == (100, "100", "0")
    assert sample_from(Y, ["Cash", " control", "cash ", "CONTROL"] * 10, X).d[:4, 0].tolist() == [1, 0, 1, 0]


def test_codes_held_as_text_are_levels_and_measurements_are_numbers():
    assert names(sample_from(Y, D, {"state": ["6", "36", "48", "6"] * 10}).controls) == ["state = 36", "state = 48"]
    np.testing.assert_array_equal(sample_from(Y, D, list(map(str, Y))).x[:, 0], Y)


def test_weights_and_clusters():
    sample = sample_from(Y, D, X, weights=[1, 3] * 20, clusters=["b", "B", 3, "b"] * 10)
    assert sample.weights[:2] == pytest.approx([0.5, 1.5])
    assert sample.clusters[:4].tolist() == [0, 1, 2, 0]


def test_a_frame_is_encoded_as_its_csv_file_is():
    frame = FRAME.assign(
        word=["b", "A ", "a", "c"] * 10,
        kind=pd.Categorical(["u", "v"] * 20),
        flag=pd.array(Y > 0, dtype="boolean"),
        count=pd.array([1, 5] * 20, dtype="Int64"),
        time=pd.date_range("2020-01-01", periods=N, freq="7h", tz="Asia/Tokyo"),
    )
    controls = tuple(frame.columns[2:])
    direct = sample_from(frame.y, frame.d, frame[list(controls)])
    prepared = prepare(read_table(frame.to_csv().encode(), "t"), Roles("y", ("d",), controls))
    assert direct.controls == prepared.controls
    np.testing.assert_array_equal(direct.x, prepared.x)
