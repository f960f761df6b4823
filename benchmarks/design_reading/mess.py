"""From a tidy world to the table that a user brings: with stray columns, lost and copied rows, codes and names."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .names import LANGUAGES, NAMES, NO_AND_YES

MISSING_CODE = -999


def _dates(step, form):
    return lambda t: pd.date_range("2003-01-01", periods=400, freq=step).strftime(form).to_numpy()[t]


CALENDARS = {
    "years": ("year", lambda t: t + (2005 if t.max() < 20 else 2020 - t.max())),
    "fiscal years": ("year", lambda t: np.char.add("FY", (t + 2005).astype(str))),
    "ends of years": ("date", lambda t: np.char.add((t + 2005).astype(str), "-12-31")),
    "every other year": ("year", lambda t: 1990 + 2 * t),
    "waves": ("wave", lambda t: t + 1),
    "quarters": ("quarter", lambda t: np.array([f"{1950 + each // 4}Q{each % 4 + 1}" for each in t])),
    "months": ("month", _dates("MS", "%Y-%m")),
    "months as numbers": ("month", lambda t: (2003 + t // 12) * 100 + t % 12 + 1),
    "ends of months": ("date", _dates("ME", "%d.%m.%Y")),
    "weeks": ("date", _dates("7D", "%Y-%m-%d")),
}
"""Each way to write the time: what the column is called, and its value in each period."""
_FOR_SERIES = ("years", "waves", "quarters", "months", "months as numbers", "ends of months", "weeks")
_FOR_PANELS = (*CALENDARS, *["years"] * 8, "year and month")


@dataclass(frozen=True)
class Messy:
    frame: pd.DataFrame
    """As it is written to the file."""
    plain: pd.DataFrame
    """The same rows in the world's own names and numbers."""
    truth: float
    names: dict[str, tuple[str, ...]]
    """The file's columns for each of the world's. Only the time can have two."""
    treated_label: str
    mess: tuple[str, ...]


def messy(rng, world):
    plain, mess = _with_bystanders(rng, world).assign(effect=world.effect), []
    if world.as_first_date:
        plain["start"] = plain.time.where(plain.d == 1).groupby(plain.unit).transform("min")
    for step, chance in _STEPS:
        if rng.random() < chance and (changed := step(rng, plain, world)) is not None:
            plain = changed
            mess.append(step.__name__.strip("_"))
    plain = plain.reset_index(drop=True)
    language = str(rng.choice([*LANGUAGES, "English", "meaningless", "meaningless"]))
    frame, time, label = _coded(rng, plain, world, language, mess)
    frame = frame[rng.permutation(frame.columns)] if rng.random() < 0.5 else frame
    if rng.random() < 0.2:
        frame.insert(0, "row", np.arange(len(frame)) + 1)
        mess.append("row_numbers")
    called = {name: NAMES.get(name, {}).get(language, name) for name in frame}
    if language == "meaningless":
        called = {name: f"v{at + 1}" for at, name in enumerate(frame)}
    names = {name: (new,) for name, new in called.items()} | {"time": tuple(map(called.get, time))}
    return Messy(frame.rename(columns=called), plain, _truth(plain, world), names, label, (*mess, language))


def _truth(plain, world):
    """For a growing effect, its mean over the treated rows that the file holds, of units seen untreated too."""
    if np.ndim(world.effect) == 0:
        return world.effect
    seen = plain.drop_duplicates().dropna(subset="y")
    return float(seen.effect[(seen.d == 1) & (seen.groupby(world.unit).d.transform("min") == 0)].mean())


def _with_bystanders(rng, world):
    """Columns that a real panel would also have: traits of the unit, one of the period, and one of both."""
    frame = world.frame.round({"y": 4})
    if not world.unit:
        return frame
    unit, time = frame[world.unit].to_numpy(), frame.time.to_numpy()
    founded = rng.integers(1960, 2000, unit.max() + 1)[unit]
    columns = {
        "region": rng.integers(1, 6, unit.max() + 1)[unit],
        "founded": founded,
        "tenure": 2005 + time - founded,
        "inflation": rng.normal(2, 1, time.max() + 1).round(2)[time],
    }
    return frame.assign(**{name: values for name, values in columns.items() if rng.random() < 0.3})


