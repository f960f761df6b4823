"""Pieces of wording that tables, charts and prose share."""

import math

from orthofit.errors import counted as counted
from orthofit.inference.estimates import Estimates, WaldTest
from orthofit.render.numbers import p_text as p_text
from orthofit.render.numbers import readable


def level_text(level: float) -> str:
    return f"{100 * level:.6g}%"


def df_text(df: float) -> str:
    return f"{df:.1f}" if df < 100 else f"{df:,.0f}"


def wald_text(test: WaldTest) -> str:
    if math.isinf(test.denominator_df):
        return f"χ²({test.df}) = {test.statistic:.2f}, {p_text(test.p_value)}"
    denominator = df_text(test.denominator_df).replace(",", "")
    return f"F({test.df}, {denominator}) = {test.f_statistic:.2f}, {p_text(test.p_value)}"


def range_text(low: float, high: float, unit: str = "") -> str:
    """Two numbers, with enough figures to tell them apart."""
    figures = next((n for n in range(3, 9) if readable(low, n) != readable(high, n)), 9)
    return f"{readable(low, figures)}{unit} to {readable(high, figures)}{unit}"


def set_text(estimates: Estimates, row: int = 0, scale: float = 1.0) -> str:
    """An interval, or an Anderson–Rubin set of any shape, in words."""

    def piece(low: float, high: float) -> str:
        if math.isinf(low):
            return "any value" if math.isinf(high) else f"below {readable(high * scale)}"
        if math.isinf(high):
            return f"above {readable(low * scale)}"
        return range_text(low * scale, high * scale)

    return ", or ".join(piece(*ends) for ends in estimates.confidence_set(row)) or "empty"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
