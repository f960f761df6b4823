"""Declaring an option once: the declaration drives its validation, flag, widget, saved form and reference docs."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import SettingError, quoted

_SINGULAR = {"numbers": "number", "columns": "column", "texts": "text"}


def flag_of(word: str) -> str:
    """The command's flag for a keyword of `estimate`."""
    return "--" + word.replace("_", "-")


@dataclass(frozen=True)
class Option:
    """Everything that any entry point needs to know about one option."""

    default: Any
    label: str
    help: str
    kind: Literal["choice", "whole", "number", "numbers", "switch", "column", "columns", "text", "texts"]
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each value and its label."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """Both ends are allowed."""
    unset: str = ""
    """What None means, for an option that may be None."""
    synonyms: Mapping[str, str] = field(default_factory=dict)
    """Other spellings of the choices."""
    also: tuple[type, ...] = ()
    """Kinds of object that a program may give in place of a choice."""
    refit: bool = True
    """Whether a change needs the nuisances to be learned again."""
    applies: Callable[[Any], object] = lambda _: True
    """Given the whole specification, whether the option has any effect."""
    follow_up: str = ""
    """The key of the follow-up that it belongs to, if any."""
    selects_model: bool = False
    """Whether naming it, and no model, means the first model that has it."""
    advanced: bool = False
    """Whether the page folds it away."""
    flag: str = ""
    """Its word on the command line and in `estimate`, if that is not its name."""
    extends: str = ""
    """Another option whose flag takes this one's values after its own."""
    name: str = ""

    @property
    def is_list(self) -> bool:
        return self.kind in _SINGULAR

    @property
    def word(self) -> str:
        """Its keyword in `estimate`, which is its flag written with underscores."""
        return self.flag or self.name

    @property
    def flag_text(self) -> str:
        return flag_of(self.word)

    def spelled(self, choice: str) -> str:
        """How a choice is typed on the command line, where a mark such as a tab goes by its name."""
        names = (name for name, value in self.synonyms.items() if value == choice and not value.isalnum())
        return next(names, choice)

    def cleaned(self, value: Any) -> Any:
        """The value in its one canonical form, or a `SettingError` that says what is allowed."""
        if value is self.default or (value is None and self.unset) or isinstance(value, self.also):
            return value
        if not self.is_list:
            return self._cleaned_item(value, self.kind)
        items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return tuple(self._cleaned_item(item, _SINGULAR[self.kind]) for item in items)

    def _cleaned_item(self, value: Any, kind: str) -> Any:
        subject = f"The setting '{self.label.lower()}'"
        if self.name != self.label.lower():
            subject += f" ({self.name})"
        if kind == "choice":
            value = self.synonyms.get(value.lower(), value.lower()) if isinstance(value, str) else value
            check_choice(subject, value, self.choices)
        elif kind == "whole":
            check_whole(subject, value, int(self.bounds[0]), self.bounds[1])
        elif kind == "number":
            check_between(subject, value, *self.bounds, closed=True)
        elif kind == "switch":
            check_switch(subject, value)
        elif not isinstance(value, str):
            raise SettingError(f"{subject} must be text, not {value!r}.")
        return {"whole": int, "number": float, "switch": bool}.get(kind, str)(value)


def declared(default: Any, *args: Any, **kwargs: Any) -> Any:
    """A dataclass field that carries an `Option`."""
    return field(default=default, metadata={"option": Option(default, *args, **kwargs)})


def _declared_in(kind: Any) -> dict[str, Option]:
    return {each.name: replace(each.metadata["option"], name=each.name) for each in fields(kind) if each.metadata}


options_of: Callable[[type], dict[str, Option]] = cache(_declared_in)
"""The options that a dataclass declares, by name."""


class Declared:
    """Base of a frozen dataclass with `declared` fields. It checks them, and adds them to its docstring."""

    def __init_subclass__(cls) -> None:
        own = {name: at.metadata["option"] for name, at in vars(cls).items() if isinstance(at, Field) and at.metadata}
        text = (cls.__doc__ or "").rstrip()
        if own and "Parameters\n" not in text:
            text += "\n\n    Parameters\n    ----------"
        for name, option in own.items():
            default = "" if option.default is MISSING else f", default {option.default!r}"
            text += f"\n    {name} : {option.kind}{default}\n        {option.help}"
        cls.__doc__ = text or None

    def __post_init__(self) -> None:
        for name, option in options_of(type(self)).items():
            object.__setattr__(self, name, option.cleaned(getattr(self, name)))


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        limit = "" if most == math.inf else f" and at most {most:,}"
        raise SettingError(f"{name} must be a whole number of at least {least}{limit}, not {value!r}.")


def check_between(name: str, value: Any, low: float, high: float = math.inf, closed: bool = False) -> None:
    """Refuse anything but a finite number between `low` and `high`. If `closed`, the ends are allowed."""
    usable = not isinstance(value, bool) and isinstance(value, Real) and abs(value) < 1e308  # type: ignore[operator]
    number = float(value) if usable else math.nan
    if not (math.isfinite(number) and (low <= number <= high if closed else low < number < high)):
        bounds = f"{'of at least' if closed else 'above'} {low:g}" if low > -math.inf else "that is finite"
        if high < math.inf:
            bounds += f" and {'at most' if closed else 'below'} {high:.12g}"
        raise SettingError(f"{name} must be a number {bounds}, not {value!r}.")


def check_switch(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise SettingError(f"{name} must be true or false, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingError(f"{name} must be one of {quoted(choices, most=20)}, not {value!r}.")


def penalty_grid(name: str, value: object) -> Floats:
    """One penalty or several, as a checked array."""
    grid = np.atleast_1d(np.asarray(value))
    if grid.dtype.kind not in "iuf" or grid.ndim > 1 or not grid.size or not np.all(np.isfinite(grid) & (grid >= 0)):
        raise SettingError(f"{name} must be one or more finite numbers, none negative, not {value!r}.")
    return grid.astype(float)
