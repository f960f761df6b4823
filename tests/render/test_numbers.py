import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orthofit.render import numbers as n


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((9142.12345, 1320.5), ["9142.1234", "1320.5000"]),
        ((-1369733.0802, 52341.77), ["-1,369,733", "52,342"]),
        ((250000.1234, 1.5), ["250,000.12", "1.50"]),
        ((-1e-9, 0.3), ["0.0000", "0.3000"]),
        ((-0.00001234, 0.0000061), ["-0.00001234", "0.00000610"]),
        ((2e-9, 3e-10), ["2.0000e-09", "3.0000e-10"]),
        ((4e13, 1e12), ["4.0000e+13", "1.0000e+12"]),
        ((0.00002, math.nan, -math.inf, math.inf), ["0.0000200", "–", "-∞", "∞"]),
        ((0, 0), ["0.0000", "0.0000"]),
    ],
)
def test_a_row_shares_its_decimals(values, texts):
    assert [cell.text for cell in n.aligned(*values)] == texts


@settings(derandomize=True, deadline=None)
@given(st.floats(-30, 30), st.floats(-50, 50))
def test_no_choice_of_units_hides_an_estimate(power, z):
    se = 10.0**power
    estimate, error = n.aligned(z * se, se)
    assert float(error.text.replace(",", "")) == pytest.approx(se, rel=0.05, abs=0)
    assert abs(float(estimate.text.replace(",", "")) - z * se) <= 0.051 * se


def test_p_values_stars_and_intervals():
    assert [n.p_value(p).text for p in (0, 0.00099, 0.001, 0.5, math.nan)] == [
        "<0.001", "<0.001", "0.0010", "0.5000", "–",
    ]  # fmt: skip
    stars = [n.starred(n.fixed(1), np.float64(p)).typeset[1] for p in (0.009, 0.01, 0.05, 0.1, math.nan)]
    assert stars == ["***", "**", "*", "", ""]
    assert n.interval(n.fixed(-math.inf), n.fixed(2)) == n.Number((-math.inf, 2), "(-∞, 2.0000]")
    assert n.bracketed(n.count(9275)).text == "(9,275)"
    assert [n.percent(share).text for share in (0.1234, math.nan)] == ["12.3%", "–"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(9142.4, "9,142"), (-0.031234, "−0.0312"), (9.996, "10.0"), (0, "0"), (-1.25e-7, "−1.25×10⁻⁷"),
     (3e15, "3.00×10¹⁵"), (-math.inf, "−∞")],
)  # fmt: skip
def test_numbers_in_prose(value, text):
    assert n.readable(value) == text
