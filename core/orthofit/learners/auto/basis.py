"""The features that one training set calls for, in named blocks.

"lines" and "terms" are what stepwise selection chose among straight lines, and among all shapes. The rest are
shrunk by a ridge: "slopes" (every control), "levels" (indicators of codes), "tilts" (small changes to a direction),
"curves" and "surfaces" (bumps in one and two controls), "squares", "pairs" (products), "bumps" (the kernel's features),
and "arm terms" and "arm slopes" (how those differ between arms).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.codes import find_codes, indicators
from orthofit.learners.auto.controls import CLIP_SD, Controls
from orthofit.learners.auto.directions import LOADING_PRICE, Direction, bumps, find_directions, hints_at_direction
from orthofit.learners.auto.floors import COARSE_FLOOR, FLOOR
from orthofit.learners.auto.kernel import ROWS_PER_CENTRE, learn_kernel
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, Rows, top_indices
from orthofit.learners.auto.screening import FEW_ROWS, index_controls, linear_slopes, missed_lines, ranked_controls
from orthofit.learners.auto.search import MOST_FACTORS, TermSearch
from orthofit.learners.auto.terms import LINE, Factor, Term, evaluate, straight_lines

Block: TypeAlias = Callable[[Floats], Floats]

_EXPECTED = {"tilts": 0.25, "curves": 0.25, "surfaces": 0.1, "levels": 4.0}
"""The least that each feature of a block is taken to explain, as a multiple of the noise variance.

These blocks hold only what is known to bend, so some of it is bound to be left. Chosen on the tuning designs.
"""

_ADDITIVE_ROUNDS, _INTERACTION_ROUNDS, _DIRECTION_ROUNDS, _MERGING_ROUNDS = 3, 7, 4, 2
"""The most rounds in each stage of the search for terms, in the order they run. They cap its time."""

_KEEP_PRICE, _KEEP_PRICE_PER_LOADING = 8, 2
"""The gain that a direction must still show once the search along the axes is done. Chosen on the tuning designs."""

_CURVE_SURCHARGE = 10
"""A direction's curve was fitted to these rows, so it must gain this much more than its index.

Chosen on the tuning designs.
"""

_MOST_CURVES, _MOST_SURFACES, _MOST_JOINT = 8, 3, 10
"""Caps on the basis: controls with a curve, pairs with a surface, and controls in products and in the kernel."""

_SURFACE_RELEVANCE = 30
"""The gain that each of two controls must show for the pair to get a surface. Chosen on the tuning designs."""

_MAIN_LOADING, _MOST_MAIN_LOADINGS = 0.5, 4
"""A direction suggests surfaces if at most so many loadings exceed this share of its largest.

Chosen on the tuning designs.
"""

_CURVE_CENTRES, _CURVE_WIDTH = np.linspace(-2.4, 2.4, 7), 0.8
"""The bumps of a curve, in standard deviations. They are as wide as they are far apart, so they sum smoothly."""

_SURFACE_CENTRES, _SURFACE_WIDTH = np.linspace(-2.25, 2.25, 6), 0.85
"""The same along each side of a surface, which has a feature for every pair of them."""

_BUMP_CLIP = 3
"""Curves and surfaces are level beyond this many standard deviations, where their bumps would fade to zero."""

_KERNEL_CENTRES, _ROWS_PER_EXTRA_CENTRE = 80, 250
"""The kernel's centres, and the rows that earn it one more. Chosen on the tuning designs."""

_KERNEL_ROWS = 1200
"""The rows on which the kernel's metric is tuned. It caps the time."""

_LEAST_KERNEL_WEIGHT = 0.03
"""Added to each control's weight in the first metric. A control with none could never gain any."""

_RELEVANCE_DECIMALS = 3
"""Relevance is rounded before sorting, so that rounding error does not decide the order."""


@dataclass(frozen=True, eq=False)
class Basis:
    """The features that were found for one training set. Each block maps variables × rows to features × rows."""

    controls: Controls
    directions: list[Direction]
    blocks: dict[str, Block]
    missed: float
    """Straight lines that were barely found suggest fainter ones: this much chi-squared in all."""

    def features(self, variables: Floats, names: Iterable[str]) -> list[Floats]:
        """The named blocks' features, from the controls' variables.

        Each direction adds its index and curve to those.
        """
        for direction in self.directions:
            index = direction.index(variables)
            variables = np.vstack([variables, index, direction.curve(index)])
        return [self.blocks[name](variables) for name in names]

    def expected(self, name: str, size: int) -> float:
        """What a block is taken to explain at the least, as a multiple of the noise variance."""
        return self.missed if name == "slopes" else size * _EXPECTED.get(name, 0.0)


