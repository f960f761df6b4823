"""What a model needs of the data: the kinds of study, the roles, and the form of the treatment."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from orthofit.data.design_matrix import MOST_ARMS
from orthofit.data.roles import ROLES, Role, Roles
from orthofit.data.sample import Sample
from orthofit.errors import SettingError, quoted
from orthofit.reasons import Reason

INSTRUMENTS = ROLES["instruments"]


@dataclass(frozen=True)
class Requirements:
    """The page reads these to offer a model, and `fit` to refuse or recode a sample."""

    designs: tuple[str, ...] = ("rows", "panel", "series")
    """The kinds of data that the model is for, the usual one first."""
    treatment: Literal["one", "several", "two values", "levels", "number"] = "one"
    """One column of any kind; any number of them; or one with two values, with a few levels, or with amounts."""
    roles: tuple[Role, ...] = ()
    """The roles that it needs, beyond those that every model takes: `INSTRUMENTS`, or ones of its own."""
    optional_roles: tuple[Role, ...] = ()
    """The roles that it can do with or without."""
    numeric_outcome: bool = False
    learner: str = ""
    """The name of the learner to use, if the model leaves no choice."""
    reduced_form: str = ""
    """If it needs an instrument, the key of the model of that instrument's own effect, which a placebo tests."""

    @property
    def compares_arms(self) -> bool:
        """Whether rows fall into arms. Any instrument must then have two values, and is coded 0 and 1."""
        return self.treatment in ("two values", "levels")

    @property
    def taken(self) -> tuple[Role, ...]:
        """All the roles that it takes, beyond those that every model does."""
        return *self.roles, *self.optional_roles

    def unwanted(self, roles: Collection[str]) -> list[Role]:
        """Given the names of the special roles that have columns, the roles that this model does not take."""
        return [ROLES[name] for name in roles if name not in {role.name for role in self.taken}]

    def lacking(self, roles: Collection[str]) -> list[Role]:
        """Given the names of the special roles that have columns, the roles that this model still needs."""
        return [role for role in self.roles if role.name not in roles]

    def why_not(self, design: str) -> Reason:
        """The reason why the model is not for a kind of data that is missing from `designs`."""
        if design == "policy":
            return Reason.STAGGERED
        if "rows" not in self.designs:
            return Reason.NEEDS_TIME
        return Reason.NEEDS_ARMS if design == "experiment" else Reason.SEPARATE_ROWS

    def suits(self, roles: Roles, levels: Mapping[str, int]) -> bool:
        """Whether the page offers it for these columns. `levels` counts each one's levels; a plain number has 0."""
        allowed = {"two values": [2], "levels": range(2, MOST_ARMS + 1), "number": [0]}.get(self.treatment)
        counts = [levels.get(name) for name in roles.treatments]
        if allowed and not (len(counts) == 1 and counts[0] in allowed):
            return False
        if self.compares_arms and [levels.get(name) for name in roles.instruments] not in ([], [2]):
            return False
        if self.numeric_outcome and levels.get(roles.outcome):
            return False
        return not (self.unwanted(roles.special) or self.lacking(roles.special))

    def coded(self, sample: Sample, title: str) -> Sample:
        """The sample with any two arms coded 0 and 1, or the refusal of one that the model cannot take."""
        given = [INSTRUMENTS.name, *sample.by_role] if sample.instruments else [*sample.by_role]
        wrong = [f"takes no {role.noun}" for role in self.unwanted(given)]
        wrong += [f"needs {_with_article(role.noun)}" for role in self.lacking(given)]
        if wrong:
            raise SettingError(f"The {title} {' and '.join(wrong)}. Change the model or the roles.")
        if self.treatment == "several" or (self.treatment == "levels" and is_one_category(sample)):
            return sample
        if len(sample.treatments) > 1:
            raise SettingError(
                f"The {title} takes one treatment, but got {quoted(each.name for each in sample.treatments)}. "
                "Keep one comparison, or use the partially linear model."
            )
        if self.compares_arms:
            sample = as_indicator(sample, "treatment", title)
            return as_indicator(sample, "instrument", title) if sample.instruments else sample
        return sample


def _with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"


def is_one_category(sample: Sample) -> bool:
    """Whether the treatments are the contrasts of one column with more than two levels."""
    return len(sample.treatments) > 1 and len({(each.source, each.reference) for each in sample.treatments}) == 1


def as_indicator(sample: Sample, role: Literal["treatment", "instrument"], title: str) -> Sample:
    """The sample with its one two-valued treatment or instrument coded 0 and 1."""
    (_, _, variable, values), *others = columns = sample.observed(role)
    if others or not ((values == values.max()) | (values == values.min())).all():
        raise SettingError(
            f"The {title} needs one {role} with two values, unlike {quoted(each.variable.name for each in columns)}. "
            "Use a partially linear model, or cut the column at a threshold."
        )
    coded, variables = (values == values.max()).astype(float)[:, None], (replace(variable, step=1.0),)
    if role == "treatment":
        return replace(sample, d=coded, treatments=variables)
    return replace(sample, z=coded, instruments=variables)
