"""The parts that a column can play. Each role is declared once, here or in the folder of the model that needs it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import MISSING, dataclass, field, replace
from functools import wraps
from typing import Any, Literal, TypeVar, cast

from orthofit.options import Declared, Option, options_of

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Role(Option):
    """An option whose value names a column, or several if its `kind` is "columns". It also says how they are read.

    A model declares one as `Role(label, help, name=...)` in its `Requirements`, and finds the columns in
    `Sample.by_role`.
    """

    default: Any = None
    kind: Literal["column", "columns"] = "column"
    applies: Callable[[Any], object] = field(init=False, compare=False, repr=False)
    noun: str = ""
    """What a message calls one of its columns, if not its label in lower case."""
    holds: Literal["numbers", "groups", "times", "anything"] = "numbers"
    """Two levels count as the numbers 0 and 1. The labels of groups are kept exact, however long."""
    may_be_missing: bool = False
    """Whether a row is kept when it has no value."""
    may_be_control: bool = False
    """Whether its column may also be a control, or have another role that allows this."""
    designs: tuple[str, ...] = ()
    """The kinds of data that call for it. Naming the role implies the first."""
    optional_in: tuple[str, ...] = ()
    """Further kinds of data that may have it. A role with neither list suits every kind."""

    def __post_init__(self) -> None:
        vars(self).update(noun=self.noun or self.label.lower(), applies=lambda spec: self.suits(spec.design.design))
        if self.default is None:
            vars(self).update({"default": ()} if self.is_list else {"unset": "None"})

    def suits(self, design: str) -> bool:
        """Whether that kind of data can have the role."""
        allowed = (*self.designs, *self.optional_in)
        return not allowed or design in allowed


def _role(label: str, help: str, **how: Any) -> Any:
    """A field of `Roles` that carries its declaration."""
    role = Role(label, help, **how)
    return field(default=role.default, metadata={"option": role})


def _grouping(label: str, help: str, **how: Any) -> Any:
    return _role(label, help, holds="groups", may_be_control=True, **how)


def _with_keywords_for_model_roles(cls: type[T]) -> type[T]:
    """Let `Roles(...)` and `dataclasses.replace` take a role that a model declares by its name, like any other."""
    with_fields_only = cls.__init__

    @wraps(with_fields_only)
    def __init__(self: T, *columns: Any, of_models: Iterable[tuple[str, Any]] = (), **named: Any) -> None:
        given = dict(of_models) | {name: named.pop(name) for name in model_roles() if name in named}
        cleaned = {name: ROLES[name].cleaned(value) for name, value in sorted(given.items())}
        named["of_models"] = tuple((name, value) for name, value in cleaned.items() if value)
        with_fields_only(self, *columns, **named)

    cls.__init__ = __init__  # type: ignore[assignment, method-assign]
    return cls


@_with_keywords_for_model_roles
@dataclass(frozen=True)
class Roles(Declared):
    """Which of a table's columns play which part. Each field names a column, or holds a tuple of names.

    A column has one role, except that one which groups rows may also be a control or a fixed effect.

    Examples
    --------
    >>> Roles("pay", ("trained",), ("age", "region"), cluster="firm", further_outcomes=("hours",)).outcomes
    ('pay', 'hours')

    Parameters
    ----------
    of_models : tuple of pairs, optional
        The roles that only some model has, each with its columns. Give and read each by its own name, like a field.
    """

    outcome: str = _role("Outcome", "What might be affected.", default=MISSING)
    treatments: tuple[str, ...] = _role(
        "Treatment",
        "What might affect it. Several are estimated jointly.",
        kind="columns",
        default=MISSING,
        flag="treatment",
    )
    controls: tuple[str, ...] = _role(
        "Controls",
        "What could affect both treatment and outcome.",
        kind="columns",
        noun="control",
        holds="anything",
        may_be_control=True,
    )
    instruments: tuple[str, ...] = _role(
        "Instrument",
        "Shifts the treatment, and affects the outcome in no other way.",
        kind="columns",
        selects_model=True,
        flag="instrument",
    )
    cluster: str | None = _grouping(
        "Clusters", "Rows that belong together, such as pupils of one school.", noun="cluster"
    )
    weights: str | None = _role("Weights", "Survey or sampling weights.")
    second_cluster: str | None = _grouping(
        "Second clusters", "Another way in which rows belong together.", noun="second cluster", extends="cluster"
    )
    unit: str | None = _grouping(
        "Unit",
        "Who or what is followed, such as a firm or a state.",
        designs=("panel", "policy"),
        optional_in=("experiment",),
    )
    time: str | None = _role(
        "Time",
        "The year, date or wave of each row.",
        holds="times",
        may_be_control=True,
        designs=("series", "panel", "policy"),
        optional_in=("experiment",),
    )
    fixed_effects: tuple[str, ...] = _grouping(
        "Fixed effects",
        "Rows are compared only within the levels of these, as well as within each unit and time.",
        kind="columns",
        noun="fixed effect",
        designs=("panel",),
        optional_in=("experiment",),
        advanced=True,
    )
    blocks: str | None = _grouping(
        "Blocks", "Groups within which treatment was drawn, such as schools.", designs=("experiment",)
    )
    further_outcomes: tuple[str, ...] = _role(
        "Further outcomes",
        "Each gets its own estimate on its own rows, with p-values that allow for their number.",
        kind="columns",
        noun="further outcome",
        may_be_missing=True,
        advanced=True,
        extends="outcome",
    )
    time_parts: tuple[str, ...] = _role(
        "Rest of the time",
        "If the time is a year: its half, quarter, month or week, or a month and a day.",
        kind="columns",
        noun="part of the time",
        holds="times",
        may_be_control=True,
        designs=("series", "panel", "policy"),
        optional_in=("experiment",),
        advanced=True,
        extends="time",
    )
    of_models: tuple[tuple[str, Any], ...] = field(default=(), kw_only=True)

    def __getattr__(self, name: str) -> Any:
        if name not in ROLES:
            raise AttributeError(f"There is no role '{name}'.")
        return dict(self.of_models).get(name, ROLES[name].default)

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The outcome, then any further ones."""
        return self.outcome, *self.further_outcomes

    @property
    def times(self) -> tuple[str, ...]:
        """The time, then any further columns that hold parts of it."""
        return (self.time, *self.time_parts) if self.time else self.time_parts

    def each_outcome(self) -> list["Roles"]:
        """List a copy of these roles for each of the `outcomes`, in which that one is the `outcome`."""
        names = self.outcomes
        return [
            replace(self, outcome=name, further_outcomes=names[:at] + names[at + 1 :]) for at, name in enumerate(names)
        ]

    @property
    def in_use(self) -> tuple[str, ...]:
        """The names of the roles that have a column."""
        return tuple(name for name in ROLES if getattr(self, name))

    @property
    def special(self) -> tuple[str, ...]:
        """The roles in use that only some models take."""
        return tuple(name for name in self.in_use if ROLES[name].selects_model)

    def by_role(self) -> dict[str, tuple[str, ...]]:
        """Map the noun that messages use for each role to the names of its columns. An unused role has none."""
        found = {}
        for role in _in_reading_order():
            value = getattr(self, role.name)
            names = () if value is None else value if role.is_list else (value,)
            # Adjusting for a column twice is harmless. In any other role, a repeat is kept so that it can be refused.
            found[role.noun] = tuple(dict.fromkeys(names)) if role.may_be_control else names
        return found


