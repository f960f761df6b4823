"""What the models that compare arms share: propensities, doubly robust scores and randomised trials."""
