"""Stata, SPSS and Parquet files against the libraries that write them, then damaged, then inside archives."""

import datetime
import gzip
import io
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from orthofit.data.options import PAGE_LIMITS, ReadOptions
from orthofit.data.reading import read_path, read_table
from orthofit.errors import DataError
from statistical_files import CAUSALDATA, WRITERS, assert_same, stata_values, written

QUICK = settings(max_examples=12, derandomize=True, deadline=None, phases=[Phase.generate])
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": RANDOM.normal(size=40),
        "arm": np.resize([2.0, 1.0], 40),
        "town": RANDOM.choice(["Zürich", "Leeds", "a rather longer name"], 40),
        "day": pd.date_range("1959-12-20", periods=40),
    }
)


@pytest.mark.parametrize("path", CAUSALDATA, ids=lambda path: path.stem)
def test_published_stata_files_have_pandas_values(path):
    assert_same(read_path(path), stata_values(path))


@st.composite
def frames(draw):
    rows = draw(st.integers(1, 30))
    words = st.text("abcéß xyz", max_size=draw(st.sampled_from([3, 20, 150]))).map(lambda text: f"w{text}w")
    cells = {
        "real": st.floats(-1e300, 1e300) | st.just(np.nan),
        "small": st.integers(-120, 160).map(float) | st.just(np.nan),
        "count": st.integers(-(2**31) + 1, 2**31 - 100),
        "text": words,
        "day": st.dates(datetime.date(1700, 1, 1), datetime.date(2200, 1, 1)).map(pd.Timestamp),
    }
    order = draw(st.permutations(list(cells)))
    frame = pd.DataFrame({name: draw(st.lists(cells[name], min_size=rows, max_size=rows)) for name in order})
    return frame.astype({"day": "datetime64[ns]"})  # The only unit that pyreadstat writes rightly.


@pytest.mark.parametrize("form", WRITERS)
@QUICK
@given(frame=frames())
def test_any_table_comes_back(form, frame):
    assert_same(read_table(written(frame, form), "t"), frame)


@pytest.mark.parametrize("version", [8, 10, 12, 13, 14, 15])
def test_stata_labels_and_extended_missing_values(tmp_path, version):
    frame = pd.DataFrame({"arm": [1, 0, 1, "b"], "income": [5.5, "a", 7.0, "z"]})
    pyreadstat.write_dta(
        frame,
        path := tmp_path / "a.dta",
        version=version,
        column_labels=["Study arm", "Income a year"],
        variable_value_labels={"arm": {0: "Had loan", 1: "No loan"}},
        missing_user_values={"arm": ["b"], "income": ["a", "z"]},
    )
    table = read_path(path)
    assert table.labels == {"arm": "Study arm", "income": "Income a year"}
    assert (table.column("arm").levels, table.column("arm").codes) == (("Had loan", "No loan"), (0, 1))
    assert table.column("arm").missing.tolist() == [False, False, False, True]
    np.testing.assert_array_equal(table.column("income").values, [5.5, np.nan, 7, np.nan])


@pytest.mark.parametrize("unit", ["tc", "td", "tw", "tm", "tq", "th", "ty"])
def test_stata_dates_in_every_unit(tmp_path, unit):
    FRAME.assign(day=pd.date_range("1931-02-03", periods=40, freq="777D")).to_stata(
        path := tmp_path / "a.dta", convert_dates={"day": unit}, write_index=False
    )
    assert_same(read_path(path), stata_values(path))


