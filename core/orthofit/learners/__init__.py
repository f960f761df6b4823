"""Learners of conditional means and probabilities."""
