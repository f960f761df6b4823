"""Confirming, correcting and reopening what was read from the data.

What is only proposed never enters `store.analysis`, so every check and every fit reads the design afresh.
"""

from dataclasses import replace

from orthofit.analysis.plan import Analysis
from orthofit.errors import Fix
from orthofit_app.state.adoptions import Adoption, taken_back
from orthofit_app.state.carrying import read_afresh, unstated
from orthofit_app.state.placement import applies, option_named
from orthofit_app.state.store import Store


def _adopt(store: Store, adoption: Adoption) -> None:
    before = store.analysis
    store.revise(adoption.applied(before))
    store.adoptions = (*store.adoptions, replace(adoption, before=before, after=store.analysis))


def confirm(store: Store) -> None:
    if proposed := store.proposed:
        _adopt(store, proposed)
        _say_design(store)


def answer(store: Store, fix: Fix) -> None:
    """Answer a question, or correct a proposal."""
    _adopt(store, Adoption(store.analysis, store.analysis.fixed(fix), is_answer=True))
    _say_design(store)


def _say_design(store: Store) -> None:
    store.page.announce(f"The kind of data is now: {option_named('design').choices[store.analysis.design].lower()}.")
    # The button that was pressed goes, so the focus must be given somewhere.
    store.show(".answer" if store.result and not store.stale else ".question-step")


def made_ready_for(store: Store, fix: Fix) -> Fix:
    """A remedy is worded for the proposed design, so it confirms that, unless it only repairs the data.

    What is left to do comes back.
    """
    paths = (path for path, _ in (*fix.settings, *fix.additions))
    if fix.after:
        _adopt(store, Adoption(store.analysis, store.analysis.fixed(Fix("", after=fix.after))))
    elif store.proposed and not all(path.startswith(("read.", "preparation.")) for path in paths):
        _adopt(store, store.proposed)
    return replace(fix, after=())


def build_on(store: Store, name: str) -> None:
    """Setting an option that only the proposed design has, or the covariance of its result, confirms that design."""
    is_of_result = name in ("vcov", "lags") and store.result and not store.stale
    if store.proposed and (is_of_result or not applies(store.analysis, name)):
        _adopt(store, store.proposed)
    if store.adoptions and not applies(taken_back(store.analysis, store.adoptions), name):
        store.adoptions = tuple(replace(each, is_answer=True) for each in store.adoptions)


def reopened(store: Store, role: str) -> Analysis:
    """Take back what was read for the column that now leaves that role, and give the analysis to go on from."""
    lasting = tuple(each for each in store.adoptions if each.is_answer and role == "outcome")
    analysis = read_afresh(taken_back(store.analysis, [each for each in store.adoptions if each not in lasting]))
    store.adoptions = lasting
    # The model was picked for another treatment. It stays, but a design that has no place for it now raises a question.
    return analysis if role == "outcome" else unstated(analysis, "model").changed(unaffected=())
