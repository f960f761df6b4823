"""The page offers a follow-up wherever the model has it, and keeps an experiment's further roles out of the way."""

import numpy as np
import pandas as pd
import pytest

from app_driver import Driver, driven
from orthofit.report.exhibit import Exhibit
from orthofit_app.state.placement import placed
from orthofit_app.state.result import tab_of


def people():
    """200 people over four years. A policy reaches half of them in the third."""
    random = np.random.default_rng(0)
    person, year = np.divmod(np.arange(800), 4)
    x, region = random.normal(size=200)[person], random.choice(["north", "south"], 200)[person]
    arm = random.choice(["control", "letter", "visit"], 200)[person]
    trained, policy = (x + random.logistic(size=800) > 0) * 1, (person % 2) * (year >= 2)
    y = 10 + x + trained + policy + (arm == "visit") + random.normal(size=800)
    treatments = {"trained": trained, "arm": arm, "policy": policy}
    return pd.DataFrame({"y": y, "x": x, "region": region, "person": person, "year": 2000 + year, **treatments})


async def opened(design, **entries):
    app = await Driver().settled()
    await app.open("people.csv", people().to_csv(index=False))
    await app.set(design=design, outcome="y", controls=["x", "region"], **entries, learner="ols")
    return app


ASKING = {
    "subgroups": {"subgroups": "region"},
    "linear": {"modifiers": ["x"]},
    "placebo": {"placebo": True},
    "sensitivity": {"cf_y": "0.1"},
    "policy": {"policy": ["x"]},
}


@pytest.mark.parametrize(
    ("design", "entries", "lacking"),
    [
        ("rows", {"treatments": ["trained"], "model": "irm", "scale": "ratio"}, ()),
        ("rows", {"treatments": ["arm"], "model": "irm"}, ()),
        ("policy", {"treatments": ["policy"], "unit": "person", "time": "year"}, ("policy",)),
    ],
    ids=["a ratio", "three arms", "a policy change"],
)
@driven
async def test_each_follow_up_has_its_fields_and_gives_an_exhibit(design, entries, lacking):
    app = await opened(design, **entries)
    await app.estimate()
    assert [key for key in ASKING if key not in app.store.result.answer.sections] == list(lacking)
    for key in (key for key in ASKING if key not in lacking):
        assert set(ASKING[key]) <= set(placed(app.store.analysis, f"section {key}"))
        await app.tab(tab_of(key))
        await app.set(**ASKING[key])
        assert isinstance(app.store.result.parts[key], Exhibit), app.store.result.parts[key]
    assert app.state == "done"


@driven
async def test_a_point_of_a_curve_is_in_focus_until_the_model_changes():
    app = await opened("rows", treatments=["trained"], model="quantile")
    await app.estimate()
    await app.tab(tab_of("subgroups"))
    await app.set(subgroups="region")
    assert len(app.store.result.parts["subgroups"].tables[0].rows) == 10
    await app.set(focus="trained, quantile 0.5")
    assert len(app.store.result.parts["subgroups"].tables[0].rows) == 2
    await app.set(model="irm")
    assert app.store.analysis.focus is None


@driven
async def test_an_experiment_can_have_a_unit_and_a_time_which_are_folded_away():
    app = await opened("experiment", treatments=["arm"])
    assert placed(app.store.analysis, "roles") == ["blocks"]
    assert {"unit", "time", "fixed_effects"} <= set(placed(app.store.analysis, "more roles"))
    await app.set(unit="person", time="year")
    await app.estimate()
    assert placed(app.store.analysis, "roles") == ["blocks"]
    assert "200 clusters of person" in app.store.result.answer.methods_paragraph
