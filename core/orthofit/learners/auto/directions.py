"""Projection pursuit: curves along weighted sums of controls, which products of hinges fit badly."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.floors import FLOOR
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, Rows, top_indices
from orthofit.numerics.products import dots, gram, mix

_GRID = np.linspace(-4, 4, 321)
"""Where a curve is tabulated, in standard deviations of its index. It is fine enough to draw a jump."""

_CENTRES, _WIDTH = np.linspace(-2.75, 2.75, 11), 0.55
"""The bumps from which a curve is built. They are as wide as they are far apart, so they sum smoothly."""

_JUMP_WIDTH = 0.1
"""A jump is softened over this distance, so that it has a slope for the Gauss–Newton step to follow."""

_JUMP_PLACES, _JUMP_SHIFTS = _GRID[80:-80:6], np.linspace(-0.1, 0.1, 7)
"""A jump is sought coarsely within two standard deviations, and then finely around the best place."""

_PAST_CENTRE = 13
"""Grid points from the centre to where a curve's sign is read. Any small number would do."""

_CURVE_RIDGE, _LOADING_RIDGE = 0.3, 3.0
"""Penalties worth a few rows at most, which steady a curve and the step in its loadings.

Chosen on the tuning designs.
"""

_MOST_STEPS, _SETTLED_GAIN, _SETTLED_SHARE = 8, 1, 0.002
"""Refining stops after so many steps, or when one adds less than this gain plus this share of the gain so far."""

_LEAST_LOADING_GAIN = 5
"""A loading whose squared t statistic is smaller becomes zero. Chosen on the tuning designs."""

_WORTH_REFINING = 26
"""The gain that a starting direction must show before time is spent on it. Chosen on the tuning designs."""

_WORTH_SEEKING = 36
"""The same, once every term is in. Chance seldom gives so much."""

_DIRECTION_PRICE, LOADING_PRICE, _JUMP_PRICE = 28, 3.0, 10
"""The gain that a direction must show, with more for each loading and for a jump. Chosen on the tuning designs."""

_CLUSTER_MARKUP = 1.3
"""A curve has already fitted some of the noise, so the clusters' part in its design effect is marked up."""

_MOST_DIRECTIONS = 3
"""Caps the time."""

_SPARE_FEATURES = 30
"""A direction is sought only if so many more features would still leave two rows to each, to limit overfitting."""

_FREQUENCIES = np.array([0.8, 1.7, 2.7, 3.7])
"""Those that the periodogram tries in each variable, in radians per standard deviation.

Chosen on the tuning designs.
"""

_WAVE_ROWS, _WAVE_VARIABLES, _BEAM, _BEAM_STEPS = 2000, 12, 12, 3
"""Caps on the periodogram's time: rows and variables read, waves kept at each step, and steps that add a variable."""


def bumps(values: Floats, centres: Floats, width: float) -> Floats:
    """Gaussian radial basis functions of one variable, as centres × rows."""
    return np.exp(-0.5 * ((values - centres[:, None]) / width) ** 2)


def _jumps(index: Floats, centres: Floats) -> Floats:
    return np.tanh((index - centres[:, None]) / _JUMP_WIDTH)


def _curve_basis(index: Floats, jumps: Floats) -> Floats:
    inside = index.clip(_GRID[0], _GRID[-1])
    return np.vstack([inside, inside**2 / 2, bumps(inside, _CENTRES, _WIDTH), _jumps(inside, jumps)])


@dataclass(frozen=True, eq=False)
class Direction:
    """A ridge function: a curve of an *index*, which is a weighted sum of some variables."""

    variables: Ints
    loadings: Floats
    """The weights, scaled so that the index has variance 1."""
    centre: float
    heights: Floats
    """Of the curve, on a grid."""

    def index(self, variables: Floats) -> Floats:
        """The centred weighted sum, for each row."""
        return mix(self.loadings[None], variables[self.variables])[0] - self.centre

    def curve(self, index: Floats) -> Floats:
        """The curve's height at these values of the index."""
        return np.interp(index, _GRID, self.heights)

    def slope(self, index: Floats) -> Floats:
        """The curve's derivative at these values of the index."""
        return np.interp(index, _GRID, np.gradient(self.heights, _GRID))