ROLES = cast("dict[str, Role]", dict(options_of(Roles)))
"""Every role by its name: the fields of `Roles`, and then those of the registered models."""


def register(role: Role, designs: Iterable[str]) -> None:
    """Make a model's role known to every entry point, for the kinds of data that the model takes."""
    if role is options_of(Roles).get(role.name):
        return
    new = replace(role, selects_model=True)
    known = ROLES.get(role.name) or next((each for each in ROLES.values() if each.noun == role.noun), new)
    if not role.name.isidentifier() or replace(known, optional_in=role.optional_in) != new:
        raise ValueError(f"The role '{role.label}' needs a name and a label that no other role has.")
    ROLES[role.name] = replace(new, optional_in=tuple(dict.fromkeys((*known.optional_in, *designs))))


def model_roles() -> dict[str, Role]:
    """The roles that models have declared, by name."""
    return {name: role for name, role in ROLES.items() if name not in options_of(Roles)}


def role_called(noun: str) -> Role:
    """The role that messages and `Roles.by_role` call by that noun."""
    return next(role for role in ROLES.values() if role.noun == noun)


def keeps_gaps(noun: str, missing: str) -> bool:
    """Whether a row stays when it has no value in that role. `missing` is the preparation's option of that name."""
    return role_called(noun).may_be_missing or (noun == "control" and missing == "impute")


def design_for(roles: Collection[str]) -> str:
    """Choose the kind of data that these roles imply. Of the kinds that they call for, it suits the most roles."""
    named = [role for name, role in ROLES.items() if name in roles]
    called_for = [design for role in named for design in role.designs]
    return max(called_for, key=lambda design: sum(role.suits(design) for role in named), default="rows")


def _in_reading_order() -> list[Role]:
    """Order the roles so that each is followed by any that extends it, and the controls come last.

    The ledger counts a dropped row under the first role in which it has a gap.
    """
    names = list(ROLES)
    return sorted(ROLES.values(), key=lambda role: (role.name == "controls", names.index(role.extends or role.name)))
