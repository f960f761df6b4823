import csv
import datetime
import io
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from orthofit import dml_plr
from orthofit.data.fingerprint import differences, fingerprint
from orthofit.data.options import PAGE_LIMITS, ColumnType, ReadOptions
from orthofit.data.preparing import prepare
from orthofit.data.reading import read_path, read_table, table_from
from orthofit.data.steps import Roles
from orthofit.data.summary import summarise
from orthofit.errors import DataError, SettingError
from orthofit.io import delimited

ROLES = Roles("y", ("d",), ("income", "share", "région", "day"))


def make_data(n=60):
    random = np.random.default_rng(1)
    return {
        "y": random.normal(size=n).round(4).tolist(),
        "d": random.integers(0, 2, n).tolist(),
        "income": random.normal(900, 4000, n).round(2).tolist(),
        "share": (random.integers(1, 999, n) / 1000).tolist(),
        "région": random.choice(["Zürich", "South, coast", 'the "North"'], n).tolist(),
        "day": (np.datetime64("2020-01-01") + random.integers(0, 900, n)).tolist(),
    }


DATA = make_data()


def rows_of(data=DATA, **spellings):
    columns = [list(map(spellings.get(name, str), values)) for name, values in data.items()]
    return [list(data), *map(list, zip(*columns, strict=True))]


def written(rows=None, encoding="utf-8", **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows or rows_of())
    return out.getvalue().encode(encoding)


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def applied(fix):
    return ReadOptions(**{key.removeprefix("read."): value for key, value in fix.settings})


def read(text, **options):
    return read_table(text.encode(), "data.csv", ReadOptions(**options))


def values(text, name="x", **options):
    table = read(text, **options)
    table.column(name).check_usable(table.row_name)
    return table.column(name).values