def _entry_and_exit(rng, frame, world):
    if not world.unit or frame.time.max() < 3:
        return None
    unit, periods = frame[world.unit].to_numpy(), frame.time.max() + 1
    late, early = (rng.integers(0, periods // 2, unit.max() + 1) * (rng.random(unit.max() + 1) < 0.4) for _ in "ab")
    return frame[(frame.time >= late[unit]) & (frame.time < periods - early[unit])]


def _missing_rows(rng, frame, world):
    return frame[rng.random(len(frame)) > rng.uniform(0.01, 0.04 if world.design == "series" else 0.15)]


def _blank_cells(rng, frame, world):
    return frame.assign(
        **{name: frame[name].mask(rng.random(len(frame)) < 0.02) for name in ("y", *world.controls[:1])}
    )


def _copied_rows(rng, frame, world):
    """One row, a few, or a batch that was appended twice. Where rows are equal by chance, copies could not be told."""
    if frame.y.nunique() < 10:
        return None
    count = rng.choice([1, len(frame) // 30, len(frame) // 3])
    return pd.concat([frame, frame.iloc[np.sort(rng.permutation(len(frame))[:count])]])


def _shuffled(rng, frame, world):
    return frame.iloc[rng.permutation(len(frame))]


_STEPS = ((_entry_and_exit, 0.35), (_missing_rows, 0.3), (_blank_cells, 0.25), (_copied_rows, 0.2), (_shuffled, 0.5))


def _coded(rng, plain, world, language, mess):
    """The table in the user's codes, its time columns, and the label of the treated if they have one."""
    frame, time, label = plain.drop(columns=["effect", "start"], errors="ignore"), (), ""
    for name in ("unit", "state", "group"):
        if name in frame:
            frame[name] = _identifiers(rng, frame[name].max() + 1)[frame[name]]
    if "time" in frame:
        frame, time = _timed(rng, frame, plain, world, mess)
    if "blank_cells" in mess and rng.random() < 0.2:
        frame["y"] = frame.y.fillna(MISSING_CODE)
        mess.append("missing_code")
    if set(plain.d) == {0, 1} and not world.as_first_date and rng.random() < 0.4:
        pairs = [NO_AND_YES.get(language, ("N", "Y")), ("control", "treated"), ("FALSE", "TRUE"), (1, 2)]
        pair = pairs[rng.integers(len(pairs))]
        frame["d"], label = np.array(pair)[plain.d], str(pair[1])
        mess.append(f"treatment as {pair[0]}/{pair[1]}")
    return frame, time, label


def _identifiers(rng, count):
    codes = np.sort(rng.choice(np.arange(1001, 57000), count, replace=False))
    syllables = [a + b for a in "bdklmnrstv" for b in "aeiou"]
    words = ["".join(syllables[code // 50**place % 50] for place in range(3)).title() for code in codes]
    forms = (np.arange(count) + 1, rng.permutation(count) + 1, codes, np.char.add("ID-", codes.astype(str)), words)
    return np.array(forms[rng.integers(len(forms))])


def _timed(rng, frame, plain, world, mess):
    choices = _FOR_SERIES if world.design == "series" else _FOR_PANELS[: -1 if world.as_first_date else None]
    calendar, periods = world.calendar or str(rng.choice(choices)), plain.time.to_numpy()
    mess.append(calendar)
    if calendar == "year and month":
        year, month = np.divmod(periods + 8, 12)
        return frame.rename(columns={"time": "year"}).assign(year=1995 + year, month=month + 1), ("year", "month")
    name, written = CALENDARS[calendar]
    values = written(np.arange(periods.max() + 2))
    if world.as_first_date:
        dates = pd.Series(values[plain.start.fillna(0).astype(int).clip(upper=len(values) - 1)])
        zero = values.dtype.kind == "i" and rng.random() < 0.5
        frame["d"] = dates.where(plain.start.notna(), 0 if zero else None)
        mess.append("0 for never" if zero else "blank for never")
    return frame.assign(time=values[periods]).rename(columns={"time": name}), (name,)


def _by_pyreadstat(frame, path):
    import pyreadstat

    pyreadstat.write_sav(frame, path)


FORMATS = {
    "comma.csv": lambda frame, path: frame.to_csv(path, index=False),
    "semicolon.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-8-sig"),
    "tab.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", na_rep="NA"),
    "packed.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "excel.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "stata.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "spss.sav": _by_pyreadstat,
    "arrow.parquet": lambda frame, path: frame.to_parquet(path, index=False),
}
"""A writer for each file's name."""
