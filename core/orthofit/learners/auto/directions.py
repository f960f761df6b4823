"""Projection pursuit: curves along weighted sums of controls, which products of hinges fit badly."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.span import Rows, Span, best
from orthofit.numerics.products import dots, gram, mix

_GRID = np.linspace(-4, 4, 321)
_CENTRES = np.linspace(-2.75, 2.75, 11)
_WIDTH = 0.55
_EDGE_WIDTH = 0.1
_FREQUENCIES = np.array([0.8, 1.7, 2.7, 3.7])
_BEAM = 12
_MOST_DIRECTIONS = 3
_WAVE_ROWS = 2000
_WORTH_REFINING = 26
"""Like every gain in this package, a chi-squared statistic."""


def bumps(values: Floats, centres: Floats = _CENTRES, width: float = _WIDTH) -> Floats:
    return np.exp(-0.5 * ((values - centres[:, None]) / width) ** 2)


def _edges(index: Floats, centres: Floats) -> Floats:
    return np.tanh((index - centres[:, None]) / _EDGE_WIDTH)


def _curve_basis(index: Floats, edges: Floats) -> Floats:
    inside = index.clip(_GRID[0], _GRID[-1])
    return np.vstack([inside, inside**2 / 2, bumps(inside), _edges(inside, edges)])


@dataclass(frozen=True, eq=False)
class Direction:
    variables: Ints
    loadings: Floats
    centre: float
    heights: Floats
    """Of the curve, on a grid."""

    def index(self, variables: Floats) -> Floats:
        return mix(self.loadings[None], variables[self.variables])[0] - self.centre

    def curve(self, index: Floats) -> Floats:
        return np.interp(index, _GRID, self.heights)

    def slope(self, index: Floats) -> Floats:
        return np.interp(index, _GRID, np.gradient(self.heights, _GRID))


class _Trial:
    """The best curve along given loadings, for the mixture of targets that it helps most."""

    def __init__(self, span: Span, variables: Ints, loadings: Floats, sharp: bool = False) -> None:
        self.sharp = sharp
        self.span, self.values = span, span.rows.variables[variables]
        index = mix(loadings[None], self.values)[0]
        spread = max(float(index.std()), 1e-9)
        self.index = (index - index.mean()) / spread
        edges = self._steepest() if sharp else np.empty(0)
        self.basis = span.outside(_curve_basis(self.index, edges) * span.rows.root)
        pulls = dots(self.basis, span.residuals)
        coefs = np.linalg.solve(gram(self.basis.T) + 0.3 * np.eye(len(pulls)), pulls)
        gains, mixtures = np.linalg.eigh(pulls.T @ coefs)
        heights = coefs @ mixtures[:, -1] @ _curve_basis(_GRID, edges)
        # An eigenvector's sign is arbitrary; the curve is made to rise just past the centre.
        sign = 1.0 if heights[len(_GRID) // 2 + 13] >= heights[len(_GRID) // 2] else -1.0
        self.gain, self.target = float(gains[-1]), sign * mixtures[:, -1] @ span.residuals
        self.direction = Direction(variables, loadings / spread, float(index.mean()) / spread, sign * heights)

    def _steepest(self) -> Floats:
        """Where a jump would fit best."""
        places = _GRID[80:-80:6]
        for _ in range(2):
            place = places[best(self.span.gains(_edges(self.index, places)), 1)]
            places = place + np.linspace(-0.1, 0.1, 7)
        return place

    def stepped(self, sparse: bool) -> "_Trial":
        """After a Gauss–Newton step on the loadings; if sparse, those that may be noise become zero."""
        own, span = self.direction, self.span
        tangents = span.outside(own.slope(self.index) * span.rows.root * self.values)
        design = np.vstack([tangents, self.basis])
        products, size = gram(design.T), len(tangents)
        products += np.diag(np.append(np.full(size, 3.0), np.full(len(self.basis), 0.3)))
        # Stretching the index changes nothing, so that step is ruled out.
        products[:size, :size] += np.outer(own.loadings, own.loadings) * products[:size, :size].trace()
        inverse = np.linalg.inv(products)
        loadings = own.loadings + (inverse @ (design @ self.target))[:size]
        kept = loadings**2 > 5 * inverse.diagonal()[:size] if sparse else np.ones(size, dtype=bool)
        return _Trial(span, own.variables[kept], loadings[kept], self.sharp) if kept.any() else self

    def refined(self) -> "_Trial":
        trial = self
        for _ in range(8):
            moved = trial.stepped(sparse=False)
            gained, trial = moved.gain - trial.gain, moved if moved.gain > trial.gain else trial
            if gained < 1 + 0.002 * trial.gain:
                break
        trial = trial.stepped(sparse=True)
        return max(trial, trial.stepped(sparse=False), key=lambda each: each.gain)


def find_directions(rows: Rows, features: Floats, variables: Ints, slopes: Floats) -> list[Direction]:
    """Those that add to the features. `slopes` are the targets' linear coefficients on the variables."""
    found: list[Direction] = []
    while len(variables) > 1 and len(found) < _MOST_DIRECTIONS and len(features) + 30 < rows.count / 2:
        span = Span(rows, features)
        starts = [*(each for each in slopes if each.any()), *_waves(span, variables)]
        trials = [_Trial(span, variables, start) for start in starts]
        trial = trials[best(np.array([each.gain for each in trials]), 1)[0]]
        if trial.gain < _WORTH_REFINING:
            break
        trial = trial.refined()
        sharp = _Trial(span, trial.direction.variables, trial.direction.loadings, sharp=True)
        if sharp.gain > trial.gain + 10:
            trial = sharp.refined()
        curve = trial.direction.curve(trial.index)[None]
        # The curve has already fitted some of the noise, so the clusters' part is marked up.
        clustered = 1 + 1.3 * (span.cluster_effects(curve)[0] - 1)
        effect = max(Span(rows, np.vstack([features, curve])).design_effects()[-1], clustered)
        if trial.gain < effect * (28 + 3 * len(trial.direction.variables)):
            break
        found.append(trial.direction)
        features = np.vstack([features, curve])
    return found


def _waves(span: Span, variables: Ints) -> list[Floats]:
    """The frequencies at which the residuals' periodogram peaks, by a beam search over two to four variables."""
    some = slice(_WAVE_ROWS)
    values, residuals = span.rows.variables[variables[:12], some], (span.residuals * span.rows.root)[:, some]
    singles = np.kron(np.eye(len(values), len(variables)), _FREQUENCIES[:, None])
    angles = (values[:, None] * _FREQUENCIES[:, None]).reshape(len(singles), -1)
    waves = np.array([np.cos(angles), np.sin(angles)])
    steps, beam, beam_waves, peaks = np.vstack([singles, -singles]), singles, waves, []
    for _ in range(min(3, len(values) - 1)):
        power = np.zeros((len(beam), len(steps)))
        for each in residuals:
            (cc, cs), (sc, ss) = ([dots(part * each, other) for other in waves] for part in beam_waves)
            power += np.hstack([(cc - ss) ** 2 + (sc + cs) ** 2, (cc + ss) ** 2 + (sc - cs) ** 2])
        power *= np.abs(beam) @ np.abs(steps).T == 0
        old, new = np.divmod(best(power, _BEAM), len(steps))
        beam = beam[old] + steps[new]
        (cos, sin), (step_cos, step_sin) = beam_waves[:, old], waves[:, new % len(singles)]
        step_sin = step_sin * np.where(new < len(singles), 1.0, -1.0)[:, None]
        beam_waves = np.array([cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin])
        peaks.append(beam[0])
    return peaks
