"""The release's number, which saved analyses record."""

__version__ = "0.2.0.dev0"