@pytest.mark.parametrize("packing", [{}, {"row_compress": True}, {"compress": True}])
def test_spss_labels_and_declared_missing_values(tmp_path, packing):
    frame = pd.DataFrame(
        {"TheArmOfTheStudy": [1, 2, 9, 1], "income": [5, -3, 999, 7], "kind": ["a", "b", "x", "a"], "note": "é" * 300}
    )
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "a.sav",
        column_labels=["Study arm", "Income a year", None, None],
        variable_value_labels={
            "TheArmOfTheStudy": {1: "Zinc", 2: "Aspirin", 9: "Refused"},
            "kind": {"a": "Ash", "b": "Birch"},
        },
        missing_ranges={"TheArmOfTheStudy": [9], "income": [{"lo": -9, "hi": -1}, 999], "kind": ["x"]},
        **packing,
    )
    table = read_path(path)
    assert table.labels == {"TheArmOfTheStudy": "Study arm", "income": "Income a year"}
    assert table.column("TheArmOfTheStudy").levels == ("Zinc", "Aspirin")
    expected = {"income": [5, None, None, 7], "kind": ["Ash", "Birch", None, "Ash"], "note": frame.note}
    assert_same(table, pd.DataFrame({"TheArmOfTheStudy": [1, 2, None, 1]} | expected))


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_parquet_types(compression):
    moment = datetime.datetime(2020, 3, 1, 12)
    columns = {
        "flag": pa.array([True, None, False]),
        "small": pa.array([1, None, 3], pa.uint8()),
        "money": pa.array([1, 2, None]).cast(pa.decimal128(22, 2)),
        "town": pa.array(["b", "a", None]).dictionary_encode(),
        "day": pa.array([moment.date()] * 3),
        "moment": pa.array([moment, None, moment], pa.timestamp("ms", "UTC")),
        "list": pa.array([[1], [], None]),
    }
    pq.write_table(pa.table(columns), out := io.BytesIO(), compression=compression, row_group_size=2)
    table = read_table(out.getvalue(), "t")
    expected = {
        "small": [1, None, 3],
        "money": [1, 2, None],
        "town": ["b", "a", None],
        "moment": [moment, None, moment],
    }
    assert_same(table, pd.DataFrame(expected | {"day": pd.Timestamp(moment.date())}), every_column=False)
    assert table.column("flag").missing.tolist() == [False, True, False]
    assert "lists" in table.column("list").obstacles[0].problem


@pytest.mark.parametrize("form", WRITERS)
def test_damage_gives_a_table_or_a_clear_error_in_little_memory(form):
    content, random, refused = written(FRAME, form), np.random.default_rng(1), 0
    read_table(content, "t")
    tracemalloc.start()
    for trial in range(120):
        damaged = bytearray(content)
        for at in random.integers(4, len(content) if trial % 3 else 120, 1 + trial % 4):
            damaged[at : at + 4] = random.choice(
                [b"\xff\xff\xff\x7f", b"\xff" * 4, b"\0\0\1\1", random.bytes(4)]
            ).ljust(4, b"\0")
        try:
            read_table(bytes(damaged), "t", limits=PAGE_LIMITS)
        except DataError as error:
            refused += "'t'" in str(error)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refused
    assert peak < 50e6


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_cut_short_is_refused(form):
    content = written(FRAME, form)
    for size in range(30, len(content) - 60, len(content) // 25):
        with pytest.raises(DataError, match="cut short"):
            read_table(content[:size], "t")


def zipped(**members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return out.getvalue()


@pytest.mark.parametrize("form", ["dta 118", "sav", "parquet"])
def test_archives_are_unpacked(form):
    content = written(FRAME, form)
    for packed in (gzip.compress(content), zipped(**{f"data_{form.split()[0]}": content, "README_txt": "About it"})):
        assert_same(read_table(packed, "t"), FRAME)


def test_a_zip_of_several_files_asks_which():
    content = zipped(a_csv="x,y\n1,2\n", b_csv="x,y\n3,4\n")
    with pytest.raises(DataError, match="several files") as refusal:
        read_table(content, "t")
    assert [fix.label for fix in refusal.value.fixes] == ["Open 'a.csv'", "Open 'b.csv'"]
    assert read_table(content, "t", ReadOptions(sheet="b.csv")).column("x").values.tolist() == [3]


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(a_csv=content)])
def test_the_size_limit_is_on_what_is_unpacked(pack):
    with pytest.raises(DataError, match="unpacks to over"):
        read_table(pack(b"x,y\n" + b"1,2\n" * 3_000_000), "t", limits=replace(PAGE_LIMITS, file_bytes=1_000_000))
    with pytest.raises(DataError, match="cannot be unpacked"):
        read_table(pack(b"x,y\n" + b"1,2\n" * 3000)[:-30], "t")
