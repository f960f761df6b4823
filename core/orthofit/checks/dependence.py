"""Warnings of dependence between rows, for an analysis that was told not to allow for it."""

from collections.abc import Iterator

from orthofit.checks.correlated_groups import correlated_groups
from orthofit.checks.neighbours import serial_dependence
from orthofit.checks.treated_groups import treated_in_groups
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding

_SAID_ALREADY = ("treated_in_groups", "looks_like_series")


def dependence(estimation: Estimation) -> Iterator[Finding]:
    sample = estimation.sample
    if estimation.covariance.kind == "newey_west" or any(each.code in _SAID_ALREADY for each in sample.findings):
        return
    if found := treated_in_groups(sample):
        yield found
    elif groups := correlated_groups(estimation):
        yield groups.finding
    elif estimation.covariance.clusters is None:
        yield from serial_dependence(estimation)


def undeclared_clusters(estimation: Estimation) -> Iterator[Finding]:
    """Only the search for larger groups, for a model whose treatment is given to its clusters by design."""
    if estimation.sample.clustering and (groups := correlated_groups(estimation)):
        yield groups.finding
