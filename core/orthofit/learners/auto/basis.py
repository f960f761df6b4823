"""The features that one training set calls for, in named blocks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.controls import REACH, Controls
from orthofit.learners.auto.directions import Direction, bumps, find_directions
from orthofit.learners.auto.kernel import learn_kernel
from orthofit.learners.auto.search import MOST_FACTORS, Search
from orthofit.learners.auto.span import Rows, Span, best
from orthofit.learners.auto.terms import LINE, Factor, Term, evaluate
from orthofit.numerics.products import dots, gram, mix

Block: TypeAlias = Callable[[Floats], Floats]

_EXPECTED = {"turns": 0.25, "curves": 0.25, "sheets": 0.1}
"""Per feature. These blocks hold only what is known to bend, so some of it is bound to be left."""

_FEW_ROWS = 1600
_SHEET_CENTRES = np.linspace(-2.25, 2.25, 6)
_CENTRES = np.linspace(-2.4, 2.4, 7)


@dataclass(frozen=True, eq=False)
class Basis:
    controls: Controls
    directions: list[Direction]
    blocks: dict[str, Block]
    missed: float
    """Straight lines that were barely found suggest fainter ones: this much chi-squared in all."""

    def features(self, variables: Floats, names: Iterable[str]) -> list[Floats]:
        """Each direction's index and curve follow the controls' own variables."""
        for direction in self.directions:
            index = direction.index(variables)
            variables = np.vstack([variables, index, direction.curve(index)])
        return [self.blocks[name](variables) for name in names]

    def expected(self, name: str, size: int) -> float:
        """What a block is taken to explain at the least, as a multiple of the noise variance."""
        return self.missed if name == "slopes" else size * _EXPECTED.get(name, 0.0)


def find_basis(controls: Controls, rows: Rows, tick: Callable[[], None]) -> Basis:
    search = Search(rows, tick)
    search.add_lines()
    lines, (missed, hints) = search.terms, _faint_lines(search, controls.count)
    slopes = _linear_slopes(controls, rows, search.span)
    ranked = ranked_controls(controls, rows, search.span, slopes)
    for variable in dict.fromkeys([*controls.tame[ranked].tolist(), *ranked.tolist()]):
        search.admit(variable)
    search.grow(3, 1)
    few, steered = rows.first(max(2 * _FEW_ROWS, rows.count // 2)), _steered(ranked, slopes)
    additive = evaluate(search.terms, few.variables)
    directions = find_directions(few, additive, controls.tame[steered], slopes[:, steered])
    start = search.terms
    search.grow(7, MOST_FACTORS)
    if any(_adds(search.span, each) for each in directions):
        _pursue(search, start, directions)
    else:
        directions = []

    relevance = _relevance(search, controls, directions)
    given = len(rows.variables)
    bent = [each for each in best(relevance[:given], 8).tolist() if relevance[each] > 0 and controls.continuous[each]]
    used = [at for at in range(len(directions)) if relevance[given + 2 * at : given + 2 * at + 2].any()]
    order = ranked[np.argsort(-relevance[ranked].round(3), kind="stable")]
    tame, continuous = controls.tame[order], controls.continuous[order]
    blocks: dict[str, Block] = {
        "lines": partial(evaluate, lines + hints),
        "terms": partial(evaluate, list(dict.fromkeys(search.terms + hints))),
        "slopes": controls.shrinkable,
        "turns": partial(_turns, [directions[at] for at in used], controls.tame[steered]),
        "curves": partial(_curves, [*controls.tame[bent].tolist(), *(given + 2 * at for at in used)]),
        "sheets": partial(_sheets, _interacting(search, controls, [directions[at] for at in used], relevance)),
        "squares": partial(_products, [(each, each) for each in tame[continuous].tolist()]),
        "pairs": partial(_products, list(combinations(tame[:10].tolist(), 2))),
    }
    few = rows.first(_FEW_ROWS)
    shares = relevance[order[:10]] / max(relevance[order].max(), 1e-9)
    centres = min(rows.count // 4, 80 + rows.count // 250)
    blocks["bumps"] = learn_kernel(few, evaluate(lines, few.variables), tame[:10], np.sqrt(shares) + 0.03, centres)
    return Basis(controls, directions, blocks, missed)


def _faint_lines(search: Search, controls: int) -> tuple[float, list[Term]]:
    """Lines that were barely found suggest fainter ones: their chi-squared in all, and the likeliest of them.

    The noise that those add is unrelated between targets, so with several it costs precision and brings no bias.
    """
    rows, strengths = search.rows, search.span.strengths() / search.span.design_effects()
    chance = 2 * np.log(controls) + 4 * len(rows.targets)
    missed, barely = (float(strengths[(strengths > chance) & (strengths < top * chance)].sum()) for top in (5, 3))
    count = int(min(0.45 * barely, rows.count / 8, controls / 8))
    if len(rows.targets) == 1 or controls < rows.count / 2 or not count:
        return missed / 2, []
    return missed / 2, [(Factor(each),) for each in best(search.span.gains(rows.variables), count).tolist()]


def _adds(span: Span, direction: Direction) -> bool:
    curve = direction.curve(direction.index(span.rows.variables))[None]
    effect = span.rows.score_variances(left := span.outside(curve * span.rows.root), span.residuals) / (left**2).sum()
    return bool(span.gains(curve)[0] > max(effect[0], 1) * (8 + 2 * len(direction.variables)))


def _pursue(search: Search, start: list[Term], directions: list[Direction]) -> None:
    """Search again with the directions. Either search can be led astray, so the better one picks from the other."""
    along_axes, variables = search.terms, search.rows.variables
    curves: list[Term] = []
    for direction in directions:
        index, surcharge = direction.index(variables), 3.0 * len(direction.variables)
        search.derive(index, surcharge)
        curves.append((Factor(search.derive(direction.curve(index), surcharge + 10)),))
    cost = search.cost()
    search.restart(start)
    search.offer(curves)
    search.grow(4, MOST_FACTORS)
    others = along_axes
    if cost < search.cost():
        others = search.terms
        search.restart(along_axes)
    search.offer(others)
    search.grow(2, MOST_FACTORS)


def _linear_slopes(controls: Controls, rows: Rows, span: Span) -> Floats:
    """Of the whitened targets on the tame variables; roughly, where there are many."""
    values = rows.centred(rows.variables[controls.tame])
    pulls = dots(mix(span.whitener, rows.targets * rows.root), values)
    kept = best((pulls**2).sum(axis=0), min(60, rows.count // 3))
    slopes = np.zeros_like(pulls)
    slopes[:, kept] = np.linalg.solve(gram(values[kept].T) + 10 * np.eye(len(kept)), pulls[:, kept].T).T
    return slopes


def ranked_controls(controls: Controls, rows: Rows, span: Span, slopes: Floats) -> Ints:
    """Those likeliest to bend or interact: by slope, by curvature, and by their link with the residuals' size."""
    values = rows.variables[controls.tame].clip(-REACH, REACH)
    size = np.sqrt((span.residuals**2).sum(axis=0, keepdims=True))
    signals = np.vstack([span.residuals, (size - size.mean()) / max(size.std(), 1e-9)])
    scores = 8 * np.log1p(rows.count * (slopes**2).sum(axis=0) / 8)
    for shape in (np.square, lambda v: np.abs(np.abs(v) - 0.9), lambda v: v * (np.abs(v) - 1.6)):
        features = rows.centred(shape(values))
        statistics = (dots(features, signals) ** 2).sum(axis=1) / np.maximum((features**2).sum(axis=1), 1e-6)
        scores += np.maximum(statistics - len(signals), 0) * controls.continuous
    some = best(scores, min(1000, 4 * 10**8 // (len(scores) * min(rows.count, _FEW_ROWS))))
    scores[some] += _pair_scores(values[some, :_FEW_ROWS], (span.residuals * rows.root)[:, :_FEW_ROWS])
    return best(scores, 16 if rows.count < 3000 else 24)


def _pair_scores(values: Floats, residuals: Floats) -> Floats:
    """For each variable, how far its best product with another stands out from chance."""
    noise = dots(values**2 * (residuals**2).mean(axis=0), values**2)
    statistics = sum(dots(values * each, values) ** 2 for each in residuals) / np.maximum(noise, 1e-6)
    return 3 * np.maximum(statistics.max(axis=1) - 4 * np.log(len(values)), 0)


def _steered(ranked: Ints, slopes: Floats) -> Ints:
    """The controls that a direction may load on."""
    steep = best((slopes**2).sum(axis=0), 24)
    return np.array(list(dict.fromkeys([*ranked.tolist(), *steep.tolist()])), dtype=np.intp)


def _relevance(search: Search, controls: Controls, directions: list[Direction]) -> Floats:
    """How much of the fit comes from terms that are not straight lines in each control or derived variable."""
    given, sources = len(controls.sources), controls.sources
    relevance = np.zeros(len(search.rows.variables))
    for term, gain in zip(search.terms, search.span.strengths(), strict=True):
        if len(term) > 1 or term[0].shape != LINE or term[0].variable >= controls.count:
            for variable in {factor.variable for factor in term}:
                relevance[sources[variable] if variable < given else variable] += gain
    for at, direction in enumerate(directions):
        shares = direction.loadings**2 / (direction.loadings**2).sum()
        relevance[sources[direction.variables]] += shares * relevance[given + 2 * at : given + 2 * at + 2].sum()
    return relevance


def _interacting(search: Search, controls: Controls, directions: list[Direction], relevance: Floats) -> list[Ints]:
    """The likeliest pairs of continuous controls to act together."""
    sources = controls.sources
    groups = [[each.variable for each in term if each.variable < len(sources)] for term in search.terms]
    groups += [
        each.variables[np.abs(each.loadings) > 0.5 * np.abs(each.loadings).max()].tolist() for each in directions
    ]
    within = [sorted({each for each in sources[group].tolist() if controls.continuous[each]}) for group in groups]
    pairs = list(dict.fromkeys(pair for group in within if len(group) < 5 for pair in combinations(group, 2)))
    scores = np.array([relevance[list(pair)].min() for pair in pairs])
    return [controls.tame[list(pairs[at])] for at in best(scores, 3) if scores[at] > 30]


def _sheets(pairs: list[Ints], variables: Floats) -> Floats:
    grids = [[bumps(each.clip(-3, 3), _SHEET_CENTRES, 0.85) for each in variables[pair]] for pair in pairs]
    return np.vstack([variables[:0], *(np.concatenate(first[:, None] * second) for first, second in grids)])


def _turns(directions: list[Direction], steered: Ints, variables: Floats) -> Floats:
    """Each target may turn a direction a little, so that they do not share its error."""
    values = variables[steered].clip(-REACH, REACH)
    return np.vstack([values[:0], *(each.slope(each.index(variables)) * values for each in directions)])


def _curves(chosen: list[int], variables: Floats) -> Floats:
    return np.vstack([variables[:0], *(bumps(variables[each].clip(-3, 3), _CENTRES, 0.8) for each in chosen)])


def _products(pairs: list[tuple[int, int]], variables: Floats) -> Floats:
    first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return (variables[first] * variables[second]).clip(-(REACH**2), REACH**2)
