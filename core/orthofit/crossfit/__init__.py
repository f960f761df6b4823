"""Learning conditional means on some folds, and predicting them on the others."""
