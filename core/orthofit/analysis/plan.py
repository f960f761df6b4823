"""An analysis plan: everything that decides the numbers, apart from the rows themselves."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from orthofit.analysis.record import Record
from orthofit.data.fingerprint import Fingerprint
from orthofit.data.options import DEFAULT_OPTIONS, ReadOptions
from orthofit.data.roles import ROLES, Roles, design_for
from orthofit.data.steps import NO_PREPARATION, Preparation
from orthofit.errors import Fix, SettingError
from orthofit.spec.specification import DEFAULT, Specification, all_options, model_for

STATED = ("design", "model")
"""The options that are read from the table unless the user names them."""


@dataclass(frozen=True)
class Label:
    """What a column is called in tables, charts and prose. It changes no number.

    Parameters
    ----------
    column : str
        The column's own name, by which roles and steps still know it.
    text : str
        What readers see. It outranks any label in the file, unless it is blank.

    Examples
    --------
    >>> Analysis(Roles("net_tfa", ("e401",)), labels=(Label("net_tfa", "Net assets"),)).labels[0].text
    'Net assets'
    """

    column: str
    text: str


@dataclass(frozen=True, init=False)
class Analysis:
    """Everything that decides the numbers, apart from the rows: what `run` carries out, and `to_json` saves.

    It never changes once made. The specification's options are given and read by their flat names, which
    docs/options.md lists.

    Parameters
    ----------
    roles : Roles
        Which columns play which part. Unless they are named, the model and the kind of data follow from these.
    read : ReadOptions, optional
        How the file is read.
    preparation : Preparation, optional
        Filters, derived columns and other steps before estimating.
    labels : tuple of Label, optional
        What columns are called in the results.
    data : Fingerprint, optional
        Of the columns used when the analysis was saved, so that a replay can tell if they have changed.
    record : Record, optional
        What it gave then, so that a replay can tell if it gives the same.
    spec : Specification, optional
        The options to start from, if not the defaults.
    stated : tuple of str, optional
        Which of "design" and "model" the user has named, so that the table cannot overrule them. Giving either as an
        option adds it.
    **options
        Any options, such as `model`, `learner`, `n_folds`, `level`, `subgroups` or `policy`.

    Raises
    ------
    SettingError
        If an option is unknown or out of range, or if an option or a role would have no effect.

    Examples
    --------
    >>> analysis = Analysis(Roles("pay", ("trained",), ("age",)), estimand="att", n_folds=10)
    >>> analysis.model, analysis.n_folds
    ('irm', 10)
    """

    roles: Roles
    read: ReadOptions = DEFAULT_OPTIONS
    preparation: Preparation = NO_PREPARATION
    labels: tuple[Label, ...] = ()
    data: Fingerprint | None = None
    record: Record | None = None
    spec: Specification = DEFAULT
    stated: tuple[str, ...] = ()

    def __init__(
        self,
        roles: Roles,
        read: ReadOptions = DEFAULT_OPTIONS,
        preparation: Preparation = NO_PREPARATION,
        labels: tuple[Label, ...] = (),
        data: Fingerprint | None = None,
        record: Record | None = None,
        spec: Specification | None = None,
        stated: tuple[str, ...] = (),
        **options: Any,
    ) -> None:
        is_new = spec is None
        if spec is None:
            implied = design_for(roles.in_use)
            if options.get("design") == DEFAULT.design.design and not _may_be_rows(implied, options.get("model")):
                del options["design"]  # The default then counts as unstated, so the roles and the model decide.
            model = model_for(roles.special, (), options.get("design", implied))
            spec = DEFAULT.changed(model=model, design=implied, lenient=True)
        spec = spec.changed(**options) if options else spec
        if idle := {name: ROLES[name].default for name in roles.in_use if not ROLES[name].applies(spec)}:
            if is_new:
                flags = " and ".join(f"'{name}' ({ROLES[name].flag_text})" for name in idle)
                raise SettingError(f"{flags} would have no effect with this model and kind of data. Leave it out.")
            roles = replace(roles, **idle)
        vars(self).update(roles=roles, read=read, preparation=preparation, labels=labels, data=data, record=record)
        vars(self).update(spec=spec, stated=tuple(name for name in STATED if name in (*stated, *options)))

    @property
    def says_rows_are_separate(self) -> bool:
        """Whether the user has named the design of separate rows, which rules out any clusters but named ones."""
        return "design" in self.stated and self.design == "rows"

    def __getattr__(self, name: str) -> Any:
        if name not in all_options():
            raise AttributeError(f"An analysis has no option '{name}'.")
        return self.spec.value(name)

    def changed(self, **changes: Any) -> "Analysis":
        """Make a copy with other fields or options.

        Parameters
        ----------
        **changes
            Fields such as `roles`, and options by their flat names.

        Returns
        -------
        Analysis
            It keeps the record only if it still has to give those numbers.

        Examples
        --------
        >>> Analysis(Roles("pay", ("trained",))).changed(level=0.9).level
        0.9
        """
        new = replace(self, **changes)
        same = not self.needs_refit(new) and (self.vcov, self.lags) == (new.vcov, new.lags)
        return new if same or "record" in changes else replace(new, record=None)

    def needs_refit(self, other: "Analysis") -> bool:
        """Tell whether another analysis needs a fit of its own.

        Parameters
        ----------
        other : Analysis
            Of the same table.

        Returns
        -------
        bool
            False if its result can be worked out from this one's fit, as for another level or follow-up.
        """
        return self.fitting() != other.fitting()

    def fitting(self) -> tuple[object, ...]:
        """Gather everything that a fit depends on, as a tuple that is equal for analyses that can share a fit."""
        return self.roles, self.read, self.preparation, self.stated, *self.spec.fitting()

    def fixed(self, fix: Fix) -> "Analysis":
        """Apply a remedy.

        Parameters
        ----------
        fix : Fix
            One of the `fixes` of a refusal or a finding.

        Returns
        -------
        Analysis
            A copy with that change.
        """
        if fix.after:
            return self.fixed(fix.after[0]).fixed(replace(fix, after=fix.after[1:]))
        controls = tuple(name for name in self.roles.controls if name not in fix.drop_controls)
        changes: dict[str, Any] = {"roles": replace(self.roles, controls=controls)}
        lists: dict[str, Any] = {path: attrgetter(path)(self) for path, _ in fix.additions}
        for path, item in fix.additions:
            if item not in lists[path]:
                lists[path] += (item,)
        # A path is either an option's name, or a part and one of its fields, as in "preparation.filters".
        for path, value in (*fix.settings, *lists.items()):
            part, _, name = path.rpartition(".")
            changes[part or name] = replace(changes.get(part, getattr(self, part)), **{name: value}) if part else value
        return self.changed(**changes)


def _may_be_rows(implied: str, model: Any) -> bool:
    """Whether the design that the roles imply, and any model that is named, leave room for separate rows."""
    return implied == "rows" and (model is None or DEFAULT.changed(model=model).design.design == "rows")
