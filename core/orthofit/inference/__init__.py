"""From scores to estimates, covariances and confidence sets."""
