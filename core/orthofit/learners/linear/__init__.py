"""Linear learners, fitted from sums of squares and products."""
