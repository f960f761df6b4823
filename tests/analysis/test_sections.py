import csv
import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import orthofit
from compilers import latex_text, typst_text
from orthofit.analysis import Analysis, Roles, read_path, run, table_from
from orthofit.analysis.comparing import every_learner
from orthofit.analysis.document import report_archive, report_of
from orthofit.analysis.exports import rows_csv
from orthofit.analysis.running import result_of, revised
from orthofit.errors import Fix
from orthofit.render.formats import TABLE_FORMATS
from orthofit.report import prose
from orthofit.report.comparison import comparison_exhibit, run_of
from orthofit.report.headline import headline
from orthofit.result import DMLResult
from orthofit.sections import all_sections, exhibit, sections_of, suited_sections
from orthofit.spec.specification import PRESETS
from orthofit.work import complete
from synthetic import confounded, instrumented, two_arms

FOLLOW_UPS = {"subgroups": "region", "modifiers": ("age", "region"), "curve": "age", "benchmarks": ("age",)}
FOLLOW_UPS |= {"row_effects": True, "stability": True, "placebo": True, "policy": ("age", "region")}


def study_of(analysis, table):
    return complete(result_of(analysis, table))


def simple(data, **options):
    y, d, x, *z = data
    table = table_from(
        {"y": y, "d": d, **{f"x{at}": column for at, column in enumerate(x.T)}, **({"z": z[0].ravel()} if z else {})}
    )
    controls = tuple(f"x{at}" for at in range(x.shape[1]))
    return study_of(Analysis(Roles("y", ("d",), controls, ("z",) * len(z)), **options), table)


def test_an_analysis_has_the_librarys_defaults():
    data = two_arms(n=300)
    assert DMLResult(simple(data)).theta == pytest.approx(orthofit.dml_plr(*data).theta, rel=1e-9)
    assert DMLResult(simple(data, model="eplm")).se == pytest.approx(orthofit.EPLM().fit(*data).summary()["se"])
    front = orthofit.PartiallyLinearDML().fit(*data).summary()
    assert DMLResult(simple(data, **PRESETS["PartiallyLinearDML"])).se == pytest.approx(front["se"])


def test_data_steps_equal_doing_them_in_pandas(analysis, survey):
    frame = pd.read_csv(survey).query("age >= 22").dropna()
    expected = orthofit.DoubleMLIRM(learner="lasso", random_state=7, n_repeats=2).fit(
        np.log(frame.earnings),
        frame.trained,
        frame[list(analysis.roles.controls)],
        clusters=frame.village,
        weights=frame.weight,
    )
    result = run(analysis, read_path(survey))
    assert (result.theta, result.se, result.n_obs) == pytest.approx((expected.theta, expected.se, len(frame)))
    assert f"Dropped {600 - len(frame)} of 600 rows" in result.to_latex()


def test_cheap_changes_need_no_refit_and_equal_a_fresh_run(analysis, survey):
    table = read_path(survey)
    study, changed = (
        study_of(replace(analysis, **FOLLOW_UPS), table),
        replace(analysis, level=0.8, labels=(), **FOLLOW_UPS),
    )
    for key in sections_of(study):
        complete(exhibit(study, key))
    updated, fresh = revised(study, changed), study_of(changed, table)
    for key in sections_of(updated):
        with pytest.raises(StopIteration) as at_once:
            next(exhibit(updated, key))
        assert at_once.value.value.tables == complete(exhibit(fresh, key)).tables


def test_what_needs_a_refit():
    base = Analysis(Roles("y", ("d",)))
    assert not any(
        base.needs_refit(replace(base, **change)) for change in ({"vcov": "hc1"}, {"level": 0.9}, {"cf_y": 0.2})
    )
    assert all(
        base.needs_refit(replace(base, **change)) for change in ({"vcov": "newey_west"}, {"lags": 2}, {"seed": 1})
    )


def test_a_fix_changes_the_analysis(analysis):
    fixed = analysis.fixed(Fix("", ("age",), (("estimand", "att"), ("read.decimal", ","), ("read.sheet", "a"))))
    assert ("age" in fixed.roles.controls, fixed.estimand, fixed.read.decimal, fixed.read.sheet) == (
        False,
        "att",
        ",",
        "a",
    )


