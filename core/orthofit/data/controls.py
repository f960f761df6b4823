"""How each control is adjusted for: as a number, by indicators, or as a fixed effect.

A learner can only learn a level from other rows of that level in other folds. Where it has too few of those, or where
there are many small levels, the category is absorbed: its levels' means are taken out of the residuals.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column
from orthofit.data.design_matrix import FEWEST_SHOWN, Block, control_block, pooled
from orthofit.data.identifiers import id_findings
from orthofit.data.reference_levels import in_neutral_order, reference_by_codes
from orthofit.data.sample import FixedEffect, Sample
from orthofit.errors import Finding, Fix, counted, removal
from orthofit.numerics.averages import effective_count
from orthofit.sampling.groups import Clustering

LEAST_CLUSTERS_IN_LEVEL = 3
"""A level in fewer clusters may be held out whole."""

MANY_LEVELS, SMALL_LEVEL, VERY_MANY_LEVELS = 12, 100, 100
"""Beyond the first count with levels of fewer rows than the second, a penalty shrinks real differences away.
Beyond the third, indicators are slow whatever their size."""

LEVELS_TO_CLUSTER = 30
"""With this many, clustering by a fixed effect costs little if its rows turn out to be independent."""

_LEAST_SHARED = 0.1
"""If a smaller share of rows have company in their level, the category only names them."""


@dataclass(frozen=True, eq=False)
class EncodedControls:
    blocks: tuple[Block, ...]
    fixed_effects: tuple[FixedEffect, ...]
    clustering: Clustering | None
    findings: tuple[Finding, ...]


@dataclass(frozen=True, eq=False)
class _Category:
    column: Column
    sources: tuple[str, ...]
    counts: Ints
    learnable: Mask
    """For each level."""
    grouping: bool

    @property
    def effect(self) -> FixedEffect:
        return FixedEffect(self.column.name, self.column.values.astype(np.intp), self.sources, self.grouping)

    @property
    def alone(self) -> float:
        """The share of rows that are the only one of their level."""
        return float(np.count_nonzero(self.counts == 1) / self.counts.sum())


def encode_controls(
    columns: Sequence[Column],
    clustering: Clustering | None,
    references: Mapping[str, str] | None = None,
    pool_below: int = 0,
) -> EncodedControls:
    """Whoever sets `pool_below` has chosen how small levels are treated, so those are not absorbed.

    Levels are put in an order that cannot affect the fit, unless `references` is given, even if empty.
    """
    controls: list[Column | _Category] = []
    findings: list[Finding] = []
    for column, sources in _with_cluster_categories(columns, clustering):
        if column.kind != "category":
            controls.append(column)
            findings += id_findings(column, "control")
            continue
        unpooled = in_neutral_order(column.as_category()) if references is None else column.as_category()
        category = _category(pooled(unpooled, pool_below), sources, clustering, pool_below)
        if category.alone > 1 - _LEAST_SHARED:
            findings.append(_left_out(category))
            continue
        findings += _pooling(unpooled, category.column)
        controls.append(category)
    categories = [each for each in controls if isinstance(each, _Category)]
    groupings = [each for each in categories if each.grouping]
    # Little variation may be left within units, so that a learner's error about any category would loom large.
    absorbed = [each for each in categories if groupings or not each.learnable.all()]
    learned = [each for each in controls if each not in groupings]
    if groupings and len(learned) == 1 and learned[0] in absorbed:
        learned = []  # It has nothing to interact with.
    blocks = tuple(
        control_block(each.column, _reference(each.column, references), each.learnable)
        if isinstance(each, _Category)
        else control_block(each)
        for each in learned
    )
    clustering = clustering or _implied_clusters(groupings)
    findings += [_absorption(each, clustering) for each in absorbed if each.grouping or not each.learnable.all()]
    return EncodedControls(blocks, tuple(each.effect for each in absorbed), clustering, tuple(findings))


def _reference(column: Column, references: Mapping[str, str] | None) -> str:
    if references is None:
        return column.levels[0]
    return references.get(column.name, column.levels[reference_by_codes(column.levels, bool(column.codes))])


def _category(column: Column, sources: tuple[str, ...], clustering: Clustering | None, pool_below: int) -> _Category:
    codes = column.values.astype(np.intp)
    counts = np.bincount(codes)
    learnable = counts >= (1 if pool_below else FEWEST_SHOWN)
    if clustering:
        pairs = np.unique(codes.astype(np.int64) * len(clustering.labels) + clustering.codes)
        learnable &= np.bincount((pairs // len(clustering.labels)).astype(np.intp)) >= LEAST_CLUSTERS_IN_LEVEL
    many = not pool_below and has_many_levels(counts)
    return _Category(column, sources, counts, learnable, many or counts[~learnable].sum() > len(codes) / 2)


def categories_in(sample: Sample) -> dict[str, FixedEffect]:
    """By its name, each control that became several indicators, as a code for each row's level."""
    indicators = defaultdict[str, list[Floats]](list)
    for variable, column in zip(sample.controls, sample.x.T, strict=True):
        if variable.level is not None:
            indicators[variable.source].append(column)
    found = {}
    for source, columns in indicators.items():
        if len(columns) > 1:
            codes = np.select([each > 0 for each in columns], list(np.arange(1, len(columns) + 1)))
            found[source] = FixedEffect(source, codes, (source,))
    return found


