"""A sample and a specification, carried through cross-fitting to estimates."""
