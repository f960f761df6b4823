"""A model, a sample and settings, carried through cross-fitting to estimates."""
