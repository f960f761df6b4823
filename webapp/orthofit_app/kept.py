"""A run that is kept for comparison: its settings, estimates and findings as plain values, and none of its rows."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import from_json, to_json
from orthofit.analysis.stand_ins import STAND_IN
from orthofit.arrays import Floats
from orthofit.inference.estimates import Estimates
from orthofit.inference.intervals import ConfidenceSet, Interval, Statistics
from orthofit.render.numbers import Number
from orthofit.render.table import Cell
from orthofit.report.comparison import Run
from orthofit_app.values import Source


@dataclass(frozen=True)
class KeptEffect:
    name: str
    """Under the columns' own names."""
    theta: float
    se: float
    p_value: float
    pieces: Sequence[tuple[float, float]]
    """Of its confidence set."""


class _Recalled(Interval):
    """Tests and intervals as they were, however those were worked out."""

    def __init__(self, effects: Sequence[KeptEffect], name: str, null: float) -> None:
        self._effects, self.name, self.null, self.follows_from_se = effects, name, null, not name

    def sets(self, found: Statistics, level: float) -> list[ConfidenceSet]:
        return [[(low, high) for low, high in effect.pieces] for effect in self._effects]

    def p_values(self, found: Statistics) -> Floats:
        return np.array([effect.p_value for effect in self._effects])


@dataclass(frozen=True, eq=False)
class KeptRun:
    key: str
    name: str
    analysis: Analysis
    origin: str
    """The file's name, with the sheet."""
    digest: str
    outcome: str
    effects: tuple[KeptEffect, ...]
    labels: dict[str, str]
    """What the outcome and each effect were called."""
    details: dict[str, Cell]
    covariance: str
    notes: Sequence[str]
    findings: Sequence[tuple[str, str]]
    """The severity and text of each."""
    finding_codes: Sequence[str] = ()
    """In the same order, for links to the manual."""
    example: str = ""
    interval_name: str = ""
    """Empty if the interval follows from the standard error, and so needs no row of its own."""
    null: float = 0.0
    source: Source | None = field(default=None, repr=False)
    """Only during the visit in which it was kept."""
    is_stored: bool = False

    @property
    def warnings(self) -> list[str]:
        return [text for severity, text in self.findings if severity == "warning"]

    def as_run(self, labels: dict[str, str]) -> Run:
        names = tuple(labels[effect.name] for effect in self.effects)
        theta, se = np.array([[effect.theta, effect.se] for effect in self.effects]).T
        interval = _Recalled(self.effects, self.interval_name, self.null)
        estimates = Estimates(names, theta, np.diag(se**2), self.analysis.level, interval=interval)
        return Run(self.name, estimates, self.details, self.covariance, tuple(self.notes))


def key_of(analysis: Analysis, digest: str) -> str:
    """The same for the same run, whatever is labelled or followed up."""
    inference = analysis.level, analysis.vcov, analysis.lags, analysis.focus_outcome
    # A stand-in's tag changes with the columns that are followed up. In one file, its row says which level it is.
    settings = STAND_IN.sub(r"\g<place>", repr((digest, analysis.fitting(), inference)))
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def runs_to_json(runs: Sequence[KeptRun], unreadable: Sequence[object] = ()) -> str:
    def plain(run: KeptRun) -> dict[str, Any]:
        values = asdict(replace(run, source=None, analysis=None))  # type: ignore[arg-type]
        del values["source"], values["is_stored"]
        return values | {"analysis": to_json(run.analysis, None)}

    return json.dumps([*map(plain, runs), *unreadable])


def runs_from_json(text: str | None) -> tuple[list[KeptRun], list[object]]:
    """The runs, and the entries that this version cannot read. Those are left for one that can."""
    runs, unreadable = [], []
    try:
        entries = list(json.loads(text or "[]"))
    except (ValueError, TypeError):
        entries = []
    for entry in entries:
        try:
            details = {title: _cell(cell) for title, cell in entry["details"].items()}
            effects = tuple(KeptEffect(**effect) for effect in entry["effects"])
            own = {"analysis": from_json(entry["analysis"]), "details": details, "effects": effects, "is_stored": True}
            runs.append(KeptRun(**entry | own))
        except (ValueError, TypeError, LookupError, AttributeError):
            unreadable.append(entry)
    return runs, unreadable


def _cell(saved: Any) -> Cell:
    if isinstance(saved, str):
        return saved
    value: Any = tuple(saved["value"]) if isinstance(saved["value"], list) else saved["value"]
    return Number(value, saved["text"])
