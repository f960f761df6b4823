"""An option's one declaration, which drives its validation, its widget and its command-line help."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from orthofit.options import check_between, check_choice, check_whole

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    label: str
    help: str
    kind: Literal["choice", "whole", "number", "numbers", "switch", "column", "columns"]
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each value and its label."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    unset: str = ""
    """What None means, for an option that may be None."""
    refit: bool = True
    """Whether a change needs the nuisances to be learned again."""
    applies: Callable[[Any], bool] = lambda _: True
    """Given the analysis. Where an option does not apply, it is ignored."""
    flag: str = ""
    """On the command line, if not the field's name."""

    def check(self, value: Any) -> None:
        if value is None and self.unset:
            return
        if self.kind == "choice":
            check_choice(self.label, value, self.choices)
        elif self.kind == "whole":
            check_whole(self.label, value, int(self.bounds[0]), self.bounds[1])
        elif self.kind in ("number", "numbers"):
            for number in value if self.kind == "numbers" else [value]:
                check_between(self.label, number, *self.bounds, closed=True)


def declared(default: T, *args: Any, **kwargs: Any) -> T:
    """A dataclass field that carries an `Option`."""
    return field(default=default, metadata={"option": Option(*args, **kwargs)})
