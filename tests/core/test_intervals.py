"""Each kind of interval survives whatever is done to a set of estimates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import orthofit
from orthofit.inference.estimates import Estimates, as_ratios, side_by_side
from orthofit.inference.intervals import Interval
from orthofit.report.comparison import comparison_table, run_of
from orthofit.report.prose import methods_paragraph
from orthofit.result import fit_of
from result_cases import fitted, people

FOUND = Estimates(("a", "b"), np.array([0.4, -0.9]), np.array([[0.04, 0.03], [0.03, 0.09]]), 0.95)


class Shifted(Interval):
    """Normal intervals around each estimate less its own bias."""

    name, note = "Corrected interval", "The intervals are corrected for bias."

    def __init__(self, biases):
        self.biases = np.array(biases)

    def sets(self, found, level):
        return [[ends] for ends in zip(*stats.norm.interval(level, found.theta - self.biases, found.se), strict=True)]


def test_an_interval_needs_only_its_sets():
    found, z = FOUND.with_interval(Shifted([0.1, -0.3])), np.array([0.3 / 0.2, -0.6 / 0.3])
    np.testing.assert_allclose(found.p_value, 2 * stats.norm.sf(np.abs(z)), rtol=1e-6)
    np.testing.assert_allclose(found.simultaneous(), stats.norm.interval(0.975, [0.3, -0.6], found.se))
    assert found.joint_test().statistic == pytest.approx(z @ np.linalg.solve([[1, 0.5], [0.5, 1]], z), rel=1e-6)
    assert Shifted.note in found.summary()


@pytest.mark.parametrize("found", [as_ratios(FOUND), FOUND.with_interval(Shifted([0.1, -0.3]))], ids=["log", "own"])
def test_taking_joining_and_changing_the_level_keep_the_interval(found):
    swapped = side_by_side([found.take([-1]), found.take([0])])
    assert (swapped.names, swapped.null, swapped.interval.name) == (("b", "a"), found.null, found.interval.name)
    for level in (0.95, 0.8):
        own, other = replace(found, level=level), replace(swapped, level=level)
        for name in ("ci_lower", "ci_upper", "p_value"):
            np.testing.assert_allclose(getattr(other, name), getattr(own, name)[::-1])
    assert (other.ci_lower > swapped.ci_lower).all()
    assert found.interval.note in swapped.summary()


def test_a_weak_instruments_set_is_named_wherever_it_is_shown():
    result = fitted("weak")
    fit = fit_of(result)
    assert fit.estimates.take([0]).confidence_set() == result.anderson_rubin()
    assert result.joint_test().p_value == pytest.approx(result.p_value)
    assert "Anderson and Rubin" in methods_paragraph(fit)
    assert "2SLS: The interval and p are Anderson–Rubin's." in result.baselines().summary()
    compared = comparison_table([run_of("weak", fit), run_of("strong", fit_of(fitted("iv")))])
    assert [row[2] for row in compared.rows if row[0] == "Anderson–Rubin set"] == [""]


def test_weak_responses_have_no_joint_wald_test():
    result = fitted("response", instrument="unrelated")
    assert "Joint test" not in result.summary()
    with pytest.raises(orthofit.NotEstimableError, match="no joint Wald test"):
        result.joint_test()


def test_ratios_in_groups_are_tested_against_one_on_the_log_scale():
    groups = fitted("ratio", vcov="hc1").gate(people().region)
    logs, se = np.log(groups.theta), groups.se / groups.theta
    np.testing.assert_allclose([groups.ci_lower, groups.ci_upper], np.exp(stats.norm.interval(0.95, logs, se)))
    np.testing.assert_allclose(groups.p_value, 2 * stats.norm.sf(np.abs(logs / se)))
    assert groups.null == 1


def test_several_ratio_outcomes_are_tested_together_on_the_log_scale():
    result = fitted("ratios", vcov="hc1")
    logs, vcov = np.log(result.theta), result.vcov / np.outer(result.theta, result.theta)
    assert result.joint_test().p_value == pytest.approx(stats.chi2.sf(logs @ np.linalg.solve(vcov, logs), 2))


def test_the_means_of_arms_are_tested_only_for_being_equal():
    result = fitted("arms", vcov="hc1")
    means = result.family("arms")
    assert np.isnan(means.p_value).all()
    assert "p_value" not in means.to_frame()
    assert means.joint_test().statistic == pytest.approx(result.joint_test().statistic)
