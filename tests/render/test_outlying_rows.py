import numpy as np
import pytest

from orthofit import dml_plr
from orthofit.analysis import Analysis, Roles, read_path, run
from orthofit.render.chart import Cells, Points
from orthofit.render.numbers import exact
from orthofit.render.scene import compose
from orthofit.report.residuals import residuals_exhibit
from orthofit.result import fit_of
from orthofit.spec.specification import DEFAULT


def named(chart):
    return [mark for mark in chart.marks if isinstance(mark, Points) and mark.row_level and mark.tooltips]


@pytest.mark.parametrize("n", [300, 2500])
def test_an_outlying_point_names_its_row_in_the_file(n, tmp_path):
    x, d, y = np.random.default_rng(0).normal(size=(3, n)).round(3)
    y[40], x[3] = 12.375, np.nan
    np.savetxt(path := tmp_path / "data.csv", np.c_[y, d, x], "%.3f", ",", header="y,d,x", comments="")
    result = run(Analysis(Roles("y", ("d",), ("x",)), DEFAULT.changed(learner="ols")), read_path(path))
    exhibit = residuals_exhibit(fit_of(result))
    (chart,) = exhibit.charts
    assert isinstance(chart.marks[0], Cells) == (n > 2000)
    tips = {row: tip for mark in named(chart) for row, tip in zip(mark.rows, mark.tooltips, strict=True)}
    assert 10 <= len(tips) <= 36
    assert all(tip.startswith(f"Row {row}: y is {y[row - 2]:g} and d is {d[row - 2]:g}.") for row, tip in tips.items())
    assert "12.375" in tips[42]
    scene = compose(chart, 600)
    assert scene.y.end < 6
    assert {tip for shape in scene.shapes for tip in getattr(shape, "tooltips", ()) if tip.startswith("Row ")} == set(
        tips.values()
    )
    assert not named(exhibit.without_rows().charts[0])


def test_arrays_have_no_row_numbers_to_leave_out():
    marks = named(
        residuals_exhibit(fit_of(dml_plr(*np.random.default_rng(0).normal(size=(3, 100)), learner="ols"))).charts[0]
    )
    assert marks
    assert not any(mark.rows for mark in marks)


def test_exact_values_lose_only_trailing_zeros():
    assert list(map(exact, [100, 0.25, -1200.5, 1e-9, 1 / 3])) == ["100", "0.25", "−1,200.5", "1×10⁻⁹", "0.333333"]
