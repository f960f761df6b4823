"""Rare levels and cells are planted, taken through the steps, and sought in all that claims to hold no rows."""

import io
import json
import runpy
import shlex
import sys
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from app_driver import Driver, driven
from commanding import answer, command, fit
from orthofit.analysis import from_json, read_path, run, to_json
from orthofit.analysis.discretion import Discretion
from orthofit.analysis.saving import unpacked
from orthofit.analysis.stand_ins import STAND_IN
from orthofit.cli.arguments import analysis_from, parser
from orthofit.render.formats import TABLE_FORMATS
from orthofit.render.svg import chart_svg
from orthofit.render.table import Table, columns
from orthofit.result import fit_of
from orthofit_app.state import comparing, sharing
from orthofit_app.state.differences import comparison

SECRETS = ("aagenaes", "huntington", "kuru", "fibrodysplasia", "muker", "tan hill", "zq", "withheld", "declined")
SECRETS += ("wensleydale", "7041987", "thwaite")
UNITS, PERIODS = 60, 6
STEPS = (
    "--merge diagnosis 'kuru or Aagenaes' kuru Aagenaes --filter diagnosis 'is not' Huntington"
    " --reference diagnosis 'Fibrodysplasia (FOP)' --filter town is York Hull Muker 'Tan Hill' 'Wensleydale total'"
    " --filter card 'is not' 7041987 --missing-marks Withheld --type age number --label y 'Cost, as in Muker'"
    " --merge ward 'West and Thwaite' West Thwaite"
)
COMMON = f"--outcome y --treatment d --learner ols --repeats 1 {STEPS}"
DESIGNS = {
    "rows": "--controls x age diagnosis town --model irm --subgroups ward --policy town ward diagnosis --as-stated",
    "clusters": "--controls x age diagnosis --cluster person --modifiers diagnosis --pool-below 5 --as-stated",
    "panel": "--controls x age diagnosis --unit person --time year --filter person 'is not' Zq-31",
    "policy": "--controls x age diagnosis --unit person --time year --model did --filter person 'is not' Zq-31",
    "blocks": "--controls x age diagnosis --randomised --blocks town --subgroups ward",
}


def clinic(design):
    """People over six years. In the designs that do not follow them, a name stands for a practice of six."""
    random, size = np.random.default_rng(29), UNITS * PERIODS
    person, year = np.divmod(np.arange(size), PERIODS)
    x, start = random.normal(size=size), np.where(person % 2, 3, 99)
    start[58] = 4
    d = year >= start[person] if design == "policy" else random.random(size) < 0.5
    frame = pd.DataFrame(
        {
            "town": np.where(person % 4 < 2, "York", "Hull"),
            "person": [f"{'Zq' if design in ('panel', 'policy') else 'Practice'}-{at}" for at in person],
            "year": 2010 + year,
            "y": d + x + random.normal(size=size),
            "d": d * 1,
            "x": x,
            "age": random.integers(20, 70, size).astype(object),
            "diagnosis": np.array(["asthma", "diabetes", "gout"], object)[person % 3],
            "ward": np.where(np.arange(size) == 9, "Thwaite", np.where(person < 30, "East", "West")),
            "card": np.where(np.arange(size) == 77, 7041987, 1000 + person % 5),
        }
    )
    rare = ["Aagenaes", "Huntington", "Huntington", "kuru", "kuru", "Fibrodysplasia (FOP)", "Withheld"]
    frame.loc[random.choice(size, len(rare), replace=False), "diagnosis"] = rare
    frame.loc[[40, 41, 42, 100, 200], "town"] = ["Muker", "Muker", "Muker", "Tan Hill", "Wensleydale total"]
    frame.loc[[20, 250], "age"] = ["declined", "Withheld"]
    return frame


@dataclass
class Study:
    frame: pd.DataFrame
    path: object
    flags: str

    def written(self, frame):
        frame.to_csv(path := self.path.with_name("other.csv"), index=False)
        return path

    def saved(self, more=""):
        path = self.path.with_name("saved.json")
        record = fit(self.path, f"{self.flags} --save {path} --force {more}")
        assert "estimates" in record, record["refusal"]
        return path, record


def study_of(design, folder):
    (frame := clinic(design)).to_csv(path := folder / "clinic.csv", index=False)
    return Study(frame, path, f"{COMMON} {DESIGNS[design]}")


@pytest.fixture(params=DESIGNS)
def study(request, tmp_path):
    return study_of(request.param, tmp_path)


@pytest.fixture
def rows(tmp_path):
    return study_of("rows", tmp_path)


def members(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name).decode() for name in opened.namelist()}


def leaks(texts):
    """Each secret that is found, with where."""
    found = ((name, text, text.casefold().find(each)) for name, text in texts.items() for each in SECRETS)
    return [f"{name}: {text[max(at - 80, 0) : at + 40]}" for name, text, at in found if at >= 0]


def replayed(saved, data):
    return command(["run", saved, data, "--format", "json"])


