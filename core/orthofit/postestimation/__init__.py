"""What is worked out from a fit: baselines, diagnostics, sensitivity, and how the effect varies."""
