"""The features that one training set calls for, in named blocks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.codes import find_codes, indicators
from orthofit.learners.auto.controls import REACH, Controls
from orthofit.learners.auto.directions import Direction, bumps, find_directions
from orthofit.learners.auto.kernel import learn_kernel
from orthofit.learners.auto.screening import FEW_ROWS, faint_lines, linear_slopes, ranked_controls, steering
from orthofit.learners.auto.search import MOST_FACTORS, Search
from orthofit.learners.auto.span import Rows, Span, best
from orthofit.learners.auto.terms import LINE, Factor, Term, evaluate

Block: TypeAlias = Callable[[Floats], Floats]

_EXPECTED = {"turns": 0.25, "curves": 0.25, "sheets": 0.1, "levels": 4.0}
"""Per feature. These blocks hold only what is known to bend, so some of it is bound to be left."""

_SCARCE = 0.15
"""A term with less than this share of its variance in the other arm belongs to a region that this arm hardly enters."""

_SHEET_CENTRES = np.linspace(-2.25, 2.25, 6)
_CENTRES = np.linspace(-2.4, 2.4, 7)


@dataclass(frozen=True, eq=False)
class Basis:
    controls: Controls
    directions: list[Direction]
    blocks: dict[str, Block]
    missed: float
    """Straight lines that were barely found suggest fainter ones: this much chi-squared in all."""
    noise: float
    """The share of the first target's variance that the terms leave."""

    def features(self, variables: Floats, names: Iterable[str]) -> list[Floats]:
        """Each direction's index and curve follow the controls' own variables."""
        for direction in self.directions:
            index = direction.index(variables)
            variables = np.vstack([variables, index, direction.curve(index)])
        return [self.blocks[name](variables) for name in names]

    def expected(self, name: str, size: int) -> float:
        """What a block is taken to explain at the least, as a multiple of the noise variance."""
        return self.missed if name == "slopes" else size * _EXPECTED.get(name, 0.0)


def find_basis(controls: Controls, rows: Rows, tick: Callable[[], None], others: Rows | None = None) -> Basis:
    """`others` are the other arm's rows, with the one target in the same units."""
    search = Search(rows, tick)
    search.add_lines()
    lines, (missed, hints) = search.terms, faint_lines(search, controls.count)
    codes = find_codes(rows, search.span.residuals, controls.count)
    slopes, ranked = _add_bends(controls, search)
    few, steered = rows.first(max(2 * FEW_ROWS, rows.count // 2)), steering(ranked, slopes)
    additive = evaluate(search.terms, few.variables)
    directions = find_directions(few, additive, controls.tame[steered], slopes[:, steered])
    start = search.terms
    search.grow(7, MOST_FACTORS)
    if any(_adds(search.span, each) for each in directions):
        _pursue(search, start, directions)
    else:
        directions = []

    fixed = {"lines": lines + hints, "terms": list(dict.fromkeys(search.terms + hints))}
    blocks: dict[str, Block] = {name: partial(evaluate, terms) for name, terms in fixed.items()}
    blocks["levels"] = partial(indicators, codes)
    blocks |= _shrunken_blocks(controls, search, lines, directions, ranked, steered)
    blocks["borrowed"] = _borrowed(controls, search, others, tick) if others else partial(evaluate, [])
    return Basis(controls, directions, blocks, missed, 1 / search.span.whitener[0, 0] ** 2)


def _add_bends(controls: Controls, search: Search) -> tuple[Floats, Ints]:
    """Let the likeliest controls bend, each alone. Returns every control's linear slopes, and those likeliest."""
    slopes = linear_slopes(controls, search.rows, search.span)
    ranked = ranked_controls(controls, search.rows, search.span, slopes)
    for variable in dict.fromkeys([*controls.tame[ranked].tolist(), *ranked.tolist()]):
        search.admit(variable)
    search.grow(3, 1)
    return slopes, ranked


def _borrowed(controls: Controls, own: Search, others: Rows, tick: Callable[[], None]) -> Block:
    """The other arm's terms in regions where this arm has too few rows to have found them.

    Each is scaled by its coefficient there, so that a coefficient of 1 here leaves the effect as it is elsewhere.
    """
    search = Search(others, tick)
    search.add_lines()
    _add_bends(controls, search)
    here, there = (evaluate(search.terms, rows.variables).var(axis=1) for rows in (own.rows, others))
    scarce = np.flatnonzero(here < _SCARCE * there)
    return partial(_scaled, [search.terms[at] for at in scarce], search.span.coefficients()[scarce, 0])


def _scaled(terms: list[Term], sizes: Floats, variables: Floats) -> Floats:
    return evaluate(terms, variables) * sizes[:, None]


def _shrunken_blocks(
    controls: Controls,
    search: Search,
    lines: list[Term],
    directions: list[Direction],
    ranked: Ints,
    steered: Ints,
) -> dict[str, Block]:
    """Smooth features of the controls that the search found to matter, for what its terms leave."""
    relevance = _relevance(search, controls, directions)
    rows, given = search.rows, len(controls.sources)
    bent = [each for each in best(relevance[:given], 8).tolist() if relevance[each] > 0 and controls.continuous[each]]
    used = [at for at in range(len(directions)) if relevance[given + 2 * at : given + 2 * at + 2].any()]
    order = ranked[np.argsort(-relevance[ranked].round(3), kind="stable")]
    tame, continuous = controls.tame[order], controls.continuous[order]
    blocks: dict[str, Block] = {
        "slopes": controls.shrinkable,
        "turns": partial(_turns, [directions[at] for at in used], controls.tame[steered]),
        "curves": partial(_curves, [*controls.tame[bent].tolist(), *(given + 2 * at for at in used)]),
        "sheets": partial(_sheets, _interacting(search, controls, [directions[at] for at in used], relevance)),
        "squares": partial(_products, [(each, each) for each in tame[continuous].tolist()]),
        "pairs": partial(_products, list(combinations(tame[:10].tolist(), 2))),
    }
    few = rows.first(FEW_ROWS)
    shares = relevance[order[:10]] / max(relevance[order].max(), 1e-9)
    centres = min(max(rows.count // 4, 1), 80 + rows.count // 250)
    blocks["bumps"] = learn_kernel(few, evaluate(lines, few.variables), tame[:10], np.sqrt(shares) + 0.03, centres)
    return blocks


def _adds(span: Span, direction: Direction) -> bool:
    """Whether the curve still helps once the search along the axes is done."""
    curve = direction.curve(direction.index(span.rows.variables))[None]
    left = span.outside(curve * span.rows.root)
    effect = span.rows.score_variances(left, span.residuals) / max((left**2).sum(), 1e-12)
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
