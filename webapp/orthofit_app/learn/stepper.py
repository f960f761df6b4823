"""Stepping through cross-fitting, on an example or on the workbench's data."""

from orthofit.lab import Design, Experiment
from orthofit_app.examples import EXAMPLES
from orthofit_app.learn.data_sets import analysis_of
from orthofit_app.learn.state import learning
from orthofit_app.state.store import Store

_SIMULATED = Experiment(Design(n=200, controls=60))
_EXAMPLES = {"simulated": "Simulated, with a true effect of 1", "401k": "401(k) plans", "training": "Job training"}


def data_choices(store: Store) -> dict[str, str]:
    return _EXAMPLES | ({"own": f"In the workbench: {store.data.name}"} if store.data and store.complete else {})


async def take_steps(store: Store, choice: str = "") -> None:
    """Unless those on screen are already of the chosen data."""
    state = learning(store)
    choice = state.stepping = choice or (state.stepping if state.stepping in data_choices(store) else "simulated")
    wanted = (store.data.ticket, store.analysis) if choice == "own" and store.data else choice
    if state.stepped == wanted:
        return
    store.dismiss()
    state.stepped, state.steps, state.step = None, (), 0
    arguments: tuple[object, object]
    if isinstance(wanted, tuple):
        arguments = wanted
    elif choice == "simulated":
        arguments = await store.call("Drawing the data", "learn_csv", _SIMULATED.design, 0, 0), analysis_of(_SIMULATED)
    else:
        arguments = EXAMPLES[choice].source().content, EXAMPLES[choice].analysis
    steps = await store.call("Cross-fitting", "learn_steps", *arguments)
    if state.stepping == choice:
        state.stepped, state.steps = wanted, tuple(steps)


def show_step(store: Store, step: int) -> None:
    state = learning(store)
    if 0 <= step < len(state.steps):
        state.step = step
        store.page.announce(f"{state.steps[step].title}. {state.steps[step].reading}")
