"""Quantile effects."""