HEADER, *BODY = rows_of()
NATIVE = [HEADER, *map(list, zip(*DATA.values(), strict=True))]
GERMAN = rows_of(y=german, income=german, share=german, day=lambda day: f"{day:%d.%m.%Y}")
FORMS = {
    "plain": written(),
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "bars": written(delimiter="|"),
    "spaces": written(delimiter=" "),
    "sep line": b"sep=;\r\n" + written(delimiter=";"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "decimal commas": written(GERMAN, delimiter=";"),
    "quoted decimal commas": written(GERMAN),
    "french": written(rows_of(income=lambda v: german(v).replace(".", "\u202f") + "\xa0€"), delimiter=";"),
    "swiss": written(rows_of(income=lambda v: f"CHF {v:,}".replace(",", "'"))),
    "dollars": written(rows_of(income=lambda v: f"-${-v:,.2f}" if v < 0 else f"${v:,.2f}")),
    "accounting": written(rows_of(income=lambda v: f" $({-v:,.2f})" if v < 0 else f" ${v:,.2f} ")),
    "trailing minus": written(rows_of(income=lambda v: f"{-v}-" if v < 0 else str(v))),
    "typographic minus": written(rows_of(y=lambda v: str(v).replace("-", "−"))),
    "percentages": written(rows_of(share=lambda v: f"{v:.1%}")),
    "exponents": written(rows_of(income=lambda v: f"{v:.8E}")),
    "stata decimals": written(rows_of(share=lambda v: str(v)[1:], day=lambda v: f"{v:%d%b%Y}".lower())),
    "american dates": written(rows_of(day=lambda v: f"{v.month}/{v.day}/{v.year} 12:00 AM")),
    "british dates": written(rows_of(day=lambda v: f"{v:%d/%m/%y}")),
    "month names": written(rows_of(day=lambda v: f"{v:%B %d, %Y}")),
    "time zones": written(rows_of(day=lambda v: f"{v}T05:30:00.000+05:30")),
    "bom": written(encoding="utf-8-sig"),
    "utf-16": written(encoding="utf-16", delimiter="\t"),
    "windows-1252": written(encoding="cp1252"),
    "crlf": written(lineterminator="\r\n"),
    "cr": written(lineterminator="\r"),
    "no final line end": written()[:-1],
    "quoted line breaks": written([[*HEADER, "note"], *([*row, "one\r\n\r\ntwo,3"] for row in BODY)]),
    "title": written([["Survey, wave 2"], ["Exported", "2026-01-01"], [], HEADER, *BODY]),
    "padded title": written([["Survey"] + [""] * 5, [""] * 6, HEADER, *BODY]),
    "group names": written([["Main", "", "Controls", "", "", ""], HEADER, *BODY]),
    "survey labels": written([HEADER, [f"What is {n}?" for n in HEADER], [f"Q{n}" for n in HEADER], *BODY]),
    "empty rows": written([HEADER, [], *BODY[:9], [""] * 6, ["  "], *BODY[9:], [""] * 6, []]),
    "empty columns": written([["", *row[:2], "", *row[2:], ""] for row in [HEADER, *BODY]]),
    "trailing separators": written([HEADER, *([*row, ""] for row in BODY)]),
    "index": written([["", *HEADER], *([at, *row] for at, row in enumerate(BODY))]),
    "r row names": written([HEADER, *([at, *row] for at, row in enumerate(BODY))], delimiter="\t"),
    "padded header": written([[f" {name} " for name in HEADER], *BODY]),
    "repeated name": written([[*HEADER, "y"], *([*row, "7"] for row in BODY)]),
    "repeated header": written([HEADER, *BODY[:30], HEADER, *BODY[30:]]),
    "footnote": written([HEADER, *BODY, [], ["Source: our survey"]]),
    "total": written([HEADER, *BODY, ["Total", "31", "", "", "", ""]]),
    "unlabelled total": written([HEADER, *BODY, [sum(DATA["y"]), sum(DATA["d"]), "", "", "", ""]]),
    "workbook": workbook({"Data": NATIVE}),
    "workbook with a cover": workbook(
        {"About": [["Notes"]], "Data": [[], [None, "Title"], *([None, *r] for r in NATIVE)]}
    ),
}


SURPRISES = ["1.000", "1,000", "2.5", "2,5", "word", "5%", "inf", "NaN", "+nAn", "two\nlines", 'a "b', " 3 ", "9" * 20]


def estimate(table):
    sample = prepare(table, ROLES)
    return dml_plr(sample.y, sample.d, sample.x, learner="ridge").theta


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_values_and_estimate(form):
    table, clean = read_table(FORMS[form], "data"), table_from(DATA)
    assert differences(fingerprint(clean), table) == ()
    assert estimate(table) == estimate(clean)


@pytest.mark.parametrize("form", [form for form in FORMS if "workbook" not in form])
def test_chunk_boundaries_change_nothing(form, monkeypatch):
    whole = read_table(FORMS[form], "data")
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 250)
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS_A_COLUMN", 1)
    chunked = read_table(FORMS[form], "data")
    assert fingerprint(chunked) == fingerprint(whole)
    assert chunked.row_numbers.tolist() == whole.row_numbers.tolist()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    surprises=st.lists(st.sampled_from(SURPRISES), max_size=3),
)
@example(576, ",", ".", ["1,000", "1.000"])
def test_the_quick_parser_agrees_with_the_careful_one(seed, delimiter, mark, surprises):
    random = np.random.default_rng(seed)
    pools = [
        [f"{value:.2f}".replace(".", mark) for value in random.normal(size=9)] + ["NA", ""],
        ["1", "2", "30", "."],
        ["a.b", "c,,d", "NA", "", "x;NA;y", "NAME"],
        ["7", "8"],
    ]
    rows = np.column_stack([random.choice(pool, 150) for pool in pools]).astype(object)
    for surprise in surprises:
        rows[random.integers(20, 150), random.integers(4)] = surprise
    content = written([list("abcd"), *rows.tolist()], delimiter=delimiter)
    whole = read_table(content, "t")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHUNK_CHARACTERS", 200)
        patch.setattr(delimited, "CHUNK_CHARACTERS_A_COLUMN", 1)
        chunked = read_table(content, "t")
    assert summarise(chunked) == summarise(whole)
    assert fingerprint(chunked) == fingerprint(whole)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_infinity=False),
            st.integers(-(10**12), 10**12),
            st.text("abé€ ,;\t\"\n'<=", max_size=8).map(lambda text: f"w{text}"),
            st.dates(datetime.date(1700, 1, 1), datetime.date(2200, 1, 1)),
        ),
        min_size=1,
        max_size=25,
    ),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    gap=st.sampled_from(["", "NA", "NaN", ".", "#N/A", "null"]),
)
def test_tables_round_trip_through_dialects(rows, delimiter, decimal, end, encoding, quoting, gap):
    rows = [(0.25, 1, "first", datetime.date(2020, 1, 1)), *rows]
    data = dict(zip(["x", "count", "word", "day"], map(list, zip(*rows, strict=True)), strict=True))
    cells = rows_of(data, x=lambda v: gap if v != v else repr(v).replace(".", decimal))
    table = read_table(written(cells, encoding, delimiter=delimiter, lineterminator=end, quoting=quoting), "t")
    np.testing.assert_array_equal(table.column("x").values, data["x"])
    assert not any(column.obstacles for column in table.columns)
    assert fingerprint(table) == fingerprint(table_from(data))


