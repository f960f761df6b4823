"""One simulated data set: opened in the workbench, downloaded, or looked at closely."""

from dataclasses import replace
from typing import TYPE_CHECKING

from orthofit.analysis.plan import Analysis
from orthofit.data.steps import Roles
from orthofit.lab import LESSONS, Experiment
from orthofit_app.learn import links
from orthofit_app.learn.state import Learning, Setup, learning
from orthofit_app.state.actions import action
from orthofit_app.state.opening import open_source
from orthofit_app.state.store import Store
from orthofit_app.values import Source
from orthofit_app.views.controls import button, input_field
from orthofit_app.views.exhibits import exhibit_html
from orthofit_app.views.html import Content, h

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

_MOST = max(links.REPLICATIONS)
_EXTRAS = (
    "Besides y, d and the controls, it has three columns that an analyst should not use or could not have: "
    "hidden (the hidden confounder), later (a bad control) and true_effect."
)


def setup_of(state: Learning) -> Setup:
    """Of the open page."""
    if lesson := LESSONS.get(state.page):
        return Setup(lesson.experiment, lesson.replications, state.lesson_seeds.get(state.page, 0))
    return state.lab


def analysis_of(experiment: Experiment) -> Analysis:
    """The one that gives the same number as the simulation's DML."""
    roles = Roles("y", ("d",), experiment.design.control_names)
    return Analysis(roles, learner=experiment.learner, treatment_learner=experiment.treatment_learner)


def data_set_card(store: Store, *more: Content) -> Content:
    number = str(learning(store).data_set)
    return h(
        "section.card.data-set",
        h("h2", "Take one data set"),
        h("p.reading", f"Each dot comes from a data set of its own. {_EXTRAS}"),
        h(
            "div.row.taking",
            input_field("Data set number", "learn.data-set", "", number, type="number", min=1, max=_MOST),
            button("Open in the workbench", "learn.open"),
            button("Download the data (CSV)", "learn.csv"),
        ),
        more,
    )


def closer_look(store: Store) -> Content:
    state = learning(store)
    setup, exhibit = state.looks.get(state.page, (None, None))
    if exhibit is None or setup != setup_of(state):
        return None
    return h("div.look", exhibit_html(f"learn-look-{state.page}", exhibit), id="look", tabindex=-1)


async def take_look(store: Store, page: str, setup: Setup, key: str) -> None:
    state = learning(store)
    number = state.data_set
    exhibit = await store.call("Looking at one data set", "learn_look", key, setup.experiment, setup.seed, number - 1)
    state.looks[page] = setup, replace(exhibit, title=f"{exhibit.title} (data set {number})")


async def _source(store: Store) -> Source:
    setup, number = setup_of(learning(store)), learning(store).data_set
    design = setup.experiment.design
    content = await store.call("Drawing the data", "learn_csv", design, setup.seed, number - 1)
    credit, truth = f"Simulated data set {number} of seed {setup.seed}. {_EXTRAS}", design.effect
    if design.weighted_effect != design.effect:
        # The truth depends on which model is chosen, so no one number can stand beside the estimate.
        credit += f" The ATE is {truth:g}, and the variance-weighted effect {design.weighted_effect:.3g}."
        return Source(f"simulated-{number}.csv", content, credit)
    return Source(f"simulated-{number}.csv", content, credit, truth)


@action("learn.data-set")
def choose_data_set(store: Store, event: "Action") -> None:
    learning(store).data_set = links.whole(str(event.entry), "data set's number", 1, _MOST)


@action("learn.csv")
async def download(store: Store, _: "Action") -> None:
    source = await _source(store)
    store.page.download(source.content, source.name, "text/csv")


@action("learn.open")
async def open_in_workbench(store: Store, _: "Action") -> None:
    analysis = analysis_of(setup_of(learning(store)).experiment)
    await open_source(store, await _source(store), analysis)