def test_the_commands_files_name_no_rare_level_and_still_replay(study, monkeypatch, capsys):
    report, script = (study.path.with_name(name) for name in ("report.zip", "replay.py"))
    saved, first = study.saved(f"--report {report} --script {script}")
    texts = members(report.read_bytes()) | {"saved": saved.read_text(), "script": script.read_text()}
    assert leaks(texts) == []
    assert all("York" in text for text in texts.values())
    again = replayed(saved, study.path)
    assert (again["estimates"], again["findings"]) == (first["estimates"], first["findings"])
    monkeypatch.setattr(sys, "argv", ["replay.py", str(study.path)])
    runpy.run_path(str(script))
    assert "This reproduces the result" in capsys.readouterr().out


def test_with_row_level_data_the_search_finds_every_secret(tmp_path):
    study = study_of("panel", tmp_path)
    saved, _ = study.saved(f"--row-level --report {(report := tmp_path / 'report.html')}")
    assert [each for each in SECRETS if each not in (saved.read_text() + report.read_text()).casefold()] == []


@driven
async def test_the_pages_downloads_and_kept_runs_name_no_rare_level_and_still_reopen(study):
    analysis = analysis_from(parser().parse_args(["fit", "clinic.csv", *shlex.split(study.flags)]))
    plainer = replace(analysis.preparation, filters=analysis.preparation.filters[1:], merged=(), references=())
    app = await Driver().settled()
    await app.open("clinic.csv", study.path.read_bytes())
    for each in (replace(analysis, preparation=plainer, read=replace(analysis.read, missing_marks=())), analysis):
        await app.open("analysis.json", to_json(each))
        await app.estimate()
        await app.do(comparing.keep_run)
    theta, compared = app.estimates.theta, comparison(app.store.runs)
    texts = members(await app.downloaded(sharing.download_report, sharing.BUNDLE, False))
    texts |= {"script": await app.downloaded(sharing.download_script), "kept": app.browser.storage["runs"]}
    for of_run in (False, True):
        await app.do(sharing.copy_link, of_run)
        texts[f"link {of_run}"] = unpacked(app.browser.clipboard.rpartition("=")[2]).decode()
        texts[f"saved {of_run}"] = await app.downloaded(sharing.save_analysis, of_run)
    texts |= {name: form.render(compared.tables[0]) for name, form in TABLE_FORMATS.items()}
    assert leaks(texts | {"chart": chart_svg(compared.charts[0], 700)}) == []
    assert "'diagnosis' is not (rare level" in texts["text"]

    colleague = await Driver().settled()
    await colleague.open("analysis.json", texts["analysis.json"])
    await colleague.open("clinic.csv", study.path.read_bytes())
    await colleague.estimate()
    assert colleague.store.analysis.fitting() == analysis.fitting()
    assert np.array_equal(colleague.estimates.theta, theta)
    assert not {"data_changed", "not_reproduced"} & {each.code for each in colleague.store.result.answer.findings}


@pytest.mark.parametrize(
    "change",
    [lambda frame: frame[::-1], lambda frame: frame[frame.columns[::-1]].assign(note=1)],
    ids=["rows in another order", "columns in another order, and one more"],
)
def test_stand_ins_outlast_changes_that_keep_the_data(rows, change):
    saved, _ = rows.saved()
    other = rows.written(change(rows.frame))
    assert replayed(saved, other)["estimates"] == fit(other, rows.flags)["estimates"]


def test_stand_ins_outlast_a_correction_to_another_column(rows):
    rows.flags = rows.flags.replace("--missing-marks Withheld", "")
    saved, _ = rows.saved()
    other = rows.written(rows.frame.assign(y=rows.frame.y.round(2)))
    again = replayed(saved, other)
    assert again["estimates"] == fit(other, rows.flags)["estimates"]
    assert again["findings"][0]["code"] == "data_changed"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.replace("Huntington", "Parkinson"), "These data no longer have that level."),
        (lambda frame: frame[frame.diagnosis != "Huntington"], "These are not the data"),
    ],
)
def test_a_replay_says_when_the_level_is_gone(rows, change, cause):
    saved, _ = rows.saved()
    assert cause in replayed(saved, rows.written(change(rows.frame)))["refusal"]


def test_a_guessed_name_cannot_be_tried_without_the_data(rows):
    """Had only the names and the column's pattern decided them, these would be the same."""
    ours = from_json(rows.saved()[0].read_text())
    rows.frame.assign(x=rows.frame.x + 1).replace("Tan Hill", "Keld").to_csv(rows.path, index=False)
    rows.flags = rows.flags.replace("Tan Hill", "Keld")
    theirs = from_json(rows.saved()[0].read_text())
    assert {tag for _, tag in STAND_IN.findall(repr(ours))}.isdisjoint(tag for _, tag in STAND_IN.findall(repr(theirs)))
    assert [each.name for each in ours.data.columns if each not in theirs.data.columns] == ["x"]