@pytest.mark.parametrize("word", ["é", "ß", "Größe", "año", "€5 off", "naïve – “x”", "Åse"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_short_files_are_decoded(word, encoding):
    assert read_table(f"{word},b\n1,2\n".encode(encoding), "t").names == (word, "b")


def test_other_encodings_can_be_named():
    content = "доход,b\n1,2\n".encode("cp1251")
    assert read_table(content, "t", ReadOptions(encoding="cp1251")).names == ("доход", "b")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"y,d,x\n", "no rows"),
        (b"y,d,x\n1,2,3\n4,5\n7,8,9\n", "Row 3 .* too short"),
        (b"y,d,x\n1,2,3\n4,5,6,7\n7,8,9\n", "Row 3 .* too long"),
        (b"y,d,x\n1,2,3,5\n4,5,6,5\n", "Row 2 .* too long"),
        (b"y,d,x\n1,2,3\n4,5,6\n7,8", "cut short .* row 4"),
        (b'y,d,x\n1,2,3\n4,5,"six\n7,8,9\n', "Row 3 .* never closed"),
        (b'y,d,x\n1,2,"a\n4,5,"b"\n', "Row 2 .* stray quotation"),
        (bytes(range(256)) * 9, "binary"),
        (FORMS["workbook"][:900], "cut short"),
        (b"<stata_dta><header>", "cut short"),
        (b"$FL2@(#) SPSS", "SPSS"),
        (b'[{"y": 1}]', "JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_get_their_cause(content, cause):
    with pytest.raises(DataError, match=cause):
        read_table(content, "data.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;z\n1,234;1\n2,5;2\n", [1.234, 2.5]),
        ("x;z\n1,234;1\n0,500;2\n", [1.234, 0.5]),
        ("x;z\n1,234;1\n1,234,567;2\n", [1234, 1234567]),
        ("x;z\n1.234;0,5\n12;2\n", [1234, 12]),
        ("x;z\n1,234;0,5\n12;2\n", [1.234, 12]),
        ("x,z\n1.234,1\n12,2\n", [1.234, 12]),
        ('x,z\n"1,234",1\n12,2\n', [1234, 12]),
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
    ],
)
def test_the_whole_file_settles_the_decimal_mark(text, expected):
    assert values(text).tolist() == expected


def test_an_assumption_reaches_the_result_only_if_its_column_is_used():
    table = read('y,d,x\n1,0,"1,234"\n2,1,12\n3,2,5\n')
    assert not prepare(table, Roles("y", ("d",))).findings
    (finding,) = prepare(table, Roles("y", ("d",), ("x",))).findings
    assert "thousands" in finding.message
    assert applied(finding.fixes[0]).decimal == ","


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("x;z\n1,234;1\n12;2\n", [1234, 1.234]),
        ("x\tz\n1.234\t1\n12\t2\n", [1.234, 1234]),
        ("x,z\n03/04/1970,1\n05/06/1970,2\n", [92, 62]),
    ],
)
def test_true_ambiguity_is_refused_with_both_ways_out(text, readings):
    with pytest.raises(DataError, match="could") as caught:
        values(text)
    tables = [read_table(text.encode(), "t", applied(fix)) for fix in caught.value.fixes]
    assert [table.column("x").values[0] for table in tables] == readings


@pytest.mark.parametrize("stray", ["refused", "<5", "inf", "1e999", "#DIV/0!", "12%", '"1,5"', "1_000"])
def test_stray_cells_are_named_and_can_be_made_missing(stray):
    text = f"Title\nx,z\n1.5,1\n{stray},2\n2.5,3\n3.5,4\n"
    assert values(text, "z").tolist() == [1, 2, 3, 4]
    with pytest.raises(DataError, match="in row 4") as caught:
        values(text)
    assert stray.strip('"') in str(caught.value)
    table = read_table(text.encode(), "t", applied(caught.value.fixes[0]))
    np.testing.assert_array_equal(table.column("x").values, [1.5, np.nan, 2.5, 3.5])


def test_mixed_currencies_and_impossible_dates_are_strays():
    with pytest.raises(DataError, match="'€3' in row 4"):
        values("x,z\n$1,1\n$2,1\n€3,1\n")
    with pytest.raises(DataError, match="'2021-02-29' in row 3"):
        values("x,z\n2020-02-29,1\n2021-02-29,1\n2021-03-01,1\n")


def test_late_evidence_revises_early_chunks():
    early = "".join(f"{at % 900 + 1}.125,007,1.5\n" for at in range(80_000))
    table = read("x,code,z\n" + early + '2.5,word,"1.000,5"\n' + "2.5,word,2.5\n" * 90_000)
    assert table.column("code").levels == ("007", "word")
    with pytest.raises(DataError, match="in row 80002"):
        table.column("z").check_usable(table.row_name)
    assert values("x;z\n" + "5;1\n" * 200_000 + "1.234;1\n" * 200_000 + "1;2,5\n").max() == 1234


