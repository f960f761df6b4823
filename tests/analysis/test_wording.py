import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from orthofit import dml_plr
from orthofit.analysis import Analysis, Derived, Label, Preparation, Roles, run, table_from
from orthofit.cli import commands
from orthofit.render.numbers import readable
from orthofit.render.table import shown
from orthofit.report.folds import folds_exhibit
from orthofit.report.headline import headline
from orthofit.result import fit_of
from synthetic import encouraged

ROLES = ["--outcome", "earnings", "--treatment", "trained", "--controls", "age"]
X, D, NOISE = np.random.default_rng(0).normal(size=(3, 300))


def fit(y, d, outcome="y", treatment="d", **options):
    treatments = pd.DataFrame(d if isinstance(d, dict) else {treatment: d})
    return dml_plr(pd.Series(y, name=outcome), treatments, X, **{"learner": "ols", **options})


def test_an_interval_reads_in_the_direction_of_its_sentence():
    fall, none = fit(NOISE - 2 * D, D), fit(NOISE, D)
    ends = f"a fall of {readable(-fall.ci_upper)} to {readable(-fall.ci_lower)}"
    assert headline(fit_of(fall)).endswith(f"lower y by {readable(-fall.theta)} (95% interval: {ends}).")
    assert f"from a fall of {readable(-none.ci_lower)} to a rise of {readable(none.ci_upper)}" in headline(fit_of(none))


def test_logarithms_read_as_percentages():
    y = 0.5 * D + 0.001 * NOISE
    assert f"raise wage by {100 * math.expm1(0.5):.1f}% (" in headline(fit_of(fit(y, D, "log(wage)")))
    assert headline(fit_of(fit(y, D, "y", "ln_price"))).startswith(
        "A 1% rise in price is estimated to raise y by 0.00500 ("
    )
    both = headline(fit_of(fit(-y, D, "log_sales", "ln_price")))
    assert "lower sales by 0.500%" in both
    assert "elasticity of −0.500" in both
    for name in ("login", "log_in", "log10_wage", "log_10_wage", "log(1+wage)", "log_wage_sq", "catalog_size"):
        assert f"raise {name} by 0.500 (" in headline(fit_of(fit(y, D, name)))


@pytest.mark.parametrize(("operation", "wording"), [("log", "raise pay by 64.9%"), ("log1p", "raise Pay by 0.")])
def test_the_step_that_made_a_column_outranks_its_name_and_label(operation, wording):
    table = table_from(pd.DataFrame({"pay": np.exp(0.5 * D + 0.001 * NOISE), "d": D, "x": X}))
    steps = Preparation(derived=(Derived("log_pay", "pay", operation),))
    analysis = Analysis(Roles("log_pay", ("d",), ("x",)), preparation=steps, learner="ols")
    assert ("%" in headline(fit_of(run(analysis, table))).partition("(")[0]) == (operation == "log")
    assert wording in headline(fit_of(run(analysis.changed(labels=(Label("log_pay", "Pay"),)), table)))


def test_a_treatment_and_its_square_are_one_curve():
    d = D + 5
    y = 3 * d - d**2 + NOISE
    result = fit(y, {"d": d, "square": d**2 / 100})
    centred = fit_of(fit(y, {"d": d, "rest": (d - d.mean()) ** 2})).estimates
    assert f"lower y by {readable(-centred.theta[0])} (95% interval: a fall of {-centred.ci_upper[0]:.1f}"[:-1] in (
        headline(fit_of(result), 0)
    )
    assert "one-unit" not in headline(fit_of(result), 1)
    assert headline(fit_of(result), 1).endswith("whose slope falls as d rises.")


@pytest.mark.parametrize(
    ("learner", "words"),
    [("lasso", ["penalty", "terms"]), ("ols", ["terms"]), ("boosting", ["trees"]), ("forest", ["smoothing", "trees"])],
)
def test_the_fold_table_has_a_row_for_each_fold_and_the_learners_own_words(learner, words):
    options = {"n_estimators": 5} if learner == "forest" else {}
    result = fit(X + NOISE, X + D, learner=learner, learner_kwargs=options, n_folds=2, n_repeats=2)
    exhibit = folds_exhibit(fit_of(result))
    (table,) = exhibit.tables
    headings = [f"{role} {word}" for role in ("Outcome", "Treatment") for word in (*words, "error")]
    assert table.header == ("Repeat", "Fold", *headings)
    errors = [row[at].value for row in table.rows for at in (2 + len(words), -1)]
    assert errors == [row["held_out_mse"] for row in result.fold_table]
    assert f"For the {learner} learner, " in exhibit.reading


def test_many_nuisances_stay_narrow():
    y, d, x, z = encouraged(n=400)
    late = run(
        Analysis(Roles("y", ("d",), ("x",), instruments=("z",)), model="late", learner="lasso"),
        table_from(pd.DataFrame({"y": y, "d": d, "x": x[:, 0], "z": z})),
    )
    many = fit(NOISE, dict(zip("abcdefghijkl", np.random.default_rng(1).normal(size=(12, 300)), strict=True)))
    for result, count in ((late, len(late.nuisances)), (many, 2)):
        tables = folds_exhibit(fit_of(result)).tables
        assert sum(title.endswith("error") for table in tables for title in table.header) == count
        assert all(len(table.header) <= 10 and len(table.rows) == result.n_folds for table in tables)
        assert all(shown(cell) not in ("", "–") for table in tables for row in table.rows for cell in row)
    assert tables[0].rows[0][-1].value == np.median([row["held_out_mse"] for row in many.fold_table[1:13]])


def test_a_few_repeated_rows_are_only_a_note():
    rows = np.r_[:300, :20]
    (finding,) = dml_plr(NOISE[rows], D[rows], X[rows], learner="ols").findings
    assert (finding.code, finding.severity) == ("duplicate_rows", "note")
    assert "roughly 6% wider" in finding.message


def test_the_command_words_a_failed_allocation_itself(survey, monkeypatch, capsys):
    monkeypatch.setattr(commands, "read_path", lambda *_, **__: np.empty(2**58))
    assert commands.main(["fit", str(survey), *ROLES]) == commands.REFUSED
    assert capsys.readouterr().err.startswith("orthofit: There is not enough memory")


def test_a_closed_pipe_is_silent_and_the_files_are_still_written(survey, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    flags = [*ROLES, "--learner", "ols", "--save", tmp_path / "saved.json"]
    command = [sys.executable, "-m", "orthofit", "fit", survey, *flags]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (commands.PIPE_CLOSED, b"")
    assert (tmp_path / "saved.json").exists()
