"""The change that makes an analysis a difference in differences."""

from dataclasses import replace

from orthofit.data.steps import Derived
from orthofit.errors import Fix, quoted
from orthofit.recognition.layout import Layout

_FOLLOWS = "Each group's change is compared with that of units not yet treated, by difference in differences."


def policy_fix(layout: Layout, dropped: tuple[str, ...] = ()) -> Fix:
    """A difference in differences with that unit and time. `dropped` are controls that only restate the timing."""
    scan = layout.scan
    settings = [("design", "policy"), *layout.settings]
    if {*map(scan.table.column, scan.roles.fixed_effects)} <= {layout.unit, *layout.time.columns}:
        settings.append(("roles.fixed_effects", ()))
    dropped = tuple(dict.fromkeys((*layout.as_controls, *dropped)))
    left_out = f" The timing itself, in {quoted(dropped)}, is not used as a control." if dropped else ""
    return Fix("This is a policy change", dropped, tuple(settings), follows=_FOLLOWS + left_out)


def with_treatment(fix: Fix, step: Derived) -> Fix:
    """The same remedy, with a derived column as the treatment."""
    settings = *fix.settings, ("roles.treatments", (step.name,))
    return replace(fix, settings=settings, additions=(("preparation.derived", step),))