def has_many_levels(counts: Ints) -> bool:
    return len(counts) > VERY_MANY_LEVELS or (len(counts) > MANY_LEVELS and counts.mean() < SMALL_LEVEL)


def may_mark_clusters(matrix: Floats, clustering: Clustering) -> tuple[Mask, Mask]:
    """A cheap first look at each column: might it be the cluster labels, and might it pick out one cluster?"""
    firsts = np.unique(clustering.codes, return_index=True)[1][:50]
    values, labels = matrix[firsts], clustering.labels[: len(firsts), None]
    copies = (values == labels).all(axis=0) if labels.dtype.kind in "fiu" else np.zeros(matrix.shape[1], bool)
    return copies, (values != np.median(values, axis=0)).sum(axis=0) <= 1


def _with_cluster_categories(
    columns: Sequence[Column], clustering: Clustering | None
) -> Iterator[tuple[Column, tuple[str, ...]]]:
    """The cluster column is a category whatever its type, and so are ready-made indicators of single clusters."""
    marks: dict[str, Mask] = {}
    for column in columns:
        sources = column.sources
        if clustering is None or (column.kind == "category" and len(column.levels) != 2):
            yield column, sources
            continue
        (copy,), (picks,) = may_mark_clusters(column.values[:, None], clustering)
        same = column.name == clustering.name or (copy and (column.values == clustering.labels[clustering.codes]).all())
        # A fraction measures something about its cluster, and is no code for it.
        if same and (column.values == np.floor(column.values)).all():
            yield column.as_category(), sources
        elif picks and (marked := _marked_cluster(column, clustering.codes)) is not None:
            marks[sources[0]] = marked
        else:
            yield column, sources
    if marks:
        codes = np.zeros(len(columns[0].values), np.intp)
        for marked in marks.values():
            codes[marked] = codes.max() + 1 + np.unique(codes[marked], return_inverse=True)[1]
        names = tuple(marks)
        name = names[0] if len(names) == 1 else f"{names[0]} … {names[-1]}"
        yield Column(name, "number", codes.astype(float)).as_category(), names


def _marked_cluster(column: Column, clusters: Ints) -> Mask | None:
    """The rows with one of the column's two values, if they all lie in one cluster."""
    sides = (column.values == value for value in column.two_values() or ())
    return next((side for side in sides if not np.ptp(clusters[side])), None)


def _implied_clusters(groupings: Sequence[_Category]) -> Clustering | None:
    finest = max(groupings, key=lambda each: effective_count(each.counts.astype(float)), default=None)
    if finest is None or effective_count(finest.counts[finest.counts > 1].astype(float)) < LEVELS_TO_CLUSTER - 1e-6:
        return None
    return replace(Clustering.of_column(finest.column), implied=True)


def _absorption(category: _Category, clustering: Clustering | None) -> Finding:
    name, thin = category.column.name, int(np.count_nonzero(~category.learnable))
    why = counted(len(category.counts), "level") if category.grouping else f"{counted(thin, 'level')} too thin to learn"
    message = f"'{name}' has {why}, so it is absorbed as a fixed effect: rows are compared within each level."
    if clustering and clustering.implied and clustering.name == name:
        message += " Standard errors are clustered by it."
    if category.alone <= 0.2:
        return Finding("absorbed_category", "note", message, "This adjusts for every level exactly.")
    return Finding(
        "absorbed_category",
        "warning",
        f"{message} {category.alone:.0%} of the rows are alone in their level, and have nothing to be compared with.",
        "Remove it if it only names the rows, or group it into broader levels.",
        (removal(*category.sources),),
    )


def _left_out(category: _Category) -> Finding:
    return Finding(
        "id_like_control",
        "warning",
        f"The control '{category.column.name}' is not adjusted for: with {len(category.counts):,} different values in "
        f"{category.counts.sum():,} rows it is an identifier, and leaves no like rows to compare.",
        "Remove it or, if it measures something, make it a number or group it into broader levels.",
        (removal(*category.sources),),
    )


def _pooling(column: Column, merged: Column) -> Iterator[Finding]:
    if merged is not column:
        share = np.mean(merged.values == len(merged.levels) - 1)
        yield Finding(
            "rare_levels",
            "warning",
            f"{len(column.levels) - len(merged.levels) + 1:,} rare levels of '{column.name}', holding {share:.1%} of "
            "the rows, were pooled into one, so differences among them are not adjusted for.",
            "Without pooling, they are absorbed as a fixed effect.",
            (Fix("Stop pooling", settings=(("preparation.pool_below", 0),)),),
        )
