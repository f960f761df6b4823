"""Histogram trees: boosting, the random forest and the causal forest."""
