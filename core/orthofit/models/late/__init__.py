"""The effect on compliers."""
