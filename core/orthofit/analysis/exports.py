"""A result's numbers as JSON, and its rows as CSV."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import own_labels
from orthofit.data.sample import Sample, Variable
from orthofit.inference.effects import Parameter
from orthofit.inference.estimates import Estimates
from orthofit.models.base import Model
from orthofit.numerics.products import row_chunks
from orthofit.postestimation.policy import Policy
from orthofit.postestimation.residuals import row_influence
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.numbers import Number
from orthofit.render.plain import spreadsheet_text, table_csv
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.robustness import stated_bounds
from orthofit.report.whole import findings_of
from orthofit.sections import policy, row_effects
from orthofit.work import Work


def json_record(result: StudyFit, analysis: Analysis, exhibits: dict[str, Exhibit]) -> dict[str, Any]:
    """Gather a result's numbers for `--format json`. JSON has no infinity, so an infinite bound or df is null."""
    # A program wants the columns' names, not the file's long labels.
    fit = result.labelled(own_labels(analysis))
    own, instrument, bounds = result.estimates, result.instrument_test, stated_bounds(result)
    treatments = Model.parameters(fit.model, fit.sample)
    record = {
        "n_obs": fit.sample.n,
        "n_counted": int(result.counted.sum()),
        "outcome": fit.sample.outcome.name,
        **{f"outcome_{key}": value for key, value in _levels(fit.sample.outcome).items()},
        "model": fit.model.key,
        "design": fit.spec.design.design,
        "effect": fit.model.effect_name,
        "learner": fit.spec.outcome_learner.name,
        "n_folds": fit.splits[0].n_folds,
        "n_repeats": len(fit.splits),
        "seed": fit.spec.crossfit.seed,
        "level": fit.spec.inference.level,
        "vcov": fit.covariance.kind,
        "unit": fit.sample.unit and fit.sample.unit.name,
        "time": fit.sample.time and fit.sample.time.name,
        "clusters": fit.sample.clustering and fit.sample.clustering.name,
        "second_clusters": next((each.name for each in fit.sample.sampling.clusterings[1:]), None),
        "fixed_effects": [effect.name for effect in fit.sample.fixed_effects],
        "periods": fit.sample.time and fit.sample.time.summary,
        "past": {"trend": past.trend, "lags": past.lags} if (past := fit.sample.past) else None,
        "estimates": _all_estimates(fit),
        **{key: _all_of_family(fit, key) for key in fit.families},
        "outcomes": [
            {"name": each.sample.outcome.name, "n_obs": each.sample.n, "n_repeats": len(each.splits)}
            | _levels(each.sample.outcome)
            | {"ledger": [asdict(entry) for entry in each.sample.ledger]}
            for each in fit.by_outcome
        ],
        "findings": [
            {name: getattr(finding, name) for name in ("code", "severity", "message", "remedy")}
            for finding in findings_of(result)
        ],
        "ledger": [asdict(entry) for entry in fit.sample.ledger],
        "baselines": {
            label: _estimates(each, treatments if len(each.theta) == len(treatments) else fit.parameters, fit.sample)
            for label, each in result.baselines().items()
        },
        "first_stage_f": instrument and instrument.first_stage_f,
        "anderson_rubin": instrument and instrument.confidence_set(own.level, float(own.theta[0]), float(own.se[0])),
        "sensitivity": bounds and asdict(bounds),
        "replay": result.replay and asdict(result.replay),
        "topics": {
            key: {"reading": each.reading, "tables": [_table(table) for table in (*each.tables, *each.row_tables)]}
            | ({"values": dict(each.values)} if each.values else {})
            for key, each in exhibits.items()
        },
    }
    return _finite(record)


def _all_estimates(fit: StudyFit) -> list[dict[str, Any]]:
    if not fit.outcomes:
        return _estimates(fit.estimates, fit.parameters, fit.sample)
    rows = [
        row | {"n_obs": each.sample.n}
        for each in fit.by_outcome
        for row in _estimates(each.estimates, each.parameters, each.sample)
    ]
    return [row | {"p_adjusted": p} for row, p in zip(rows, fit.outcome_family.p_adjusted.tolist(), strict=True)]


