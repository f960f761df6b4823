"""The browser app and the builder of its static site."""
