"""The placebo deals the treatment out again as it was assigned."""

import follow_ups_sampling as designs
import numpy as np
import pytest
from draws import covers

from orthofit import NotEstimableError, estimate
from orthofit.postestimation import placebo
from orthofit.report.refits import placebo_exhibit
from orthofit.result import fit_of


def shuffled(result, seed=0):
    """The real sample, and one that the placebo would fit."""
    fit = fit_of(result)
    return fit.sample, placebo._shuffled(fit.sample, placebo.shuffle_of(fit), np.random.default_rng(seed))


def paths(sample):
    """Each cluster's treatments in time order, with the clusters in no particular order."""
    order = np.lexsort((sample.time.index, sample.clusters))
    return sorted(map(tuple, sample.d[order, 0].reshape(len(sample.clustering.labels), -1).tolist()))


def reading(result):
    return placebo_exhibit(fit_of(result), result.placebo()).reading


@pytest.mark.parametrize("design", designs.PLACEBOS, ids=lambda design: design.__name__)
def test_it_finds_no_effect_with_about_the_real_standard_error(design):
    results = [design(np.random.default_rng([2, draw])) for draw in range(6)]
    pairs = [(result, each) for result in results for each in result.placebo().values()]
    assert len(pairs) == 30
    assert np.mean([covers(each, each.null) for _, each in pairs]) >= 0.8
    assert 0.6 < np.median([each.se / result.se for result, each in pairs]) < 1.5


def test_blocks_keep_their_numbers_treated():
    real, fake = shuffled(designs.site_effects(np.random.default_rng(0)))
    assert (np.bincount(real.blocks.codes, real.d[:, 0]) == np.bincount(real.blocks.codes, fake.d[:, 0])).all()


@pytest.mark.parametrize("design", [designs.long_stepped_wedge, designs.crossover, designs.cross_sections])
def test_units_trade_whole_paths(design):
    real, fake = shuffled(design(np.random.default_rng(0)))
    assert paths(real) == paths(fake)
    assert (real.d != fake.d).any()


def test_periods_that_are_given_as_fixed_effects_still_keep_clusters_whole():
    rng = np.random.default_rng(0)
    unit, time = designs.grid(24, 5, 4)
    table = designs.trial_table(rng, unit, time, time > rng.permutation(24)[unit] % 4)
    _, fake = shuffled(designs.fitted(table, randomised=True, cluster="unit", fixed_effects="time"))
    assert not np.ptp(fake.d.reshape(-1, 4), axis=1).any()


def test_two_groups_are_dealt_out_again_together_with_their_fixed_effects():
    _, fake = shuffled(designs.two_by_two(np.random.default_rng(0)))
    (of_groups,) = (each for each in fake.fixed_effects if each.name == "unit")
    assert len(set(zip(of_groups.codes, fake.unit.codes, strict=True))) == 2
    assert len(set(zip(of_groups.codes, fake.time.index, fake.d[:, 0], strict=True))) == 4


def test_a_shifted_series_brings_its_own_lags():
    real, fake = shuffled(designs.projections(np.random.default_rng(0)))
    assert any((np.roll(real.d, step) == fake.d).all() for step in range(real.n // 4, 3 * real.n // 4 + 2))
    first_lag = fake.x[:, -2]
    assert np.count_nonzero(first_lag[1:] != fake.d[:-1, 0]) == 1  # Only where the end meets the start.


def test_the_exhibit_says_what_was_shuffled():
    rng = np.random.default_rng(0)
    assert reading(designs.instrument(rng)).startswith("With z shuffled among whole groups of unit,")
    assert reading(designs.staggered(rng)).startswith("With the start date of d shuffled among whole groups of unit")
    assert reading(designs.series(rng)).startswith("With d shifted in time")


def test_a_dose_curve_is_compared_with_a_flat_one():
    table = designs.rows_table(np.random.default_rng(0), amount=True)
    result = designs.fitted(table | {"y": table["y"] + 100}, model="dose")
    assert result.joint_test().p_value < 1e-6
    assert "in line with chance" in reading(result)


def test_local_projections_with_an_instrument_shift_the_instrument():
    rng = np.random.default_rng(0)
    z = designs.persistent(rng, 200, 0.5)
    table = designs.series_table(rng, z + rng.normal(size=200)) | {"z": z}
    draws = designs.fitted(table, time="time", model="lp", horizons=2, instrument="z").placebo()
    assert all(each.names[0] == "z, horizon 0" and abs(each.t_stat).max() < 3.5 for each in draws.values())


def test_a_shuffle_that_treats_nobody_is_drawn_again():
    # Only six units are seen after the policy begins, so a shuffle may give it to none of those.
    unit, time = designs.grid(45, 14)
    table = designs.trial_table(np.random.default_rng(0), unit, time, (unit < 3) & (time > 5))
    seen = (unit < 6) | (time < 6)
    table = {name: values[seen] for name, values in table.items()}
    result = estimate(table, "y", "d", unit="unit", time="time", model="did")
    assert len(result.placebo()) == 5


@pytest.mark.parametrize("failing", [{2}, {1, 2, 3, 4, 5}])
def test_a_learner_that_refuses_some_shuffles_sinks_only_those(failing, monkeypatch):
    result, fit_nuisances, numbers = (
        designs.cluster_trial(np.random.default_rng(0)),
        placebo.fit_nuisances,
        iter(range(1, 6)),
    )

    def refusing(sample, spec):
        if next(numbers) in failing:
            raise NotEstimableError("Too few rows.")
        return (yield from fit_nuisances(sample, spec))

    monkeypatch.setattr(placebo, "fit_nuisances", refusing)
    if len(failing) < 5:
        assert "1 of the 5 shuffles could not be estimated" in reading(result)
    else:
        with pytest.raises(NotEstimableError, match=r"None of the 5 placebo shuffles could be estimated\. Too few"):
            result.placebo()
