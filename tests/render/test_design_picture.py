"""The picture of a design shows what the table holds, and stays small."""

import numpy as np
import pandas as pd
import pytest

from orthofit.analysis import Roles, table_from
from orthofit.data.preparing import prepare
from orthofit.render.svg import chart_svg
from orthofit.report.design_picture import design_picture
from panels import NEVER, panel, series

OVER_TIME = Roles("y", ("d",), unit="firm", time="year")


def picture(rows, roles):
    return design_picture(prepare(table_from(rows), roles))


def test_the_map_has_the_earliest_treated_on_top_and_is_blank_where_rows_are_absent():
    rows = panel(starts=(NEVER, 3, 1), periods=4).query("not (firm == 0 and year == 2000)")
    rows = rows.assign(d=rows.d.map({0: "no", 1: "yes"})).sample(frac=1, random_state=0)
    chart = picture(rows, OVER_TIME)
    untreated, treated = (mark.shade[::2] for mark in chart.marks)
    assert treated.tolist() == [[0, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0]]
    assert (untreated > 0).tolist() == [[1, 0, 0, 0], [1, 1, 1, 0], [0, 1, 1, 1]]
    assert chart.x.named == tuple(enumerate(("2000", "2001", "2002", "2003")))


def test_a_large_map_is_small_and_still_shows_one_treated_unit():
    chart = picture(panel(starts=(100, *[999] * 999), periods=150), OVER_TIME)
    assert len(chart_svg(chart)) < 20_000
    assert np.count_nonzero(chart.marks[1].shade.any(axis=1)) == 1


def test_a_series_is_drawn_in_time_order():
    rows = series(100)
    (line,) = picture(rows.sample(frac=1, random_state=0), Roles("y", ("d",), time="year")).marks
    assert line.y == pytest.approx(rows.y.to_numpy())


def test_groups_are_drawn_by_size_and_treatment_and_separate_rows_not_at_all():
    school = np.repeat(np.arange(4), [5, 8, 6, 7])
    rows = pd.DataFrame({"school": school, "d": school % 2, "y": np.arange(26.0)})
    untreated, treated = picture(rows, Roles("y", ("d",), cluster="school")).marks
    assert (treated.heights[::2].tolist(), untreated.heights[::2].tolist()) == ([8, 7, 0, 0], [0, 0, 6, 5])
    assert picture(rows, Roles("y", ("d",))) is None
