"""Whatever a person does, a result that is not marked stale is the library's for the settings on screen."""

import io
import random
from collections import Counter

import pandas as pd
import pytest

import orthofit
from app_driver import Driver, coded_frame, driven, study_csv, workbook_of
from orthofit.analysis.saving import to_link
from orthofit_app.state import comparing, editing, opening, persistence, preparing
from orthofit_app.state.in_force import settings_in_force
from orthofit_app.state.navigation import choose_view

ACTIONS = 400
FRAME = coded_frame().round(4).head(200)
OTHER = FRAME.assign(y=(FRAME.y + FRAME.d).round(4)).tail(160)
FILES = [
    ("study.csv", FRAME.to_csv(index=False).encode()),
    ("study.csv", OTHER.to_csv(index=False).encode()),
    ("copy.csv", FRAME.to_csv(index=False).encode()),
    ("book.xlsx", workbook_of(First=FRAME, Second=OTHER)),
    ("unrelated.csv", study_csv(60, names="abcdefg").encode()),
]
ENTRIES = {
    "outcome": ["y", "y", "x3"],
    "treatments": [["d"], ["dose"]],
    "controls": [["x1"], ["x1", "job"], ["x2", "x1", "job"]],
    "learner": ["ols", "ridge"],
    "n_folds": ["2", "3"],
    "seed": ["1", "2", "3", "one"],
    "level": ["0.9", "95"],
    "vcov": ["", "hc1", "hc0"],
    "last_row": ["", "121"],
}


def expected(app):
    """From the file's bytes and what the widgets show, by pandas and the library's front door."""
    store, form = app.store, app.form
    name, content = app.browser.files[store.source.content.handle]
    is_book = name.endswith("xlsx")
    frame = (
        pd.read_excel(io.BytesIO(content), store.data.sheet, engine="openpyxl")
        if is_book
        else pd.read_csv(io.BytesIO(content))
    )
    frame.index += 2
    frame = frame.loc[: int(form.last_row or 10**6)]
    for words in (each.text.rstrip(".").split() for each in settings_in_force(store.analysis)):
        match words:
            case ["Rows", "are", "kept", "where", "'x2'", "is", "below", limit]:
                frame = frame[frame.x2 < float(limit)]
            case ["Row", row, "is", "left", "out"]:
                frame = frame.drop(int(row), errors="ignore")
    if store.columns["job"].kind == "category":
        frame = frame.assign(job=frame.job.astype("category"))
    options = {"n_folds": int(form.n_folds), "learner": form.learner, "random_state": int(form.seed)}
    result = orthofit.dml_plr(frame[form.outcome], frame[form.treatments[0]], frame[form.controls], **options)
    return result.with_inference(alpha=1 - float(form.level), vcov=form.vcov or None)


class Person:
    def __init__(self, seed):
        self.random, self.links, self.app = random.Random(seed), [], None

    async def open(self):
        await self.app.open(*self.random.choice(FILES))

    async def change(self):
        name = self.random.choice(list(ENTRIES))
        if "y" in self.app.store.columns:
            await self.app.set(**{name: self.random.choice(ENTRIES[name])})

    async def estimate(self):
        app = self.app
        if "y" in app.store.columns and not (app.store.complete and app.form.controls and app.form.learner != "auto"):
            await app.set(outcome="y", treatments=["d"], controls=["x1", "job"], learner="ols")
        if app.store.rejected and self.random.random() < 0.7:
            await app.set(seed="4")
        await app.estimate()

    async def prepare(self):
        app, pick = self.app, self.random.choice
        if "y" in app.store.columns:
            steps = [
                lambda: app.submit(preparing.FilterForm, column="x2", test="<", value=pick(["1", "1.5"])),
                lambda: app.do(preparing.set_type, "job", pick(["category", "number"])),
                lambda: app.do(preparing.leave_out, pick([5, 50])),
                lambda: (
                    app.do(opening.choose_sheet, pick(app.store.data.sheets)) if app.store.data.sheets else app.set()
                ),
                lambda: app.do(editing.use_earlier_settings if app.store.set_aside else editing.start_afresh),
            ]
            await pick(steps)()

    async def remove(self):
        if self.app.store.data and (settings := settings_in_force(self.app.store.analysis)):
            await self.app.do(opening.change_settings, self.random.choice(settings).removed)

    async def undo(self):
        await (self.app.undo() if self.random.random() < 0.7 else self.app.redo())

    async def link(self):
        if self.app.store.complete:
            self.links.append(f"#analysis={to_link(self.app.store.analysis)}")
        if self.links:
            await self.app.follow(self.random.choice(self.links))

    async def reload(self):
        if self.app.store.data and self.random.random() < 0.8:
            await self.app.do(persistence.keep_data, True)
        self.app = await self.app.reloaded()

    async def back(self):
        await self.app.do(choose_view, self.random.choice(["data", "compare", "analysis"]))
        await self.app.back(self.random.choice([1, 2, -1]))

    async def keep(self):
        if self.app.store.runs and self.random.random() < 0.5:
            await self.app.do(comparing.reopen_run, self.random.choice(self.app.store.runs).key)
        elif self.app.store.result:
            await self.app.do(comparing.keep_run)


WEIGHTS = {"open": 2, "change": 6, "estimate": 7, "prepare": 3, "remove": 1, "undo": 5}
WEIGHTS |= {"link": 1, "reload": 1, "back": 1, "keep": 1}


@pytest.mark.parametrize("seed", [14])
@driven
async def test_a_result_that_is_not_stale_is_the_librarys(seed):
    person, checked = Person(seed), Counter()
    person.app = await Driver().settled()
    for number in range(ACTIONS):
        (action,) = person.random.choices(list(WEIGHTS), WEIGHTS.values())
        await getattr(person, action)()
        app = person.app
        assert "fault" not in (app.store.problem.message if app.store.problem else "")
        # Beside a mistyped option, the page says that it is not in force.
        if app.store.result and not app.store.stale and not app.store.rejected:
            want, got = expected(app), app.estimates
            found = got.theta[0], got.se[0], got.ci_lower[0]
            assert found == pytest.approx((want.theta, want.se, want.ci_lower), rel=1e-7), (number, action)
            checked[action] += 1
    assert checked.total() > ACTIONS / 4
    assert {"change", "undo", "back", "keep", "link"} <= set(checked)
