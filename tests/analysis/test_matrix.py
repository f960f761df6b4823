"""Every model, crossed with every kind of data, every follow-up and every public name of a result."""

import inspect
import pickle
import re
from operator import attrgetter, methodcaller

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matrix_page import ANALYSES, DESIGNS, FOLLOW_UPS, NUMBERS, PAGE, WORKS, fitted, tried

from orthofit import DMLResult
from orthofit.analysis.document import report_of
from orthofit.inference.estimates import Estimates
from orthofit.models import MODELS
from orthofit.models.base import Model
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.result import fit_of
from orthofit.spec.specification import all_options
from orthofit.work import complete

TEXT = PAGE.read_text(encoding="utf-8")
ARGUMENTS = {"for_outcome": [0], "with_focus": [0], "with_inference": [0.1], "labelled": [{"age": "Age"}]}
EXPORTS = ("summary", "to_markdown", "to_latex", "to_typst", "_repr_html_")


def public(kind):
    return {name for name in (*dir(kind), *inspect.get_annotations(kind)) if not name.startswith("_")}


def documented(name):
    """The rows of one of the page's tables, as lists of cells."""
    lines = re.search(f"(?s)<!-- {name} -->(.*?)<!-- end -->", TEXT)[1].strip().splitlines()[2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def check_pickles(value):
    again = pickle.loads(pickle.dumps(value))
    assert type(again) is type(value)
    if isinstance(value, Estimates | DMLResult):
        np.testing.assert_array_equal([again.theta, again.ci_lower], [value.theta, value.ci_lower])


def check_set(found):
    assert np.isfinite([found.theta, found.se]).all()
    assert len(found.to_frame()) == len(found.names)
    assert all(getattr(found, name)() for name in EXPORTS)
    assert repr(found) == found.summary()
    check_pickles(found)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("analysis", ANALYSES)
def test_each_cell_works_and_pickles_or_gives_its_reason(analysis, design):
    mark, result = tried(fitted, analysis, design)
    assert mark == next(marks for name, *marks in documented("designs") if name == analysis)[[*DESIGNS].index(design)]
    if mark != WORKS:
        return check_pickles(result)
    marks, answers = zip(*(tried(call, result) for call in FOLLOW_UPS.values()), strict=True)
    rows = documented("follow-ups")
    assert [*marks] == next(own for name, designs, *own in rows if name == analysis and design in designs.split(", "))
    others = [
        methodcaller(name, *ARGUMENTS.get(name, ())) if callable(getattr(DMLResult, name)) else attrgetter(name)
        for name in sorted(public(DMLResult) - {*FOLLOW_UPS, "family", "plot"})
    ]
    families = [result.family(key) for key in fit_of(result).families]
    for answer in (*answers, *(call(result) for call in others), *families, result):
        check_pickles(answer)
        for found in answer.values() if isinstance(answer, dict) else [answer]:
            if isinstance(found, Estimates):
                check_set(found)
    for drawn in (result, answers[0], *families):
        assert drawn.plot().has_data()
        plt.close("all")
    assert result._repr_html_().startswith("<")
    return None


@pytest.mark.parametrize("analysis", ANALYSES)
def test_each_report_has_its_follow_ups_with_weights_clusters_repeats_and_two_outcomes(analysis):
    options = ANALYSES[analysis]
    design = next(each for each in ("rows", "panel", "policy") if each in MODELS[options["model"]].requires.designs)
    further = {"cluster": "family"} if design == "rows" else {}
    further |= {} if options["model"] == "eplm" else {"repeats": 2}
    outcomes = ["event", "other_event"] if "outcome" in options else ["y", "other"]
    asked = {"subgroups": "group", "modifiers": "age", "curve": "age", "placebo": True}
    result = fitted(analysis, design, outcome=outcomes, weights="weight", **further, **asked)
    report = DOCUMENT_FORMATS["html"].render(complete(report_of(fit_of(pickle.loads(pickle.dumps(result))))))
    titles = ("Subgroups", "Best linear predictor", "Effect curve", "Placebo", "Influential")
    assert [title for title in titles if title not in report] == []
    assert "could not be made" not in report


def test_the_matrix_leaves_nothing_out():
    assert {options["model"] for options in ANALYSES.values()} == set(MODELS)
    assert set(DESIGNS) == set(all_options()["design"].choices)
    assert documented("reasons") == [[number, reason.value] for reason, number in NUMBERS.items()]


def test_the_central_types_stay_small():
    assert len(public(Model)) <= 20
    assert len(public(DMLResult)) <= 60
