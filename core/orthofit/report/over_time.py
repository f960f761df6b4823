"""How the time was read, and what a series or a panel was adjusted for, in sentences."""

from orthofit.data.sample import Sample
from orthofit.report.phrases import counted


def periods_text(sample: Sample) -> str:
    """Say how the time column was read. It is empty without one."""
    return f"The time, '{sample.time.name}', is read as {sample.time.summary}." if sample.time else ""


def past_terms(sample: Sample) -> str:
    """Name the terms of the past that were added, such as "a trend and 2 lags". It is empty if there are none."""
    past = sample.past
    if past is None:
        return ""
    terms = {"a trend": past.trend, counted(past.lags, "lag"): past.lags}
    named = [*past.patterns, *(term for term, used in terms.items() if used)]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def past_text(sample: Sample) -> str:
    """Why the past is adjusted for, and what that makes of the estimate. Empty if it is not."""
    past, terms = sample.past, past_terms(sample)
    if past is None:
        return ""
    if past.in_levels:
        return (
            f"Earlier values cannot be adjusted for, since {past.in_levels}. The estimate compares levels"
            f"{terms and f', given {terms}'}, and its default standard error allows for persistent noise."
        )
    if not past.lags:
        return terms and f"The series follows a pattern in time, so the estimate is adjusted for {terms}."
    others = "instruments and controls" if sample.instruments else "controls"
    adjusted = f"{terms} of the outcome, the treatment and any {others}"
    if sample.leads is None:
        return (
            f"The series is persistent or trends, so the estimate is adjusted for {adjusted}. It is the effect within "
            "the same period."
        )
    corrected = " It is corrected for the bias that unit effects cause beside lags (Nickell 1981)."
    return f"Each horizon is adjusted for {adjusted}.{corrected if past.corrected else ''}"


def time_text(sample: Sample) -> str:
    """The sentences on time that stand above the result."""
    return f"{periods_text(sample)} {past_text(sample)}".strip()
