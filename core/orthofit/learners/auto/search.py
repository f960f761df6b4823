"""A greedy search for the terms that any of the targets needs, in the manner of MARS (Friedman 1991)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from math import log
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.floors import FLOOR
from orthofit.learners.auto.knots import Knots
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, Rows, inverse_root, top_indices
from orthofit.learners.auto.stepwise import stepwise
from orthofit.learners.auto.terms import LINE, STEP_DOWN, STEP_UP, Factor, Term, evaluate, straight_lines, times
from orthofit.numerics.products import dots, gram, mix

Branch: TypeAlias = tuple[Term, int]
"""A term, and a variable by some function of which to multiply it."""

MOST_FACTORS = 3
"""The highest order of interaction."""

_TARGET_PRICE, _BEND_PRICE, _FACTOR_PRICE, _THREE_WAY_PRICE = 1.5, 2, 4, 4
"""Parts of a term's price: for each target, for any knot, for each further factor, and for a third variable.

Chosen on the tuning designs.
"""

_ARM_PRICE = 2
"""Added for a term that differs between arms. The arms' own means are free, and so always stay."""

_KNOT_PRICES = (0, 8, 8, 4, 4, 2, 2)
"""Added for each knot, by shape. A step has the most ways to fit noise. Chosen on the tuning designs."""

_ROWS_PER_TERM, _MOST_TERMS, _ROWS_PER_EXTRA_TERM = 5, 40, 400
"""Caps on the terms: each needs a few rows, and beyond a fixed number many rows, to bound the time."""

_LINE_ROUNDS, _LINES_OFFERED, _LINES_TO_GO_ON = 4, 40, 3
"""Caps on the time for straight lines: rounds, lines offered in each, and how many must be taken for another."""

_IDLE_GAIN, _IDLE_ROWS_PER_GAIN, _MOST_IDLE = 2, 500, 2
"""A round is idle if it lowers the cost by less than this, plus 1 for so many rows.

So many idle rounds end a search, to save time.
"""

_BRANCHES = 6
"""New branches scanned in a round, and also knots moved. It caps the time."""

_COARSE = 5
"""Branches are screened by this many functions of each variable, a line and steps, which is cheaper than a scan."""

_LEAST_ROW_NOISE, _SCREEN_LENIENCY = 0.5, 1.2
"""In that screen, a floor on each row's squared residual, and a divisor of the variance.

Chosen on the tuning designs.
"""

_SCREEN_STEPS_PRICE, _MAIN_EFFECT_BONUS, _WORTH_SCANNING = 2, 5, 9
"""In that screen, the charge for using the steps, the start given to a lone variable, and the score to pass.

Chosen on the tuning designs.
"""

_SMOOTH_ALONE, _SMOOTH_IN_PRODUCT = 5, 2
"""The bumps and ramps proposed for a variable alone, and as a factor of a product. Chosen on the tuning designs."""

_TRIPLE_ROWS, _TRIPLE_VARIABLES, _TRIPLE_ROUNDS = 3000, 12, 2
"""Caps on the time of the search among all products of three lines."""


