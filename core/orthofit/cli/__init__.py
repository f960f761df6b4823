"""The `orthofit` command."""

from orthofit.cli.commands import main

__all__ = ["main"]
