"""The estimator classes, which take arrays. Each is a thin front on `fit`."""
