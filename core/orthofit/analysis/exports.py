"""A result's numbers as JSON, and its rows as CSV."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import own_labels
from orthofit.analysis.sections import row_effects
from orthofit.data.sample import Sample, Variable
from orthofit.inference.estimates import Estimates
from orthofit.models.base import Model, Parameter
from orthofit.numerics.products import row_chunks
from orthofit.render.numbers import Number
from orthofit.render.plain import table_csv
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.result import DMLResult
from orthofit.work import Work


def json_record(result: DMLResult, analysis: Analysis, exhibits: dict[str, Exhibit]) -> dict[str, Any]:
    """Strict JSON has no infinity, so the end of an unbounded interval is null, as is the df of a normal one."""
    # A program wants the columns' names, not the file's long labels.
    fit = result.labelled(own_labels(analysis))
    treatments = Model.parameters(fit.model, fit.sample)
    record = {
        "n_obs": result.n_obs,
        "n_counted": result.n_counted,
        "outcome": fit.sample.outcome.name,
        **{f"outcome_{key}": value for key, value in _levels(fit.sample.outcome).items()},
        "model": fit.model.key,
        "design": fit.spec.design.design,
        "effect": fit.model.effect_name,
        "learner": result.learner,
        "n_folds": result.n_folds,
        "n_repeats": result.n_repeats,
        "seed": result.random_state,
        "level": result.ci_level,
        "vcov": fit.covariance.kind,
        "clusters": fit.sample.clustering and fit.sample.clustering.name,
        "second_clusters": fit.sample.second_clustering and fit.sample.second_clustering.name,
        "fixed_effects": [effect.name for effect in fit.sample.fixed_effects],
        "estimates": _estimates(fit.estimates, fit.parameters, fit.sample),
        **{key: _estimates(fit.family(key), each.parameters, fit.sample) for key, each in fit.families.items()},
        "findings": [
            {name: getattr(finding, name) for name in ("code", "severity", "message", "remedy")}
            for finding in result.findings
        ],
        "ledger": [asdict(entry) for entry in fit.sample.ledger],
        "baselines": {
            label: _estimates(each, treatments if len(each.theta) == len(treatments) else fit.parameters, fit.sample)
            for label, each in result.baselines().items()
        },
        "first_stage_f": result.first_stage_f,
        "anderson_rubin": result.anderson_rubin() if fit.sample.instruments else None,
        "sensitivity": result.bounds and asdict(result.bounds),
        "replay": result.replay and asdict(result.replay),
        "topics": {
            key: {"reading": each.reading, "tables": [_table(table) for table in (*each.tables, *each.row_tables)]}
            for key, each in exhibits.items()
        },
    }
    return _finite(record)


def _estimates(found: Estimates, parameters: Sequence[Parameter], sample: Sample) -> list[dict[str, Any]]:
    values = {"estimate": found.theta} | {
        name: getattr(found, name) for name in ("se", "df", "ci_lower", "ci_upper", "p_value")
    }
    return [
        {"name": each.name, "outcome": sample.outcome.name, **_levels(sample.treatments[each.treatment])}
        | ({} if each.at is None else {"at": each.at})
        | {key: float(column[row]) for key, column in values.items()}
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


def rows_csv(fit: DMLResult) -> Work[str]:
    """For each row analysed: its number in the file, fold, residuals, influence and, if asked for, effects."""
    u, v = fit.residuals
    values: list[tuple[str, Any]] = [
        ("row", fit.sample.row_numbers),
        ("fold", fit.splits[0].folds + 1),
        (f"residual of {fit.sample.outcome.name}", u),
        *((f"residual of {name}", column) for name, column in zip(fit.treatment_names, v.T, strict=True)),
        *((f"influence on {name}", column) for name, column in zip(fit.names, fit.solved[0].influence.T, strict=True)),
    ]
    if fit.spec.follow_ups.row_effects:
        found = yield from row_effects(fit)
        values += [(f"effect ({each.method})", each.effects) for each in found.methods.values()]
    text = io.StringIO()
    text.write(table_csv(Table("", columns(*(name for name, _ in values)), ())))
    for chunk in row_chunks(fit.sample.n, len(values)):
        csv.writer(text, lineterminator="\n").writerows(
            zip(*(column[chunk].tolist() for _, column in values), strict=True)
        )
    return text.getvalue()
