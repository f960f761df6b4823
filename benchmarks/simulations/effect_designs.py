"""Designs for average effects, instruments and effects that vary."""

from functools import cache

import numpy as np
from draws import Draw, expit

from orthofit.crossfit.nuisances import INSTRUMENT, OUTCOME, TREATMENT, Key

MEAN_BEND = np.sqrt(2 / np.pi)


def _interactive(rng, strength=1.0, n=1000, centre=0.0):
    """The effect is 1 + x₁/2, and the log odds of treatment have a standard deviation of about 0.9 × strength."""
    x = rng.standard_normal((n, 6))
    propensity, effect = _propensity(x, strength, centre), 1 + 0.5 * x[:, 0]
    d = (rng.random(n) < propensity) * 1.0
    base = x[:, 0] + 1.5 * np.abs(x[:, 1]) + np.sin(x[:, 2])
    truth = {TREATMENT: propensity, Key("outcome", 0, 0): base, Key("outcome", 0, 1): base + effect}
    return x, d, base + effect * d + rng.standard_normal(n), truth


def _propensity(x, strength, centre):
    return expit(centre + strength * (0.7 * x[:, 0] + 0.6 * (np.abs(x[:, 1]) - MEAN_BEND) - 0.4 * x[:, 2]))


@cache
def effect_on_treated(strength=1.0, centre=0.0):
    """By quadrature."""
    points = np.linspace(-5, 5, 41)
    x = np.stack(np.meshgrid(points, points, points), axis=-1).reshape(-1, 3)
    return 1 + 0.5 * np.average(x[:, 0], weights=np.exp(-(x**2).sum(axis=1) / 2) * _propensity(x, strength, centre))


def ate(rng, strength=1.0, n=1000, centre=0.0):
    """1,000 × 6; the effect varies with a confounder"""
    x, d, y, truth = _interactive(rng, strength, n, centre)
    return Draw(y, d, x, 1.0, truth, model="irm")


def att(rng):
    """The same design; the effect on the treated"""
    x, d, y, truth = _interactive(rng)
    return Draw(y, d, x, effect_on_treated(), truth, model="irm", options={"estimand": "att"})


def late(rng, strength=1.0, n=1000, centre=0.0):
    """1,000 × 6; 60% comply, and always-takers have higher outcomes"""
    x = rng.standard_normal((n, 6))
    propensity, kind = _propensity(x, strength, centre), rng.random(n)
    z, always, complies = (rng.random(n) < propensity) * 1.0, kind < 0.15, kind > 0.4
    d, base = always + complies * z, x[:, 0] + 1.5 * np.abs(x[:, 1])
    y = base + d * (1 + 0.5 * x[:, 0]) + always + rng.standard_normal(n)
    truth = {INSTRUMENT: propensity}
    for arm, share in enumerate((0.15, 0.75)):
        truth |= {
            Key("treatment", 0, arm): np.full(n, share),
            Key("outcome", 0, arm): base + share * (1 + 0.5 * x[:, 0]) + 0.15,
        }
    return Draw(y, d, x, 1.0, truth, z=z, model="late")


def strong_instrument(rng, pull=0.7):
    """500 × 6; the instrument is valid given a squared control; first-stage F about 250"""
    x, (noise, hidden, v, e) = rng.standard_normal((500, 6)), rng.standard_normal((4, 500))
    shape = 0.5 * x[:, 0] ** 2 + 0.5 * x[:, 1]
    d = pull * noise + shape + 0.8 * hidden + 0.6 * v
    truth = {INSTRUMENT: shape, TREATMENT: shape, OUTCOME: 1.5 * shape}
    return Draw(0.5 * d + shape + 0.8 * hidden + 0.6 * e, d, x, 0.5, truth, z=shape + noise, model="pliv")


def weak_instrument(rng):
    """The same, with a first-stage F of about 3"""
    return strong_instrument(rng, pull=0.065)


def subgroups(result, draw):
    """The effects in three groups of x₁."""
    edge = 0.5
    tail = np.exp(-(edge**2) / 2) / np.sqrt(2 * np.pi) / 0.3085375387
    groups = result.gate(np.digitize(draw.x[:, 0], [-edge, edge]))
    return groups.theta, 1 + 0.5 * tail * np.array([-1, 0, 1]), groups.ci_lower, groups.ci_upper


def band(result, draw):
    """The effect curve along x₁, which counts as covered only if the band holds all of it."""
    curve = result.effect_curve(draw.x[:, 0])
    truth, (lower, upper) = 1 + 0.5 * curve.grid, curve.simultaneous()
    whole = np.all((lower <= truth) & (truth <= upper))
    return curve.theta, truth, np.where(whole, lower, np.inf), upper


DESIGNS = (ate, att, late, strong_instrument, weak_instrument)
FOLLOW_UPS = {"ate": (subgroups, band)}
