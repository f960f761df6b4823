"""The placebo: the same analysis of a treatment that was dealt out again at random, and so cannot matter."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import NotEstimableError, OrthofitError
from orthofit.inference.estimates import Estimates
from orthofit.numerics.averages import is_nested
from orthofit.sampling.shuffles import Shift, Swap, adoption_shuffle, observational_shuffle, trial_shuffle
from orthofit.work import Work, together

PLACEBO_DRAWS = 5

_MOST_TRIES = 20
"""How often to draw again if a shuffle gives the real assignment, as it often does with few groups."""


def placebo(estimation: Estimation) -> Work[dict[str, Estimates]]:
    """By label, the estimates after each shuffle that can be estimated. With an instrument, they are of its effect."""
    estimation.require("placebo")
    sample, spec, shuffle = _reduced_form(estimation.sample), estimation.spec, shuffle_of(estimation)
    if estimation.sample.instruments:
        spec = spec.changed(model=spec.model.requires.reduced_form or spec.model.key).for_sample(sample)
    spec, rng = spec.once(), np.random.default_rng([spec.crossfit.seed, 0, 1])
    draws, refusals = {}, []
    for number in range(1, PLACEBO_DRAWS + 1):
        try:
            work = fit_nuisances(_shuffled(sample, shuffle, rng), spec)
            (fitted,) = yield from together([work], f"Fitting placebo {number} of {PLACEBO_DRAWS}")
            draws[f"Shuffle {number}"] = fitted.estimates
        except OrthofitError as refusal:
            refusals.append(refusal)
    if not draws:
        raise NotEstimableError(f"None of the {PLACEBO_DRAWS} placebo shuffles could be estimated. {refusals[0]}")
    return draws


def shuffle_of(estimation: Estimation) -> Swap | Shift:
    """How the treatment, or the instrument, is dealt out again."""
    sample = _reduced_form(estimation.sample)
    if sample.sampling.is_randomised:
        return trial_shuffle(sample.sampling, sample.d)
    if sample.design == "policy":
        return adoption_shuffle(sample.sampling, _adoption_dates(sample))
    effects = [each.codes for each in sample.declared_effects]
    return observational_shuffle(sample.sampling, sample.d, effects, estimation.covariance.kind == "newey_west")


def _reduced_form(sample: Sample) -> Sample:
    """The sample with any instruments, and their lags, in the role of the treatments."""
    if not sample.instruments:
        return sample
    controls = tuple(
        replace(each, lag_of="treatment" if each.lag_of == "instrument" else "") for each in sample.controls
    )
    return replace(
        sample, d=sample.z, treatments=sample.instruments, z=sample.z[:, :0], instruments=(), controls=controls
    )


def _shuffled(sample: Sample, shuffle: Swap | Shift, rng: np.random.Generator) -> Sample:
    over_time = isinstance(shuffle, Shift) or (sample.time is not None and not sample.sampling.is_randomised)
    for _ in range(_MOST_TRIES):
        shuffled = _dealt(sample, shuffle.donors(rng), over_time)
        if np.ptp(shuffled.d, axis=0).all() and not np.array_equal(shuffled.d, sample.d):
            return shuffled
    raise NotEstimableError(f"'{sample.listed('treatment')}' stays as it is, or ceases to vary, when {shuffle}.")


def _dealt(sample: Sample, donors: Ints, over_time: bool) -> Sample:
    if sample.design == "policy":
        return _with_dates_of(sample, donors)
    if not over_time:
        return replace(sample, d=sample.d[donors])
    # A shuffled path can run alongside the real one by chance, so the real treatment and its lags stay as controls.
    lags = [place for place, each in enumerate(sample.controls) if each.lag_of == "treatment"]
    added = (*sample.treatments, *(sample.controls[place] for place in lags))
    return replace(
        sample,
        d=sample.d[donors],
        x=np.column_stack([sample.x, sample.d, sample.x[:, lags][donors]]),
        controls=(*sample.controls, *(replace(each, from_past=True) for each in added)),
        # The bias of lags beside unit effects is in proportion to the effect, and here there is none.
        past=sample.past and replace(sample.past, corrected=False),
    )


def _adoption_dates(sample: Sample) -> Floats:
    """For each row, the first period in which its unit is treated; infinity if it never is."""
    assert sample.unit and sample.time
    dates, treated = np.full(len(sample.unit.labels), np.inf), sample.d[:, 0] == sample.d.max()
    np.minimum.at(dates, sample.unit.codes[treated], sample.time.index[treated])
    return dates[sample.unit.codes]


def _with_dates_of(sample: Sample, donors: Ints) -> Sample:
    """Give rows their donors' start dates. If that splits a unit, the rows move to their donors' units as well."""
    assert sample.unit and sample.time
    dates = _adoption_dates(sample)[donors]
    dealt = replace(sample, d=(sample.time.index >= dates).astype(float)[:, None])
    if is_nested(sample.unit.codes, dates):
        return dealt
    effects = tuple(
        replace(each, codes=each.codes[donors]) if each.name == sample.unit.name else each
        for each in sample.fixed_effects
    )
    return replace(dealt, fixed_effects=effects).with_sampling(unit=sample.unit.take(donors))