def _all_of_family(fit: StudyFit, key: str) -> list[dict[str, Any]]:
    having = (each for each in fit.by_outcome if key in each.families)
    return [row for each in having for row in _estimates(each.family(key), each.families[key].parameters, each.sample)]


def policy_record(found: Policy) -> dict[str, Any]:
    """The rule and its verdict, for a program. An open end of a condition is null."""
    record = {
        "rule": found.rule,
        "better": found.better,
        "costs": dict(found.costs),
        "share_treated": found.share_treated,
        "n_choosing": found.n_choosing,
        "n_judging": int(found.judging.sum()),
        "gains": [{"name": name} | _statistics(found.gains, row) for row, name in enumerate(found.gains.names)],
        "groups": [
            {"conditions": [*map(asdict, each.conditions)], "treated": each.treated, "share": each.share}
            | {"arm": each.arm, "treatment": each.treatment}
            | {"gain": each.gain and _statistics(each.gain, 0), "cumulative_gain": _statistics(found.curve, row)}
            for row, each in enumerate(found.groups)
        ],
    }
    return _finite(record)


def _statistics(found: Estimates, row: int) -> dict[str, float]:
    names = {"estimate": "theta"} | {name: name for name in ("se", "df", "ci_lower", "ci_upper", "p_value")}
    return {key: float(getattr(found, name)[row]) for key, name in names.items()}


def _estimates(found: Estimates, parameters: Sequence[Parameter], sample: Sample) -> list[dict[str, Any]]:
    return [
        {"name": each.name, "outcome": sample.outcome.name, **_levels(sample.treatments[each.treatment])}
        | (dict(zip(("level", "reference"), each.levels, strict=True)) if each.levels else {})
        | ({} if each.at is None else {"at": each.at})
        | _statistics(found, row)
        for row, each in enumerate(parameters)
    ]


def _levels(variable: Variable) -> dict[str, str | None]:
    return {name: getattr(variable, name) if variable.is_indicator else None for name in ("level", "reference")}


def _table(table: Table) -> dict[str, Any]:
    rows = [[cell.value if isinstance(cell, Number) else cell for cell in row] for row in table.rows]
    return {"caption": table.caption, "columns": table.header, "rows": rows}


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def rows_csv(fit: StudyFit) -> Work[str]:
    """For each row analysed: its number in the file, fold, residuals, influence, and any effects or rule asked for."""
    u, v = fit.residuals
    values: list[tuple[str, Any]] = [
        ("row", fit.sample.row_numbers),
        ("fold", fit.splits[0].folds + 1),
        (f"residual of {fit.sample.outcome.name}", u),
        *((f"residual of {each.name}", column) for each, column in zip(fit.sample.treatments, v.T, strict=True)),
        *((f"influence on {name}", column) for name, column in zip(fit.names, row_influence(fit).T, strict=True)),
    ]
    if fit.spec.follow_ups.row_effects:
        found = yield from row_effects(fit)
        values += [(f"effect ({each.method})", each.effects) for each in found.methods.values()]
    if fit.spec.follow_ups.policy:
        rule = yield from policy(fit)
        if len(rule.arms) == 2:
            values.append(("treated by the rule", rule.treat.astype(int)))
        else:
            values.append(("arm by the rule", np.array([spreadsheet_text(level) for level in rule.treat.tolist()])))
        values.append(("judged the rule", rule.judging.astype(int)))
    text = io.StringIO()
    text.write(table_csv(Table("", columns(*(name for name, _ in values)), ())))
    for chunk in row_chunks(fit.sample.n, len(values)):
        csv.writer(text, lineterminator="\n").writerows(
            zip(*(column[chunk].tolist() for _, column in values), strict=True)
        )
    return text.getvalue()
