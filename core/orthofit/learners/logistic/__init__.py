"""Logistic learners, fitted as a series of weighted linear problems."""