@pytest.mark.parametrize("row_level", [False, True])
def test_the_report_compiles_and_holds_rows_only_if_asked(analysis, survey, row_level):
    roles = replace(analysis.roles, further_outcomes=("offered",))
    study = study_of(replace(analysis, roles=roles, **FOLLOW_UPS), read_path(survey))
    of_other_models = set(all_sections()) - set(suited_sections(study))
    assert set(all_sections()) - set(sections_of(study)) == of_other_models
    assert {"outcomes", "policy", "row_effects", "overlap", "sensitivity"} <= set(sections_of(study))
    report = complete(report_of(study, row_level))
    assert any(mark.row_level for block in report.blocks for mark in getattr(block, "marks", ())) == row_level
    with zipfile.ZipFile(io.BytesIO(report_archive(report))) as archive:
        html, typst, latex = (archive.read(f"report.{suffix}").decode() for suffix in ("html", "typ", "tex"))
    assert "<b>" not in html
    for text in (typst_text(typst), latex_text(latex)):
        text = " ".join(text.split())
        assert ("Rows that carry the estimate" in text) == row_level
        for piece in (
            f"{DMLResult(study).theta[0]:.4f}",
            "50% #1 $x$ <b>",
            "seed 7",
            "Econometrics Journal",
            "Sample ledger",
        ):
            assert piece in text
        assert "Adjusted p" in text and "Whom to treat" in text and "could not be made" not in text


@pytest.mark.parametrize("model", ["plr", "pliv", "late", "eplm"])
def test_every_model_has_all_its_topics(analysis, survey, model):
    roles = replace(analysis.roles, instruments=("offered",) if model in ("pliv", "late") else ())
    study = study_of(replace(analysis, roles=roles, model=model, lenient=True, **FOLLOW_UPS), read_path(survey))
    for key in sections_of(study):
        made = complete(exhibit(study, key))
        assert made.reading.endswith(".")
        assert "nan" not in made.reading
        assert made.charts or made.tables
    assert "average treatment effect" not in prose.methods_paragraph(study).replace("local average", "")


def test_several_levels_are_compared_with_the_reference(analysis, survey):
    roles = Roles("earnings", ("region",), ("age",))
    study = study_of(Analysis(roles, learner="ols", focus="region: South vs =cmd()"), read_path(survey))
    assert len(DMLResult(study).treatment_names) == 2
    assert all(" vs " in name for name in DMLResult(study).treatment_names)
    assert "Joint test" in DMLResult(study).summary()
    assert all(complete(exhibit(study, key)).reading for key in sections_of(study))


def test_the_headline_speaks_in_the_datas_units():
    y, d, x = two_arms()
    study = simple((np.where(y > 0, "employed", "idle"), np.where(d, "drug", "placebo"), x), learner="ols")
    sentence = headline(study)
    assert f"by {100 * abs(DMLResult(study).theta):.1f} percentage points" in sentence
    assert sentence.startswith("Going from placebo to drug in d")
    assert headline(simple(confounded(), learner="ols")).startswith("A one-unit rise in d is estimated to raise y")
    assert "too weak" in headline(simple(instrumented(strength=0.02), model="pliv", learner="ols"))


def test_exported_rows_carry_the_files_row_numbers(analysis, survey):
    study = study_of(replace(analysis, row_effects=True), read_path(survey))
    header, *rows = csv.reader(io.StringIO(complete(rows_csv(study))))
    kept = pd.read_csv(survey).query("age >= 22").dropna().index + 2
    assert [int(row[0]) for row in rows] == kept.tolist()
    assert [float(row[2]) for row in rows] == DMLResult(study).residuals_y.tolist()
    assert header[-1] == "effect (Causal forest)"


def test_every_learner_uses_the_same_folds_and_says_why_one_fails():
    y, d, x = confounded(n=60, p=55)
    runs, refusals = complete(every_learner(simple((y, d, x), learner="lasso", seed=3)))
    assert [refusal.split(":")[0] for refusal in refusals] == ["Least squares"]
    ridge = next(each for each in runs if each.name == "Ridge")
    assert ridge.estimates.theta[0] == pytest.approx(orthofit.dml_plr(y, d, x, learner="ridge", random_state=3).theta)


def test_the_comparison_has_a_column_per_run_and_compiles():
    plain = simple(confounded(), learner="ols")
    weak = simple(instrumented(strength=0.02), model="pliv", learner="ols", vcov="hc1")
    (table,) = comparison_exhibit([run_of("Main & #1", plain), run_of("IV", weak)]).tables
    assert (table.rows[0][1].value, table.rows[1][1].value) == (DMLResult(plain).theta, DMLResult(plain).se)
    assert any(note.startswith("(2): ") and "HC1" in note for note in table.notes)
    for form, compiled in (("latex", latex_text), ("typst", typst_text)):
        assert "Main & #1" in compiled(TABLE_FORMATS[form].render(table))