def find_basis(controls: Controls, rows: Rows, tick: Callable[[], None]) -> Basis:
    """Search the rows for terms and directions, and build the shrunken blocks around what is found.

    `tick` is called often, to report progress.
    """
    arms = list(controls.arms)
    search = TermSearch(rows, tick, arms)
    search.add_lines()
    lines, (missed, weak_lines) = search.terms, missed_lines(search, controls.count)
    codes = find_codes(rows, search.span.residuals, controls.count)
    slopes, ranked = _add_bends(controls, search)
    few, loaded = rows.first(max(2 * FEW_ROWS, rows.count // 2)), index_controls(ranked, slopes)
    start, along = search.terms, (controls.light_tailed[loaded], slopes[:, loaded])
    search.grow(_INTERACTION_ROUNDS, MOST_FACTORS)
    # A faint direction is worth the time where rows are few, or where several targets could share the error.
    hinted = rows.count <= FEW_ROWS or len(rows.targets) > 1 or hints_at_direction(search.span, *along)
    directions = find_directions(few, evaluate(start, few.variables), *along) if hinted else []
    if any(_still_helps(search.span, each) for each in directions):
        _search_with_directions(search, start, directions)
    else:
        directions = []

    fixed = {"lines": lines + weak_lines, "terms": list(dict.fromkeys(search.terms + weak_lines))}
    blocks: dict[str, Block] = {name: partial(evaluate, terms) for name, terms in fixed.items()}
    blocks["levels"] = partial(indicators, codes)
    blocks |= _shrunken_blocks(controls, search, lines, directions, ranked, loaded)
    blocks["arm terms"] = _by_arm(search.terms, arms, search.rows)
    blocks["arm slopes"] = _by_arm(list(dict.fromkeys(lines + straight_lines(ranked))), arms, rows)
    return Basis(controls, directions, blocks, missed)


def _add_bends(controls: Controls, search: TermSearch) -> tuple[Floats, Ints]:
    """Let the likeliest controls bend, each alone. Returns every control's linear slopes, and those likeliest."""
    slopes = linear_slopes(controls, search.rows, search.span)
    ranked = ranked_controls(controls, search.rows, search.span, slopes)
    for variable in dict.fromkeys([*controls.light_tailed[ranked].tolist(), *ranked.tolist(), *controls.arms]):
        search.allow_bends(variable)
    search.grow(_ADDITIVE_ROUNDS, 1)
    return slopes, ranked


def _by_arm(terms: list[Term], arms: list[int], rows: Rows) -> Block:
    """How each of these terms may differ between arms, unless it already does. All are brought to one scale."""
    common = [term for term in terms if arms and not any(factor.variable in arms for factor in term)]
    values = evaluate(common, rows.variables)
    return partial(_times_arms, common, values.mean(axis=1), np.maximum(values.std(axis=1), COARSE_FLOOR), arms)


def _times_arms(terms: list[Term], centres: Floats, scales: Floats, arms: list[int], variables: Floats) -> Floats:
    values = (evaluate(terms, variables) - centres[:, None]) / scales[:, None]
    return np.vstack([values[:0], *(values * variables[arm] for arm in arms)])


def _shrunken_blocks(
    controls: Controls,
    search: TermSearch,
    lines: list[Term],
    directions: list[Direction],
    ranked: Ints,
    loaded: Ints,
) -> dict[str, Block]:
    """Smooth features of the controls that the search found to matter, for what its terms leave."""
    relevance = _relevance(search, controls, directions)
    rows, given = search.rows, len(controls.sources)
    leading = top_indices(relevance[:given], _MOST_CURVES).tolist()
    bent = [each for each in leading if relevance[each] > 0 and controls.continuous[each]]
    used = [at for at in range(len(directions)) if relevance[given + 2 * at : given + 2 * at + 2].any()]
    fitted = [directions[at] for at in used]
    ranked = np.append(ranked, [arm for arm in controls.arms if relevance[arm] and arm not in ranked]).astype(np.intp)
    order = ranked[np.argsort(-relevance[ranked].round(_RELEVANCE_DECIMALS), kind="stable")]
    light_tailed, continuous = controls.light_tailed[order], controls.continuous[order]
    blocks: dict[str, Block] = {
        "slopes": controls.shrinkable,
        "tilts": partial(_tilts, fitted, controls.light_tailed[loaded]),
        "curves": partial(_curves, [*controls.light_tailed[bent].tolist(), *(given + 2 * at for at in used)]),
        "surfaces": partial(_surfaces, _interacting_pairs(search, controls, fitted, relevance)),
        "squares": partial(_products, [(each, each) for each in light_tailed[continuous].tolist()]),
        "pairs": partial(_products, list(combinations(light_tailed[:_MOST_JOINT].tolist(), 2))),
    }
    few = rows.first(_KERNEL_ROWS)
    weights = np.sqrt(relevance[order[:_MOST_JOINT]] / max(relevance[order].max(), FLOOR)) + _LEAST_KERNEL_WEIGHT
    centres = min(max(rows.count // ROWS_PER_CENTRE, 1), _KERNEL_CENTRES + rows.count // _ROWS_PER_EXTRA_CENTRE)
    blocks["bumps"] = learn_kernel(few, evaluate(lines, few.variables), light_tailed[:_MOST_JOINT], weights, centres)
    return blocks


def _still_helps(span: OrthogonalBasis, direction: Direction) -> bool:
    """Whether the curve still helps once the search along the axes is done."""
    curve = direction.curve(direction.index(span.rows.variables))
    price = _KEEP_PRICE + _KEEP_PRICE_PER_LOADING * len(direction.variables)
    return bool(span.gains(curve[None])[0] > span.design_effect(curve) * price)


def _search_with_directions(search: TermSearch, start: list[Term], directions: list[Direction]) -> None:
    """Search again with the directions. Either search can be led astray, so the better one picks from the other."""
    along_axes, variables = search.terms, search.rows.variables
    curves: list[Term] = []
    for direction in directions:
        index, surcharge = direction.index(variables), LOADING_PRICE * len(direction.variables)
        search.add_derived(index, surcharge)
        curves.append((Factor(search.add_derived(direction.curve(index), surcharge + _CURVE_SURCHARGE)),))
    cost = search.cost()
    search.restart(start)
    search.offer(curves)
    search.grow(_DIRECTION_ROUNDS, MOST_FACTORS)
    others = along_axes
    if cost < search.cost():
        others = search.terms
        search.restart(along_axes)
    search.offer(others)
    search.grow(_MERGING_ROUNDS, MOST_FACTORS)


def _relevance(search: TermSearch, controls: Controls, directions: list[Direction]) -> Floats:
    """How much of the fit comes from terms that are not straight lines in each control or derived variable."""
    given, sources = len(controls.sources), controls.sources
    relevance = np.zeros(len(search.rows.variables))
    for term, gain in zip(search.terms, search.span.wald_statistics(), strict=True):
        if len(term) > 1 or term[0].shape != LINE or term[0].variable >= controls.count:
            for variable in {factor.variable for factor in term}:
                relevance[sources[variable] if variable < given else variable] += gain
    for at, direction in enumerate(directions):
        shares = direction.loadings**2 / (direction.loadings**2).sum()
        relevance[sources[direction.variables]] += shares * relevance[given + 2 * at : given + 2 * at + 2].sum()
    return relevance


def _interacting_pairs(
    search: TermSearch, controls: Controls, directions: list[Direction], relevance: Floats
) -> list[Ints]:
    """The likeliest pairs of continuous controls to act together."""
    sources = controls.sources
    groups = [[each.variable for each in term if each.variable < len(sources)] for term in search.terms]
    for direction in directions:
        sizes = np.abs(direction.loadings)
        groups.append(direction.variables[sizes > _MAIN_LOADING * sizes.max()].tolist())
    within = [sorted({each for each in sources[group].tolist() if controls.continuous[each]}) for group in groups]
    small = [group for group in within if len(group) <= _MOST_MAIN_LOADINGS]
    pairs = list(dict.fromkeys(pair for group in small for pair in combinations(group, 2)))
    scores = np.array([relevance[list(pair)].min() for pair in pairs])
    chosen = [pairs[at] for at in top_indices(scores, _MOST_SURFACES) if scores[at] > _SURFACE_RELEVANCE]
    return [controls.light_tailed[list(pair)] for pair in chosen]


def _clipped_bumps(values: Floats, centres: Floats, width: float) -> Floats:
    return bumps(values.clip(-_BUMP_CLIP, _BUMP_CLIP), centres, width)


def _surfaces(pairs: list[Ints], variables: Floats) -> Floats:
    """For each pair of variables, every product of a bump in one with a bump in the other."""
    grids = [[_clipped_bumps(each, _SURFACE_CENTRES, _SURFACE_WIDTH) for each in variables[pair]] for pair in pairs]
    return np.vstack([variables[:0], *(np.concatenate(first[:, None] * second) for first, second in grids)])


def _tilts(directions: list[Direction], loaded: Ints, variables: Floats) -> Floats:
    """Each curve's derivatives in its loadings. With them each target can tilt a direction, and not share its error."""
    values = variables[loaded].clip(-CLIP_SD, CLIP_SD)
    return np.vstack([values[:0], *(each.slope(each.index(variables)) * values for each in directions)])


def _curves(chosen: list[int], variables: Floats) -> Floats:
    curves = [_clipped_bumps(variables[each], _CURVE_CENTRES, _CURVE_WIDTH) for each in chosen]
    return np.vstack([variables[:0], *curves])


def _products(pairs: list[tuple[int, int]], variables: Floats) -> Floats:
    first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return (variables[first] * variables[second]).clip(-(CLIP_SD**2), CLIP_SD**2)
