"""Least squares with no sample splitting."""
