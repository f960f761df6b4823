"""The default learner: a short-stack of linear, smooth and tree learners."""
