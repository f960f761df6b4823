"""Dose–response curves."""