class _CurveFit:
    """The best curve along given loadings, for the mixture of targets that it helps most."""

    def __init__(self, span: OrthogonalBasis, variables: Ints, loadings: Floats, with_jump: bool = False) -> None:
        self.with_jump = with_jump
        self.span, self.values = span, span.rows.variables[variables]
        index = mix(loadings[None], self.values)[0]
        spread = max(float(index.std()), FLOOR)
        self.index = (index - index.mean()) / spread
        jumps = self._best_jump() if with_jump else np.empty(0)
        self.basis = span.residualise(_curve_basis(self.index, jumps) * span.rows.root)
        cross = dots(self.basis, span.residuals)
        coefs = np.linalg.solve(gram(self.basis.T) + _CURVE_RIDGE * np.eye(len(cross)), cross)
        gains, mixtures = np.linalg.eigh(cross.T @ coefs)
        heights = coefs @ mixtures[:, -1] @ _curve_basis(_GRID, jumps)
        # An eigenvector's sign is arbitrary; the curve is made to rise just past the centre.
        sign = 1.0 if heights[len(_GRID) // 2 + _PAST_CENTRE] >= heights[len(_GRID) // 2] else -1.0
        self.gain, self.target = float(gains[-1]), sign * mixtures[:, -1] @ span.residuals
        self.direction = Direction(variables, loadings / spread, float(index.mean()) / spread, sign * heights)

    def _best_jump(self) -> Floats:
        """Where a jump would fit best."""
        near = _JUMP_PLACES[top_indices(self.span.gains(_jumps(self.index, _JUMP_PLACES)), 1)] + _JUMP_SHIFTS
        return near[top_indices(self.span.gains(_jumps(self.index, near)), 1)]

    def gauss_newton_step(self, sparse: bool) -> "_CurveFit":
        """After a Gauss–Newton step on the loadings; if sparse, those that may be noise become zero."""
        own, span = self.direction, self.span
        tangents = span.residualise(own.slope(self.index) * span.rows.root * self.values)
        design = np.vstack([tangents, self.basis])
        products, size = gram(design.T), len(tangents)
        products += np.diag(np.append(np.full(size, _LOADING_RIDGE), np.full(len(self.basis), _CURVE_RIDGE)))
        # Stretching the index changes nothing, so that step is ruled out.
        products[:size, :size] += np.outer(own.loadings, own.loadings) * products[:size, :size].trace()
        inverse = np.linalg.inv(products)
        loadings = own.loadings + (inverse @ (design @ self.target))[:size]
        kept = loadings**2 > _LEAST_LOADING_GAIN * inverse.diagonal()[:size] if sparse else np.ones(size, dtype=bool)
        return _CurveFit(span, own.variables[kept], loadings[kept], self.with_jump) if kept.any() else self

    def refined(self) -> "_CurveFit":
        """Take Gauss–Newton steps until the gain settles, and then drop the loadings that may be noise."""
        trial = self
        for _ in range(_MOST_STEPS):
            moved = trial.gauss_newton_step(sparse=False)
            gained, trial = moved.gain - trial.gain, moved if moved.gain > trial.gain else trial
            if gained < _SETTLED_GAIN + _SETTLED_SHARE * trial.gain:
                break
        trial = trial.gauss_newton_step(sparse=True)
        return max(trial, trial.gauss_newton_step(sparse=False), key=lambda each: each.gain)


def _best_start(span: OrthogonalBasis, variables: Ints, slopes: Floats) -> _CurveFit:
    starts = [*(each for each in slopes if each.any()), *_periodogram_peaks(span, variables)]
    trials = [_CurveFit(span, variables, start) for start in starts]
    return trials[top_indices(np.array([each.gain for each in trials]), 1)[0]]


def hints_at_direction(span: OrthogonalBasis, variables: Ints, slopes: Floats) -> bool:
    """Whether a rough curve explains enough of the span's residuals to repay the search for directions."""
    if len(variables) < 2:
        return False
    start = _best_start(span, variables, slopes)
    return start.gain > _WORTH_SEEKING * span.design_effect(start.direction.curve(start.index))


def find_directions(rows: Rows, features: Floats, variables: Ints, slopes: Floats) -> list[Direction]:
    """Find, one at a time, the ridge functions of `variables` that explain what `features` leave.

    Each starts from the best of the periodogram's peaks and of `slopes`, the targets' linear coefficients on the
    variables.
    """
    found: list[Direction] = []
    while len(variables) > 1 and len(found) < _MOST_DIRECTIONS and len(features) + _SPARE_FEATURES < rows.count / 2:
        span = OrthogonalBasis(rows, features)
        trial = _best_start(span, variables, slopes)
        if trial.gain < _WORTH_REFINING:
            break
        trial = trial.refined()
        with_jump = _CurveFit(span, trial.direction.variables, trial.direction.loadings, with_jump=True)
        if with_jump.gain > trial.gain + _JUMP_PRICE:
            trial = with_jump.refined()
        curve = trial.direction.curve(trial.index)[None]
        clustered = 1 + _CLUSTER_MARKUP * (span.cluster_effects(rows.centred(curve))[0] - 1)
        effect = max(OrthogonalBasis(rows, np.vstack([features, curve])).design_effects()[-1], clustered)
        if trial.gain < effect * (_DIRECTION_PRICE + LOADING_PRICE * len(trial.direction.variables)):
            break
        found.append(trial.direction)
        features = np.vstack([features, curve])
    return found


def _periodogram_peaks(span: OrthogonalBasis, variables: Ints) -> list[Floats]:
    """The frequencies at which the residuals' periodogram peaks, by a beam search over two to four variables."""
    values = span.rows.variables[variables[:_WAVE_VARIABLES], :_WAVE_ROWS]
    residuals = (span.residuals * span.rows.root)[:, :_WAVE_ROWS]
    singles = np.kron(np.eye(len(values), len(variables)), _FREQUENCIES[:, None])
    angles = (values[:, None] * _FREQUENCIES[:, None]).reshape(len(singles), -1)
    waves = np.array([np.cos(angles), np.sin(angles)])
    steps, beam, beam_waves, peaks = np.vstack([singles, -singles]), singles, waves, []
    for _ in range(min(_BEAM_STEPS, len(values) - 1)):
        power = np.zeros((len(beam), len(steps)))
        for each in residuals:
            (cc, cs), (sc, ss) = ([dots(part * each, other) for other in waves] for part in beam_waves)
            power += np.hstack([(cc - ss) ** 2 + (sc + cs) ** 2, (cc + ss) ** 2 + (sc - cs) ** 2])
        power *= np.abs(beam) @ np.abs(steps).T == 0
        old, new = np.divmod(top_indices(power, _BEAM), len(steps))
        beam = beam[old] + steps[new]
        (cos, sin), (step_cos, step_sin) = beam_waves[:, old], waves[:, new % len(singles)]
        step_sin = step_sin * np.where(new < len(singles), 1.0, -1.0)[:, None]
        beam_waves = np.array([cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin])
        peaks.append(beam[0])
    return peaks
