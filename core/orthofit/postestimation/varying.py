"""The follow-ups that take columns. Each returns its answer with the fit that gave it, which may have more controls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from orthofit.checks.groups import check_groups
from orthofit.checks.modifiers import check_modifier, circular
from orthofit.data.column import Column
from orthofit.data.inputs import Labels, aligned, aligned_labels, aligned_matrix, control_column
from orthofit.data.preparing import sample_column
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError, SettingError
from orthofit.postestimation import subgroups
from orthofit.postestimation.adjusting import not_adjusted_for, with_further_controls
from orthofit.postestimation.policy import Policy
from orthofit.postestimation.policy_learning import learn_policy
from orthofit.postestimation.policy_scores import arm_costs, check_rule, effect_scores
from orthofit.postestimation.study_fit import StudyFit
from orthofit.spec.settings import MOST_GROUPS, FollowUps
from orthofit.work import Work

T = TypeVar("T")
V = TypeVar("V", bound=subgroups.Varying)
Answer: TypeAlias = Work[tuple[T, StudyFit]]

_MOST_KEPT = 4
"""How many fits with further controls are cached. Each of them holds a copy of all the controls."""


def named_column(fit: StudyFit, name: str, as_groups: bool | None = False) -> Column:
    """Look up a column that effects may vary with, in the rows analysed and under its label.

    With `as_groups`, its values are levels and any gaps are one more. None leaves that to the column's kind.
    """
    sample = fit.unlabelled.sample
    if sample.table is None:
        return replace(control_column(sample, name), name=fit.labels.get(name, name))
    own = sample.table.column(name)
    for source in map(sample.table.column, (*fit.outcome_columns, *(each.source for each in sample.treatments))):
        if own.comes_from(source):
            raise circular(own.name, source.sources[0])
    grouped = own.kind == "category" if as_groups is None else as_groups
    return replace(sample_column(sample.table, sample, name, grouped), name=fit.labels.get(own.name, own.name))


def by_name(fit: StudyFit, given: Any, as_groups: bool | None) -> Any:
    """The columns that one or more names stand for. Anything else is taken to hold values, and is returned as it is."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list | tuple) and len(names) < fit.sample.n and all(isinstance(each, str) for each in names):
        return [named_column(fit, name, as_groups) for name in names]
    return given


def adjusted_for(
    fit: StudyFit, columns: Sequence[Column], as_peers: bool = False
) -> Work[tuple[StudyFit, tuple[str, ...]]]:
    """Find the fit from which effects that vary with these columns can be taken, and name any columns that it adds.

    That is the same fit in an experiment, or if each column is a control or a function of one. Otherwise the analysis
    is fitted again, with the other columns among its controls.
    """
    _check_no_outcome(fit, columns)
    columns = [_as_used(fit, each) for each in columns]
    plain, names = fit.unlabelled, {label: name for name, label in fit.labels.items()}
    own = [replace(each, name=names.get(each.name, each.name)) for each in columns]
    lacking = not_adjusted_for(plain, own, as_peers and fit.model.conventions.as_peers)
    if not lacking:
        return fit, ()
    for each in lacking:
        check_modifier(plain.sample, each.name, each.values, ordered=each.kind != "category")
    kept = fit.refits.setdefault(adjusted_for, {})
    key = tuple((each.name, each.kind, hash(each.values.tobytes())) for each in lacking)
    if key not in kept:
        wider = yield from with_further_controls(plain, lacking)
        parts = {name: getattr(wider, name) for name in ("sample", "nuisances", "predictions")}
        kept[key] = replace(plain, **parts, _plain=None, refits={})
        if len(kept) > _MOST_KEPT:
            del kept[next(iter(kept))]
    found = kept[key].restated(spec=fit.spec).labelled(fit.labels)
    return found, tuple(fit.labels.get(each.name, each.name) for each in lacking)


def _as_used(fit: StudyFit, column: Column) -> Column:
    """The column itself, unless the model has rules of its own, such as taking its value before the treatment."""
    if not (rules := fit.effects[0].modifiers):
        return column
    _check_no_outcome(fit, [column])
    check_modifier(fit.sample, column.name, column.values, ordered=column.kind != "category")
    return rules.as_used(column)


def _varying(fit: StudyFit, columns: Sequence[Column], project: Callable[[Estimation], V]) -> Answer[V]:
    fit.require("subgroups")
    wider, added = yield from adjusted_for(fit, columns, as_peers=True)
    return replace(project(wider), added_controls=added), wider


def gate(fit: StudyFit, groups: Any, quantiles: int | None, place: int | None) -> Answer[subgroups.GroupEffects]:
    """The effect in each group or, with `quantiles`, in each of that many groups of a number."""
    groups = by_name(fit, groups, quantiles is None)
    if quantiles is None:
        labels = aligned_labels(groups, fit.sample, "groups")
        column = _as_used(fit, Column(labels.name, "category", labels.codes.astype(float), labels.levels))
        labels = Labels(column.name, column.values.astype(int), column.levels)
    else:
        column = _numeric(fit, groups, "groups")
        labels = subgroups.quantile_groups(column, FollowUps(quantiles=quantiles).quantiles)
    check_groups(fit, labels, place or 0)
    return _varying(fit, [column], lambda wider: subgroups.group_effects(wider, labels, place))


def blp(fit: StudyFit, modifiers: Any, place: int | None) -> Answer[subgroups.LinearEffect]:
    """The effect as a straight-line function of the modifiers."""
    columns = [_as_used(fit, each) for each in aligned(by_name(fit, modifiers, False), fit.sample, "modifiers")]
    encoded = aligned_matrix(columns, fit.sample, "modifiers")
    names = tuple(each.name for each in encoded.variables)
    try:
        return (
            yield from _varying(
                fit, columns, lambda wider: subgroups.linear_effect(wider, encoded.matrix, names, place)
            )
        )
    except NotEstimableError:
        # The usual cause is a rare level, which the check of subgroups can name.
        for each in columns:
            if each.kind == "category" and len(each.levels) <= MOST_GROUPS:
                check_groups(fit, Labels(each.name, each.values.astype(int), each.levels), place or 0)
        raise


def effect_curve(fit: StudyFit, variable: Any, place: int | None) -> Answer[subgroups.EffectCurve]:
    """The effect along one number."""
    column = _numeric(fit, by_name(fit, variable, False), "variable")
    return _varying(fit, [column], lambda wider: subgroups.effect_curve(wider, column, place))


def policy(
    fit: StudyFit, columns: Sequence[Column], options: FollowUps, by_level: Mapping[Any, float] | None = None
) -> Answer[Policy]:
    """The rule for whom to treat, on these columns. Costs `by_level` take the place of the options' one cost."""
    _check_no_outcome(fit, columns)
    check_rule(fit.unlabelled, columns)
    costs = arm_costs(fit.unlabelled.sample, options.cost if by_level is None else by_level)
    wider, added = yield from adjusted_for(fit, columns)
    found = learn_policy(wider, (yield from wider.cached(effect_scores)), columns, options, costs)
    return replace(found, added_controls=added), wider


def _numeric(fit: StudyFit, values: Any, role: str) -> Column:
    column, *others = aligned(values, fit.sample, role)
    if others or column.kind == "category":
        raise SettingError(f"{role} must be one numeric column here, unlike '{column.name}'.")
    return _as_used(fit, column)


def _check_no_outcome(fit: StudyFit, columns: Sequence[Column]) -> None:
    """Refuse a column that is one of several outcomes, since the treatment may move any of them."""
    for column in columns:
        if fit.outcomes and column.name in fit.outcome_columns:
            raise circular(column.name, column.name)
