"""Refusals of what cannot be estimated, and findings about what can."""
