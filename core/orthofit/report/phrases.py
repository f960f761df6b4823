"""Pieces of wording that tables, charts and prose share."""

import math

from orthofit.errors import counted as counted
from orthofit.inference.displays import set_text as set_text
from orthofit.inference.intervals import Statistics, WaldTest
from orthofit.render.numbers import level_text as level_text
from orthofit.render.numbers import p_text as p_text
from orthofit.render.numbers import range_text as range_text


def df_text(df: float) -> str:
    return f"{df:.1f}" if df < 100 else f"{df:,.0f}"


def interval_text(found: Statistics, row: int, scale: float = 1.0) -> str:
    """An interval with its level, such as "95% interval: 1.2 to 3.4"."""
    return f"{level_text(found.level)} interval: {set_text(found, row, scale)}"


def wald_text(test: WaldTest) -> str:
    if test.comparisons > 1:
        return f"{p_text(test.p_value)}, allowing for {test.comparisons:,} comparisons"
    if math.isinf(test.denominator_df):
        return f"χ²({test.df}) = {test.statistic:.2f}, {p_text(test.p_value)}"
    denominator = df_text(test.denominator_df).replace(",", "")
    return f"F({test.df}, {denominator}) = {test.f_statistic:.2f}, {p_text(test.p_value)}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
