"""The partially linear model."""
