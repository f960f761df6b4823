"""An analysis plan: everything that decides the numbers, apart from the rows themselves."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from orthofit.analysis.record import Record
from orthofit.data.fingerprint import Fingerprint
from orthofit.data.options import DEFAULT_OPTIONS, ReadOptions
from orthofit.data.steps import NO_PREPARATION, Preparation, Roles, design_for
from orthofit.errors import Fix, SettingError
from orthofit.options import options_of
from orthofit.spec import DEFAULT, Specification, all_options, model_for


@dataclass(frozen=True)
class Label:
    """What a column is called in tables, charts and prose."""

    column: str
    text: str


@dataclass(frozen=True, init=False)
class Analysis:
    """Roles, data steps and a specification, whose options are given and read by their flat names."""

    roles: Roles
    read: ReadOptions = DEFAULT_OPTIONS
    preparation: Preparation = NO_PREPARATION
    labels: tuple[Label, ...] = ()
    data: Fingerprint | None = None
    """Of the columns used when the analysis was saved."""
    record: Record | None = None
    """What it gave then."""
    spec: Specification = DEFAULT

    def __init__(
        self,
        roles: Roles,
        read: ReadOptions = DEFAULT_OPTIONS,
        preparation: Preparation = NO_PREPARATION,
        labels: tuple[Label, ...] = (),
        data: Fingerprint | None = None,
        record: Record | None = None,
        spec: Specification | None = None,
        **options: Any,
    ) -> None:
        fresh, design = spec is None, design_for(roles.in_use)
        if fresh and options.get("design") == DEFAULT.design.design:
            del options["design"]
        spec = spec or DEFAULT.changed(
            model=model_for(roles.special, (), options.get("design", design)), design=design, lenient=True
        )
        spec = spec.changed(**options) if options else spec
        declared = options_of(Roles)
        if idle := {name: declared[name].default for name in roles.in_use if not declared[name].applies(spec)}:
            if fresh:
                flags = " and ".join(f"'{name}' ({declared[name].flag_text})" for name in idle)
                raise SettingError(f"{flags} would have no effect with this model and kind of data. Leave it out.")
            roles = replace(roles, **idle)
        vars(self).update(roles=roles, read=read, preparation=preparation, labels=labels, data=data, record=record)
        vars(self).update(spec=spec)

    def __getattr__(self, name: str) -> Any:
        if name not in all_options():
            raise AttributeError(f"An analysis has no option '{name}'.")
        return self.spec.value(name)

    def changed(self, **changes: Any) -> "Analysis":
        """A copy with other fields or options. It keeps the record only if it still has to give those numbers."""
        new = replace(self, **changes)
        same = not self.needs_refit(new) and (self.vcov, self.lags) == (new.vcov, new.lags)
        return new if same or "record" in changes else replace(new, record=None)

    def needs_refit(self, other: "Analysis") -> bool:
        """Whether the other's result cannot be worked out from this one's fit."""
        return self.fitting() != other.fitting()

    def fitting(self) -> tuple[object, ...]:
        """Everything that a fit depends on."""
        return self.roles, self.read, self.preparation, *self.spec.fitting()

    def fixed(self, fix: Fix) -> "Analysis":
        """A copy with the remedy that a refusal or a finding offers."""
        controls = tuple(name for name in self.roles.controls if name not in fix.drop_controls)
        changes: dict[str, Any] = {"roles": replace(self.roles, controls=controls)}
        lists: dict[str, Any] = {path: attrgetter(path)(self) for path, _ in fix.additions}
        for path, item in fix.additions:
            lists[path] += (item,) * (item not in lists[path])
        for path, value in (*fix.settings, *lists.items()):
            part, _, name = path.rpartition(".")
            changes[part or name] = replace(changes.get(part, getattr(self, part)), **{name: value}) if part else value
        return self.changed(**changes)