def test_the_remedy_that_leaves_out_one_unit_does_not_name_it(tmp_path):
    random, row = np.random.default_rng(3), np.arange(300)
    d = np.where(row < 10, 50.0 * (-1) ** row, random.normal(size=300))
    frame = pd.DataFrame({"y": d + random.normal(size=300), "d": d, "year": 2000 + row % 10})
    frame.assign(farm=np.where(row < 10, "Muker", [f"Farm {at // 10}" for at in row])).to_csv(
        path := tmp_path / "f.csv"
    )
    saved, report = tmp_path / "saved.json", tmp_path / "report.html"
    flags = f"--outcome y --treatment d --unit farm --time year --save {saved} --report {report}"
    assert answer(fit(path, flags), "Leave out Muker")["n_obs"] == 290
    assert leaks({"saved": saved.read_text(), "report": report.read_text()}) == []
    assert json.loads(saved.read_text())["preparation"]["filters"][0]["column"] == "farm"


def test_levels_that_are_numbers_keep_their_secret_through_a_merge_and_a_lag(tmp_path):
    frame = clinic("panel").assign(card=lambda frame: frame.card.mask(frame.index == 5, 78))
    frame.to_csv(path := tmp_path / "clinic.csv", index=False)
    flags = (
        "--outcome y --treatment d --controls x card --unit person --time year --learner ols --type card category "
        "--merge card '7041987 or 78' 7041987 78 --derive before lag town --filter before 'is not' Muker"
    )
    saved, first = Study(frame, path, flags).saved(f"--report {(report := tmp_path / 'report.html')}")
    assert leaks({"saved": saved.read_text(), "report": report.read_text()}) == []
    assert replayed(saved, path)["ledger"] == first["ledger"]
    assert replayed(saved, path)["replay"]["reproduced"]


@pytest.mark.parametrize("role", ["--unit", "--cluster"])
@pytest.mark.parametrize("form", ["1000000000000000{:02d}", "3.{:d}"])
def test_identifiers_that_are_one_as_numbers_each_have_their_own_stand_in(role, form, tmp_path):
    frame = clinic("rows")
    frame.assign(person=[form.format(at // 4) for at in frame.index]).to_csv(path := tmp_path / "c.csv", index=False)
    flags = f"--outcome y --treatment d {role} person --filter person 'is not' {form.format(10)} --learner ols"
    saved, found = Study(frame, path, flags).saved()
    assert f'"{form.format(10)}"' not in saved.read_text()
    assert replayed(saved, path)["ledger"] == found["ledger"]
    assert replayed(saved, path)["replay"]["reproduced"]


def test_any_new_message_or_table_is_covered_and_ordinary_words_are_left_alone(tmp_path):
    frame = clinic("panel").replace({"kuru": "model", "Muker": "West", "Tan Hill": "Hansen", "Aagenaes": "Other"})
    frame.to_csv(path := tmp_path / "clinic.csv", index=False)
    flags = "--outcome y --treatment d --controls diagnosis town --unit person --time year --learner ols"
    discreet = Discretion(
        fit_of(run(analysis_from(parser().parse_args(["fit", "-", *flags.split()])), read_path(path)))
    )
    hidden = {
        "Zq-7 and 'Zq-12' repeat a row.": "(a rare level) and (a rare level) repeat a row.",
        "In 'diagnosis', model is thin.": "In 'diagnosis', (a rare level) is thin.",
        "'card' is '7041987' there.": "'card' is (a rare level) there.",
    }
    plain = ("The model uses Newey–West errors (Hansen 2022).", "Other rows are in 'York'.", "Level '0' of 'd'.")
    assert discreet((*hidden, *plain)) == (*hidden.values(), *plain)
    assert discreet(Table("Units", columns("Unit"), (("Zq-3",), ("Hull",)))).rows == (("(a rare level)",), ("Hull",))


@pytest.mark.parametrize("thinning", ["--derive adult threshold age 17 --filter adult is 1", "--controls income"])
def test_a_level_that_a_derived_filter_or_gaps_make_rare_is_not_named(thinning, tmp_path):
    rng, place = np.random.default_rng(0), np.arange(400)
    young = (place < 30) & (place > 1)
    columns = {"y": rng.normal(size=400), "d": rng.normal(size=400), "age": np.where(young, 10, 20 + place % 40)}
    columns |= {"town": np.where(place < 30, "Quixley", np.where(place % 2, "North", "South"))}
    pd.DataFrame(columns | {"income": np.where(young, np.nan, rng.normal(size=400))}).to_csv(
        data := tmp_path / "rows.csv", index=False
    )
    saved, report = tmp_path / "saved.json", tmp_path / "report.html"
    flags = f"--outcome y --treatment d --learner ols {thinning} --controls town --reference town Quixley"
    record = command(["fit", data, *flags.split(), "--save", saved, "--report", report, "--format", "json"])
    assert "Quixley" not in saved.read_text() + report.read_text()
    assert replayed(saved, data)["estimates"] == record["estimates"]
