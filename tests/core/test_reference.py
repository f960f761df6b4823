import pytest

from reference_cases import CASES, check, fit


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_matches_the_reference_package(case):
    check(case)


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if ".example" in case["id"] and "z" in case["expected"]],
    ids=lambda case: case["id"],
)
def test_worked_examples_print_the_same_digits(case):
    printed = fit(case).summary()
    for key in ("coef", "se", "ci_lower", "ci_upper"):
        assert all(f"{value:.4f}" in printed for value in case["expected"][key])
