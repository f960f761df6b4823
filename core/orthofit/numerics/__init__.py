"""Numerical building blocks that NumPy alone does not have."""