def test_a_separator_used_in_two_ways_is_never_guessed_silently():
    with pytest.raises(DataError, match="'0,125' could"):
        values("x;z\n1.5;1\n0,125;2\n2.5;3\n")
    (note,) = read("x;z\n1.5;1\n1,125;2\n2.5;3\n").column("x").assumptions
    assert note.severity == "warning"


def test_spreadsheet_errors_are_not_taken_for_gaps():
    table = read_table(workbook({"One": [["x", "z"], [1, 2], ["#DIV/0!", "#N/A"], [3, 4]]}), "t")
    assert "'#DIV/0!' in row 3" in summarise(table)[0].problem
    assert summarise(table)[1].missing == 1


def test_totals_among_the_rows_raise_a_warning():
    table = read("town,y,d\na,1,2\nb,2,3\nNorth total,3,5\nc,4,1\n")
    assert "row 4" in prepare(table, Roles("y", ("d",))).findings[0].message


def test_long_identifiers_stay_distinct():
    assert read("x,z\n12345678901234567890,1\n12345678901234567891,2\n").column("x").values.tolist() == [0, 1]


def test_overrides():
    np.testing.assert_array_equal(
        values("x,z\n-99,1\n9,1\nskip,1\n", missing_marks=("-99", "skip")), [np.nan, 9, np.nan]
    )
    assert read("x,z\nNA,1\nEU,2\nNone,3\n", not_missing=("NA",)).column("x").levels == ("EU", "NA", "None")
    assert read("x,z\n10,1\n2,2\n", types=(ColumnType("x", "category"),)).column("x").levels == ("2", "10")
    assert values("x,z\n12%,1\n", percent="points").tolist() == [12]
    assert values("a,b\nx,z\n1,2\n3,4\n5", header_row=2, last_row=4).tolist() == [1, 3]
    assert np.isnan(values("z,x\n1\n3,4\n", short_rows="pad")[0])
    with pytest.raises(SettingError, match="'q'"):
        read("x,z\n1,2\n", types=(ColumnType("q", "number"),))


def test_a_file_with_no_header_keeps_its_first_row():
    assert values("1.5,2,a\n3.5,4,b\n", "Column 1").tolist() == [1.5, 3.5]
    assert read("y,400,402,404\n1,2,3,4\n5,6,7,8\n").names == ("y", "400", "402", "404")
    assert read("name,2019,2020\na,1,2\nb,3,4\n").names == ("name", "2019", "2020")


def test_row_numbers_are_the_spreadsheets():
    assert read('sep=,\nTitle\nx,z\n1,"a\nb"\n\n2,c\n').row_numbers.tolist() == [4, 6]
    assert read_table(FORMS["workbook with a cover"], "t").row_numbers[0] == 4


def test_sheets_can_be_chosen():
    content = workbook({"One": NATIVE, "Two": [["x", "z"], [1.234, "1,5"], [2, "2,5"]], "Blank": []})
    table = read_table(content, "t", ReadOptions(sheet="Two"))
    assert table.sheets == ("One", "Two", "Blank")
    assert [column.values.tolist() for column in table.columns] == [[1.234, 2], [1.5, 2.5]]
    for sheet, cause in [("Blank", "empty"), ("Three", "no sheet named")]:
        with pytest.raises(DataError, match=cause):
            read_table(content, "t", ReadOptions(sheet=sheet))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_files(tmp_path, version):
    frame = pd.DataFrame({"arm": [1, 2, 1], "income": [5, 99, 7]})
    labels = {"arm": {1: "control", 2: "cash"}, "income": {99: "refused"}}
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels=labels, version=version)
    table = read_path(path)
    assert table.column("arm").levels == ("control", "cash")
    assert table.column("income").values.tolist() == [5, 99, 7]
    assert table.column("income").value_labels == {99: "refused"}


@pytest.mark.parametrize("limit", ["file_bytes", "cells", "columns"])
def test_limits_point_to_the_command_line(limit):
    with pytest.raises(DataError, match="command line"):
        read_table(FORMS["plain"], "t", limits=replace(PAGE_LIMITS, **{limit: 5}))


def test_progress_rises_to_the_end():
    shares = []
    read_table(FORMS["plain"], "t", progress=lambda share, _: shares.append(share))
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)


def test_fingerprints_explain_changes():
    saved = fingerprint(table_from(DATA))
    assert differences(saved, table_from(DATA | {"y": DATA["y"][::-1]})) == ("Values have changed in 'y'.",)
    assert "59 rows" in differences(saved, table_from(make_data(59)))[0]
    renamed = {name.replace("income", "pay"): column for name, column in DATA.items()}
    assert "now under 'pay'" in differences(saved, table_from(renamed))[1]
