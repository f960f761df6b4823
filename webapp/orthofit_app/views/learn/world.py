"""The settings of a simulated world, for the lab and for setting an exercise."""

from collections.abc import Collection

from orthofit.lab.further_designs import DESIGNS
from orthofit.options import options_of
from orthofit.render.numbers import typeset
from orthofit_app.components import Slider
from orthofit_app.learn.settings import SLIDERS
from orthofit_app.learn.state import learning
from orthofit_app.views.fields import field
from orthofit_app.views.scope import Scope, View


def world_settings(ui: Scope, without: Collection[str] = ()) -> list[View]:
    state = learning(ui.store)

    def options() -> list[tuple[str, str]]:
        design = state.setup.design
        return [(design.key, name) for name in options_of(type(design)) if name not in without]

    return [field(ui, "design"), ui.each(options, _control, "dials")]


def _control(ui: Scope, key: tuple[str, str]) -> View:
    state, (kind, name) = learning(ui.store), key
    if name not in SLIDERS:
        return field(ui, name)
    option, stops = options_of(DESIGNS[kind])[name], SLIDERS[name]
    return ui.input(
        Slider,
        lambda: stops.index(state.setup.value(name)),
        lambda place: state.change(**{name: stops[place]}),
        label=option.label,
        hint=option.help,
        stops=[typeset(f"{stop:,g}") for stop in stops],
    )
