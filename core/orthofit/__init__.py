"""Double/debiased machine learning in NumPy."""
