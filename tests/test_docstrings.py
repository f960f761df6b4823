import doctest

import pytest

from orthofit.lab import api
from orthofit.learners import standalone


@pytest.mark.parametrize("module", [api, standalone])
def test_the_examples_in_docstrings_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed
