"""How well the design is read from the data. docs/coverage.md gives the method and the commands."""
