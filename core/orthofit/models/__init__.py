"""Causal models: the nuisances each needs, and its score."""
