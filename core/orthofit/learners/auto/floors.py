"""Sizes below which a quantity is taken for rounding error.

They keep a divisor from zero, a matrix invertible, or two equal values from being told apart. Controls and targets are
standardised, so they need no units. Each has to lie well between rounding error and a real value.
"""

COARSE_FLOOR = 1e-6
"""For where rounding error may be large, such as between values that were far from zero before standardising."""

FLOOR = 1e-9
"""The usual one, for a sum of squares or a standard deviation."""

FINE_FLOOR = 1e-12
"""For where a real value may itself be very small."""

NEARLY_ZERO = 1e-300
"""Only keeps 0 / 0 away."""
