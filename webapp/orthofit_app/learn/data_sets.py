"""One simulated data set: opened in the workbench, downloaded, or looked at closely."""

from dataclasses import replace

from orthofit.analysis.plan import Analysis
from orthofit.data.steps import Roles
from orthofit.lab import Experiment
from orthofit_app.learn import links
from orthofit_app.learn.links import Setup
from orthofit_app.learn.state import learning
from orthofit_app.state.opening import open_source
from orthofit_app.state.store import Store
from orthofit_app.values import Source

EXTRAS = (
    "Besides y, d and the controls, it has three columns that an analyst should not use or could not have: "
    "hidden (the hidden confounder), later (a bad control) and true_effect."
)


def analysis_of(experiment: Experiment) -> Analysis:
    """The one that gives the same number as the simulation's DML."""
    roles = Roles("y", ("d",), experiment.design.control_names)
    return Analysis(roles, learner=experiment.learner, treatment_learner=experiment.treatment_learner)


async def take_look(store: Store, page: str, setup: Setup, key: str) -> None:
    state = learning(store)
    number = state.data_set
    exhibit = await store.call("Looking at one data set", "learn_look", key, setup.experiment, setup.seed, number - 1)
    state.looks = state.looks | {page: (setup, replace(exhibit, title=f"{exhibit.title} (data set {number})"))}


async def _source(store: Store) -> Source:
    state = learning(store)
    setup, number, design = state.setup, state.data_set, state.setup.experiment.design
    name = f"simulated-{state.page}-seed-{setup.seed}-set-{number}.csv"
    content = await store.call("Drawing the data", "learn_csv", design, setup.seed, number - 1)
    credit, truth = f"Simulated data set {number} of seed {setup.seed}. {EXTRAS}", design.effect
    if design.weighted_effect != design.effect:
        # The truth depends on which model is chosen, so no one number can stand beside the estimate.
        credit += f" The ATE is {truth:g}, and the variance-weighted effect {design.weighted_effect:.3g}."
        return Source(name, content, credit)
    return Source(name, content, credit, truth)


def choose_data_set(store: Store, text: str) -> None:
    learning(store).data_set = links.whole(text, "data set's number", 1, max(links.REPLICATIONS))


async def download(store: Store) -> None:
    source = await _source(store)
    assert isinstance(source.content, bytes)
    store.page.download(source.content, source.name, "text/csv")


async def open_in_workbench(store: Store) -> None:
    analysis = analysis_of(learning(store).setup.experiment)
    await open_source(store, await _source(store), analysis)
