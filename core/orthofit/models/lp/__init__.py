"""Local projections."""
