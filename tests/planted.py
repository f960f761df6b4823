"""Small tables with a known design and a planted effect, and ways to read what the command made of them."""

import numpy as np
import pandas as pd
import pytest

from commanding import fit_frame

ROLES = "--outcome y --treatment d"
AS_PANEL = "--unit firm --time year"
AS_POLICY = "--unit state --time year --model did"


def _grid(units, periods):
    return np.divmod(np.arange(units * periods), periods)


def separate_rows(seed=0, n=400):
    """A yes-or-no treatment that depends on x. The effect is 1."""
    x, luck, noise = np.random.default_rng(seed).normal(size=(3, n))
    d = (0.5 * x + luck > 0) * 1
    return pd.DataFrame({"y": d + x + noise, "d": d, "x": x})


def panel(seed=0, units=60, periods=6):
    """A firm's lasting level raises both its dose and its outcome. The effect is 1, and pooling the rows gives 2."""
    rng, (unit, t) = np.random.default_rng(seed), _grid(units, periods)
    level, boom = rng.normal(size=units)[unit], 0.3 * rng.normal(size=periods)[t]
    x, luck, noise = rng.normal(size=(3, len(t)))
    d = level + boom + 0.5 * x + luck
    return pd.DataFrame({"firm": 101 + unit, "year": 2001 + t, "y": d + 2 * level + boom + x + noise, "d": d, "x": x})


def policy(seed=0, units=40, periods=10, starts=(3, 5, 7, np.inf), growth=1.0):
    """States adopt in turn, and the effect grows from 1. Returns the table, and the mean effect in the treated rows."""
    rng, (unit, t) = np.random.default_rng(seed), _grid(units, periods)
    start = rng.permutation(np.resize(starts, units))[unit]
    d = (t >= start) * 1
    effect = np.where(d, 1 + growth * (t - start), 0)
    x, noise = rng.normal(size=(2, len(t)))
    y = effect + rng.normal(size=units)[unit] + (start < periods) + 0.3 * t + 0.5 * noise
    frame = pd.DataFrame({"state": [f"S{each:02}" for each in unit], "year": 2001 + t, "y": y, "d": d, "x": x})
    return frame, effect[d == 1].mean()


def within_states(seed=0, states=24, each=5, periods=6, followed=True):
    """A state's policy, with an effect of 1, on counties that are followed or on new people every year."""
    rng, (member, t) = np.random.default_rng(seed), _grid(states * each, periods)
    state = member // each
    start = rng.permutation(np.resize([2, 4, np.inf], states))[state]
    d = (t >= start) * 1
    shocks = 0.4 * rng.normal(size=(states, periods)).cumsum(axis=1)[state, t]
    y = d + rng.normal(size=states)[state] + (start < periods) + 0.3 * t + shocks + 0.5 * rng.normal(size=len(t))
    frame = pd.DataFrame({"state": [f"S{code:02}" for code in state], "year": 2001 + t, "y": y, "d": d})
    return frame.assign(county=1001 + member, y=y + rng.normal(size=states * each)[member]) if followed else frame


def two_by_two(seed=0, n=400):
    """One group is treated in the later period. The effect is 1, and comparing treated rows with the rest gives 3."""
    rng = np.random.default_rng(seed)
    group, after = rng.integers(2, size=(2, n))
    x, noise = rng.normal(size=(2, n))
    y = group * after + 2 * group + after + x + noise
    return pd.DataFrame({"treated": group, "post": after, "y": y, "d": group * after, "x": x})


def series(kind, seed=0, n=144):
    """Monthly rows in which the treatment and the outcome share a trend, a slow drift or a season. The effect is 1."""
    rng, t = np.random.default_rng(seed), np.arange(n)
    luck, noise = rng.normal(size=(2, n))
    season = np.sin(2 * np.pi * t / 12)
    d, rest = {
        "trend": (0.05 * t + luck, 0.05 * t + noise),
        "persistence": (luck.cumsum(), noise.cumsum()),
        # The season lowers the outcome by as much as it raises it through the treatment, so the outcome looks flat.
        "masked season": (2 * season + luck, -2 * season + noise),
    }[kind]
    return pd.DataFrame({"month": pd.period_range("2005-01", periods=n, freq="M").astype(str), "y": d + rest, "d": d})


def schools(given, seed=0, groups=40, each=12):
    """Pupils who share their school's luck. The effect is 1.

    `given` says what whole schools received: the "treatment", an "instrument" (z), or a "leaning" towards a dose.
    """
    rng, (school, _) = np.random.default_rng(seed), _grid(groups, each)
    drawn = rng.permutation(np.arange(groups) % 2)[school]
    x, luck, noise = rng.normal(size=(3, len(school)))
    columns = {
        "treatment": {"d": drawn},
        "instrument": {"d": 2 * drawn + luck + 0.7 * noise, "z": drawn},
        "leaning": {"d": rng.normal(size=groups)[school] + luck},
    }[given]
    y = columns["d"] + x + rng.normal(size=groups)[school] + noise
    return pd.DataFrame({"school": [f"K{code:02}" for code in school], "y": y, **columns, "x": x})


def on_own_dates(frame, unit="D"):
    """The same panel, with a day or a second of its own for each visit in place of the year."""
    count = pd.Timedelta(360, "D") // pd.Timedelta(1, unit)
    days = pd.to_timedelta(np.random.default_rng(0).integers(count, size=len(frame)), unit)
    return frame.assign(visit=pd.to_datetime(frame.year.astype(str)) + days).drop(columns="year")


def with_copies(seed=0):
    """Separate rows, of which a bad merge has repeated half."""
    frame = separate_rows(seed, 300)
    return pd.concat([frame, frame[:150]]).sample(frac=1, random_state=seed)


def with_mediator(seed=0, n=600):
    """Only the treated can attend. The whole effect is 2, of which 1 does not run through attending."""
    rng, frame = np.random.default_rng(seed + 100), separate_rows(seed, n)
    attended = frame.d * rng.integers(2, size=n)
    return frame.assign(attended=attended, y=frame.y + 2 * attended)


def fitted(frame, folder, flags="", roles=ROLES):
    """What the command says of the table, with least squares as the learner."""
    return fit_frame(frame, f"{roles} {flags} --learner ols", folder)


def numbers(record):
    """Every estimate and its standard error."""
    assert "refusal" not in record, record["refusal"]
    return [each[key] for each in record["estimates"] for key in ("estimate", "se")]


def same_numbers(record, other):
    return numbers(record) == pytest.approx(numbers(other), rel=1e-8)


def codes(record):
    assert "refusal" not in record, record["refusal"]
    return {each["code"] for each in record["findings"]}


def adopted(record):
    """What the notes above the result say was read from the table. Empty if nothing was."""
    assert "refusal" not in record, record["refusal"]
    return " ".join(each["message"] for each in record["findings"] if each["code"] == "read_from_data")
