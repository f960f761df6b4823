"""What a model estimates."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameter:
    """One reported quantity."""

    name: str
    title: str = ""
    """What a table calls it, if not its name."""
    treatment: int = 0
    """The place of the treatment that it is about."""
    change: str = ""
    """For an effect in the outcome's units, the subject of its headline, such as "A one-unit rise in age"."""
    at: float | None = None
    """Its place along a curve: a horizon, a dose or a quantile level."""
    levels: tuple[str, str | None] | None = None
    """The arm that it is about and any that it is compared with, if those are not its treatment's."""
