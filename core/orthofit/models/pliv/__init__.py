"""The partially linear model with instruments."""