class TermSearch:
    """Forward and backward selection of `terms`, whose least-squares fit is `span`.

    A term stays if its gain, a chi-squared statistic over all the targets, exceeds its *price*: about the largest gain
    that chance gives among terms of its kind.
    """

    def __init__(self, rows: Rows, tick: Callable[[], None], arms: Sequence[int] = ()) -> None:
        self.rows, self._tick = rows, tick
        self._arms = arms
        self._price_parts: dict[Term, tuple[float, float]] = {}
        self._known: dict[Factor, Floats] = {}
        self.restart(straight_lines(arms))
        self.knots: dict[int, Knots] = {}
        """Of the variables that may enter otherwise than as a straight line."""
        self._given = len(rows.variables)
        self._surcharges: dict[int, float] = {}
        self._coarse: list[Floats] = []
        self._stacked = self._squared = np.empty((0, rows.count))
        self._most = min(rows.count // _ROWS_PER_TERM, _MOST_TERMS + rows.count // _ROWS_PER_EXTRA_TERM)

    def allow_bends(self, variable: int) -> None:
        """Let a variable bend and interact."""
        knots = self.knots[variable] = Knots(variable, self.rows.variables[variable])
        terms = [(factor,) for factor in (Factor(variable), *knots.steps(_COARSE - 1))]
        centred = self.rows.centred(evaluate(terms, self.rows.variables))
        self._coarse.append(mix(inverse_root(gram(centred.T)), centred))

    def add_derived(self, values: Floats, surcharge: float) -> int:
        """Add a variable that was itself fitted, so that its terms must gain `surcharge` more. Returns its number."""
        self.rows = replace(self.rows, variables=np.vstack([self.rows.variables, values]))
        variable = len(self.rows.variables) - 1
        self._surcharges[variable] = surcharge
        self.allow_bends(variable)
        return variable

    def add_lines(self) -> None:
        """Select among straight lines in all the variables."""
        centred = self.rows.centred(self.rows.variables)
        squares = np.maximum((centred**2).sum(axis=1), FLOOR)
        for _ in range(_LINE_ROUNDS):
            scores = (dots(centred, self.span.residuals) ** 2).sum(axis=1) / squares
            if len(self.offer(straight_lines(top_indices(scores, _LINES_OFFERED)))) < _LINES_TO_GO_ON:
                return

    def grow(self, rounds: int, factors: int) -> None:
        """Add terms of up to `factors` factors. Each round scans promising branches, and moves the newest knots."""
        newest: list[Term] = []
        spent: set[Branch] = set()
        idle = 0
        for round_ in range(rounds):
            before = self.cost()
            fresh = self._promising(factors, spent)
            moves = [(term[:at] + term[at + 1 :], term[at].variable) for term in newest for at in range(len(term))]
            moves = [branch for branch in dict.fromkeys(moves) if branch[1] in self.knots and branch not in fresh]
            if not (branches := fresh + moves[:_BRANCHES]) and not self._arms:
                return
            triples = self._triples() if factors > 2 and round_ < _TRIPLE_ROUNDS else []
            newest = self.offer(self._candidates(branches) + triples + self._in_arms())
            idle += self.cost() > before - _IDLE_GAIN - self.rows.count / _IDLE_ROWS_PER_GAIN
            if idle == _MOST_IDLE:
                return
            spent |= {(parent, variable) for parent, variable in fresh if not _grew(newest, parent, variable)}
            newest = sorted(newest, key=len, reverse=True)

    def restart(self, terms: list[Term]) -> None:
        """Go on from these terms, in place of those chosen so far."""
        self.terms, self.span = terms, OrthogonalBasis(self.rows, self._values(terms))

    def cost(self) -> float:
        """The information criterion that the search lowers: the fit's loss plus the terms' prices."""
        return float(self.span.loss + self._prices(self.terms).sum())

    def offer(self, candidates: list[Term]) -> list[Term]:
        """Select stepwise among the present terms and the candidates. Returns the candidates that were taken."""
        self._tick()
        pool = list(dict.fromkeys([*self.terms, *filter(None, candidates)]))
        held = len(self.terms)
        kept, self.span = stepwise(self.span, self._values(pool[held:]), self._prices(pool), self._most)
        self.terms = [pool[at] for at in kept]
        self._known = {factor: self._known[factor] for term in self.terms for factor in term}
        return self.terms[np.count_nonzero(kept < held) :]

    def _values(self, terms: list[Term]) -> Floats:
        return evaluate(terms, self.rows.variables, self._known)

    def _prices(self, terms: list[Term]) -> Floats:
        """About the largest chi-squared statistic that chance gives among terms of the same kind."""
        used = {factor.variable for term in self.terms for factor in term}
        entry = 2 * log(1 + self._given / (1 + len(used)))
        for term in terms:
            if term not in self._price_parts:
                self._price_parts[term] = self._price(term)
        return np.reshape([self._price_parts[term] for term in terms], (-1, 2)) @ [1.0, entry]

    def _price(self, term: Term) -> tuple[float, float]:
        """The part that is fixed, and the multiple of what it costs to pick one of the variables."""
        common = [factor for factor in term if factor.variable not in self._arms]
        if not common and term == (Factor(term[0].variable),):
            return 0.0, 0.0
        knots = sum(_KNOT_PRICES[factor.shape] for factor in common if self._bends(factor))
        further, three_way = max(len(common) - 1, 0), len({factor.variable for factor in common}) > 2
        fixed = _TARGET_PRICE * len(self.rows.targets) + max(self._surcharges.get(each.variable, 0.0) for each in term)
        fixed += _BEND_PRICE * (knots > 0) + knots + _FACTOR_PRICE * further + _THREE_WAY_PRICE * three_way
        return fixed + _ARM_PRICE * (len(common) < len(term)), 1 + further / 2

    def _bends(self, factor: Factor) -> bool:
        return factor.shape != LINE and len(self.knots[factor.variable].places) > 1

    def _promising(self, factors: int, spent: set[Branch]) -> list[Branch]:
        """The branches, not yet `spent`, along which a coarse screen finds most in the residuals."""
        parents: list[Term] = [()]
        if factors > 1:
            parts = [part for term in self.terms for size in range(1, factors) for part in combinations(term, size)]
            parents = list(dict.fromkeys([(), *parts, *straight_lines(self.knots)]))
        values = self._values(parents)
        values[1:] -= values[1:].mean(axis=1, keepdims=True)
        residuals, variables = self.span.residuals, list(self.knots)
        firsts = np.cumsum([0, *map(len, self._coarse)])
        if len(self._stacked) < firsts[-1]:
            self._stacked = np.vstack(self._coarse)
            self._squared = self._stacked**2
        cross = sum(dots(values * each, self._stacked) ** 2 for each in residuals)
        row_noise = np.maximum((residuals**2).mean(axis=0), _LEAST_ROW_NOISE)
        noise = dots(values**2 * row_noise, self._squared) / _SCREEN_LENIENCY
        excess = np.where(noise > FLOOR, cross / np.maximum(noise, FLOOR) - len(residuals), 0.0)
        scores = np.maximum(excess[:, firsts[:-1]], np.add.reduceat(excess, firsts[:-1], axis=1) - _SCREEN_STEPS_PRICE)
        scores[0] += _MAIN_EFFECT_BONUS
        places = [divmod(place, len(variables)) for place in top_indices(scores, len(spent) + _BRANCHES).tolist()]
        branches = [(parents[row], variables[at]) for row, at in places if scores[row, at] > _WORTH_SCANNING]
        return [branch for branch in branches if branch not in spent][:_BRANCHES]

    def _candidates(self, branches: list[Branch]) -> list[Term]:
        """The best terms along each branch, with their simpler relatives."""
        known = np.ascontiguousarray(np.vstack([self.span.basis, self.span.residuals]).T)
        candidates = straight_lines(self.knots)
        for parent, variable in branches:
            line, knots = Factor(variable), self.knots[variable]
            values = self._values([parent])[0]
            found = knots.scan(self.span, known, values, _SMOOTH_IN_PRODUCT if parent else _SMOOTH_ALONE)
            candidates += [parent, *(times(parent, factor) for factor in (line, *found))]
            if parent:
                candidates += [(factor,) for factor in found[::2]]
            elif len(knots.places) > 1:
                candidates += [(line, line), (line, line, line)]
        return candidates

    def _in_arms(self) -> list[Term]:
        """The likeliest of the chosen terms to differ between arms, or to hold in only one."""
        common = [term for term in self.terms if not any(factor.variable in self._arms for factor in term)]
        sides = [
            Factor(arm, shape) for arm in self._arms for shape in (STEP_UP, STEP_DOWN)[: 1 + (len(self._arms) == 1)]
        ]
        if not (common and sides):
            return []
        values = self._values(common)
        gains = np.array([self.span.gains(values * side.of(self.rows.variables)) for side in sides[: len(self._arms)]])
        best = [divmod(place, len(common)) for place in top_indices(gains, _BRANCHES).tolist()]
        return [times(common[at], side) for arm, at in best for side in sides if side.variable == self._arms[arm]]

    def _triples(self) -> list[Term]:
        """A product of three lines can hide from every pair of them."""
        variables = list(self.knots)[:_TRIPLE_VARIABLES]
        if len(variables) < 3:
            return []
        values, (first, second) = self.rows.variables[variables, :_TRIPLE_ROWS], np.triu_indices(len(variables), 1)
        pairs = values[first] * values[second]
        cross = sum(dots(pairs, values * each) ** 2 for each in self.span.residuals[:, :_TRIPLE_ROWS])
        scores = cross / np.maximum(dots(pairs**2, values**2), FLOOR) * (second[:, None] < np.arange(len(variables)))
        pair, third = divmod(int(top_indices(scores, 1)[0]), len(variables))
        return [tuple(sorted(Factor(variables[place]) for place in (first[pair], second[pair], third)))]


def _grew(newest: list[Term], parent: Term, variable: int) -> bool:
    return any({*parent} <= {*term} and any(factor.variable == variable for factor in term) for term in newest)
