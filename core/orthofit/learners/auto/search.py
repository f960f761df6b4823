"""A greedy search for the terms that any of the targets needs, in the manner of MARS (Friedman 1991)."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from math import log
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.knots import Knots
from orthofit.learners.auto.span import Rows, Span, best
from orthofit.learners.auto.terms import LINE, Factor, Term, evaluate, stepwise, times
from orthofit.numerics.products import dots

Branch: TypeAlias = tuple[Term, int]
"""A term, and a variable by some function of which to multiply it."""

MOST_FACTORS = 3
_KNOT_PRICES = (0, 8, 8, 4, 4, 2, 2)
"""By shape. A step has the most ways to fit noise."""

_BRANCHES = 6
_TRIPLE_ROWS = 3000
_COARSE = 5
"""Functions of each variable by which branches are screened."""


class Search:
    def __init__(self, rows: Rows, tick: Callable[[], None]) -> None:
        self.rows, self._tick = rows, tick
        self.terms: list[Term] = []
        self.span = Span(rows, evaluate([], rows.variables))
        self.knots: dict[int, Knots] = {}
        """Of the variables that may enter otherwise than as a straight line."""
        self._given = len(rows.variables)
        self._surcharges: dict[int, float] = {}
        self._coarse = np.empty((0, rows.count))
        self._most = min(rows.count // 5, 40 + rows.count // 400)

    def admit(self, variable: int) -> None:
        """Let a variable bend and interact."""
        knots = self.knots[variable] = Knots(variable, self.rows.variables[variable])
        factors = [Factor(variable), *knots.steps(_COARSE - 1)]
        coarse = np.zeros((_COARSE, self.rows.count))
        coarse[: len(factors)] = Span(self.rows, evaluate([(each,) for each in factors], self.rows.variables)).basis[1:]
        self._coarse = np.vstack([self._coarse, coarse])

    def derive(self, values: Floats, surcharge: float) -> int:
        """Add a variable that was itself fitted, and so must earn more."""
        self.rows = replace(self.rows, variables=np.vstack([self.rows.variables, values]))
        variable = len(self.rows.variables) - 1
        self._surcharges[variable] = surcharge
        self.admit(variable)
        return variable

    def add_lines(self) -> None:
        centred = self.rows.centred(self.rows.variables)
        squares = np.maximum((centred**2).sum(axis=1), 1e-9)
        for _ in range(4):
            scores = (dots(centred, self.span.residuals) ** 2).sum(axis=1) / squares
            if len(self.offer([(Factor(variable),) for variable in best(scores, 40).tolist()])) < 3:
                return

    def grow(self, rounds: int, factors: int) -> None:
        """Each round scans the most promising branches, and moves the knots of the newest terms."""
        newest: list[Term] = []
        spent: set[Branch] = set()
        idle = 0
        for round_ in range(rounds):
            before = self.cost()
            fresh = self._promising(factors, spent)
            moves = [(term[:at] + term[at + 1 :], term[at].variable) for term in newest for at in range(len(term))]
            moves = [branch for branch in dict.fromkeys(moves) if branch[1] in self.knots and branch not in fresh]
            if not (branches := fresh + moves[:_BRANCHES]):
                return
            newest = self.offer(self._candidates(branches) + (self._triples() if factors > 2 and round_ < 2 else []))
            idle += self.cost() > before - 2 - self.rows.count / 500
            if idle == 2:
                return
            spent |= {(parent, variable) for parent, variable in fresh if not _grew(newest, parent, variable)}
            newest = sorted(newest, key=len, reverse=True)

    def restart(self, terms: list[Term]) -> None:
        self.terms, self.span = terms, Span(self.rows, evaluate(terms, self.rows.variables))

    def cost(self) -> float:
        return float(self.span.loss + self._prices(self.terms).sum())

    def offer(self, candidates: list[Term]) -> list[Term]:
        """The candidates that were taken."""
        self._tick()
        pool = list(dict.fromkeys([*self.terms, *filter(None, candidates)]))
        features, held = evaluate(pool, self.rows.variables), len(self.terms)
        chosen = stepwise(self.span, features, self._prices(pool), self._most)
        self.terms = [term for term, kept in zip(pool, chosen, strict=True) if kept]
        self.span = Span(self.rows, features[chosen])
        return self.terms[chosen[:held].sum() :]

    def _prices(self, terms: list[Term]) -> Floats:
        """About the largest chi-squared statistic that chance gives among terms of the same kind."""
        used = {factor.variable for term in self.terms for factor in term}
        entry = 2 * log(1 + self._given / (1 + len(used)))
        base = 1.5 * len(self.rows.targets) + entry

        def price(term: Term) -> float:
            knots = sum(_KNOT_PRICES[factor.shape] for factor in term if self._bends(factor))
            surcharge = max(self._surcharges.get(factor.variable, 0.0) for factor in term)
            interaction = (4 + entry / 2) * (len(term) - 1) + 4 * (len({each.variable for each in term}) > 2)
            return base + 2 * (knots > 0) + knots + interaction + surcharge

        return np.array([price(term) for term in terms])

    def _bends(self, factor: Factor) -> bool:
        return factor.shape != LINE and len(self.knots[factor.variable].places) > 1

    def _promising(self, factors: int, spent: set[Branch]) -> list[Branch]:
        parents: list[Term] = [()]
        if factors > 1:
            parts = [part for term in self.terms for size in range(1, factors) for part in combinations(term, size)]
            parents = list(dict.fromkeys([(), *parts, *((Factor(variable),) for variable in self.knots)]))
        values = evaluate(parents, self.rows.variables)
        values[1:] -= values[1:].mean(axis=1, keepdims=True)
        residuals, variables = self.span.residuals, list(self.knots)
        pulls = sum(dots(values * each, self._coarse) ** 2 for each in residuals)
        noise = dots(values**2 * np.maximum((residuals**2).mean(axis=0), 0.5), self._coarse**2) / 1.2
        excess = np.where(noise > 1e-9, pulls / np.maximum(noise, 1e-9) - len(residuals), 0.0)
        excess = excess.reshape(len(parents), len(variables), _COARSE)
        scores = np.maximum(excess[..., 0], excess.sum(axis=2) - 2)
        scores[0] += 5
        places = [divmod(place, len(variables)) for place in best(scores, len(spent) + _BRANCHES).tolist()]
        branches = [(parents[row], variables[column]) for row, column in places if scores[row, column] > 9]
        return [branch for branch in branches if branch not in spent][:_BRANCHES]

    def _candidates(self, branches: list[Branch]) -> list[Term]:
        known = np.ascontiguousarray(np.vstack([self.span.basis, self.span.residuals]).T)
        candidates: list[Term] = [(Factor(variable),) for variable in self.knots]
        for parent, variable in branches:
            line, knots = Factor(variable), self.knots[variable]
            values = evaluate([parent], self.rows.variables)[0]
            found = knots.scan(self.span, known, values) + knots.soft(self.span, values, 2 if parent else 5)
            candidates += [parent, *(times(parent, factor) for factor in (line, *found))]
            if parent:
                candidates += [(factor,) for factor in found[::2]]
            elif len(knots.places) > 1:
                candidates += [(line, line), (line, line, line)]
        return candidates

    def _triples(self) -> list[Term]:
        """A product of three lines can hide from every pair of them."""
        variables = list(self.knots)[:12]
        if len(variables) < 3:
            return []
        values, (first, second) = self.rows.variables[variables, :_TRIPLE_ROWS], np.triu_indices(len(variables), 1)
        pairs = values[first] * values[second]
        pulls = sum(dots(pairs, values * each) ** 2 for each in self.span.residuals[:, :_TRIPLE_ROWS])
        scores = pulls / np.maximum(dots(pairs**2, values**2), 1e-9) * (second[:, None] < np.arange(len(variables)))
        pair, third = divmod(int(best(scores, 1)[0]), len(variables))
        return [tuple(sorted(Factor(variables[place]) for place in (first[pair], second[pair], third)))]


def _grew(newest: list[Term], parent: Term, variable: int) -> bool:
    return any({*parent} <= {*term} and any(factor.variable == variable for factor in term) for term in newest)
