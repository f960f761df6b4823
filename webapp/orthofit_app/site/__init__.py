"""Builds and serves the static site, with nothing but the standard library, pip and Node."""
