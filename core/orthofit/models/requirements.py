"""What a model needs of the data: the kinds of study, the roles, and the form of the treatment."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from orthofit.data.design_matrix import MOST_ARMS
from orthofit.data.sample import Role, Sample
from orthofit.data.steps import Roles
from orthofit.errors import SettingError, quoted


@dataclass(frozen=True)
class Requirements:
    """The page reads these to offer a model, and `fit` to refuse or recode a sample."""

    designs: tuple[str, ...] = ("rows", "panel", "series")
    """The kinds of data that the model is for, the usual one first."""
    treatment: Literal["one", "several", "two values", "levels", "number"] = "one"
    """One column of any kind; any number of them; or one with two values, with a few levels, or with amounts."""
    roles: tuple[str, ...] = ()
    """The fields of `Roles` that it needs, among those that only some models take."""
    optional_roles: tuple[str, ...] = ()
    """Those that it can do with or without."""
    numeric_outcome: bool = False
    learner: str = ""
    """An alias, if the model leaves no choice of learner."""
    reduced_form: str = ""
    """If it needs an instrument, the key of the model of that instrument's own effect, which a placebo tests."""

    @property
    def compares_arms(self) -> bool:
        """Whether rows fall into arms. Any instrument must then have two values, and is coded 0 and 1."""
        return self.treatment in ("two values", "levels")

    def takes(self, roles: Collection[str]) -> bool:
        """Whether the model can do with just these of the roles that only some models take."""
        return set(self.roles) <= set(roles) <= {*self.roles, *self.optional_roles}

    def suits(self, roles: Roles, levels: Mapping[str, int]) -> bool:
        """Whether the page offers it for these columns. `levels` counts each one's levels; a plain number has 0."""
        allowed = {"two values": [2], "levels": range(2, MOST_ARMS + 1), "number": [0]}.get(self.treatment)
        counts = [levels.get(name) for name in roles.treatments]
        if allowed and not (len(counts) == 1 and counts[0] in allowed):
            return False
        if self.compares_arms and [levels.get(name) for name in roles.instruments] not in ([], [2]):
            return False
        return self.takes(roles.special) and not (self.numeric_outcome and levels.get(roles.outcome))

    def coded(self, sample: Sample, title: str) -> Sample:
        """The sample with any two arms coded 0 and 1, or the refusal of one that the model cannot take."""
        if not self.takes(["instruments"] if sample.instruments else []):
            wrong = "takes no instrument" if sample.instruments else "needs an instrument"
            raise SettingError(f"The {title} {wrong}. Change the model or the instruments.")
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


def is_one_category(sample: Sample) -> bool:
    """Whether the treatments are the contrasts of one column with more than two levels."""
    return len(sample.treatments) > 1 and len({(each.source, each.reference) for each in sample.treatments}) == 1


def as_indicator(sample: Sample, role: Role, title: str) -> Sample:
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
