"""Runs kept for comparison, and everything that leaves the page as a file or a link."""

from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import to_json
from orthofit.analysis.script import to_script
from orthofit.errors import OrthofitError
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.report.comparison import Run, comparison_exhibit
from orthofit_app.state.actions import action
from orthofit_app.state.navigation import fragment_for
from orthofit_app.state.store import Store
from orthofit_app.values import ORIGIN

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action


def _on_screen(store: Store) -> tuple[int, Analysis]:
    """The fit's ticket and settings: what is exported is what is shown, even if it is stale."""
    if not store.result:
        raise OrthofitError("There is no result yet. Press Estimate first.")
    return store.result.ticket, store.result.shown(store.analysis)


def _set_runs(store: Store, runs: list[Run]) -> None:
    """The table names each run's data only where they differ."""
    store.runs = tuple(runs)
    if len({run.details[ORIGIN] for run in runs}) == 1:
        runs = [replace(run, details={key: cell for key, cell in run.details.items() if key != ORIGIN}) for run in runs]
    store.comparison = comparison_exhibit(runs) if runs else None


@action("keep-run")
async def keep_run(store: Store, _: "Action") -> None:
    answer = await store.call("Keeping the run", "answer", *_on_screen(store))
    _set_runs(store, [*store.runs, answer.run])
    store.say(f"Kept as run {len(store.runs)}, under Compare.")


@action("name-run")
def name_run(store: Store, event: "Action") -> None:
    name = str(event.entry).strip()
    _set_runs(store, [replace(run, name=name) if str(at) == event.value else run for at, run in enumerate(store.runs)])


@action("remove-run")
def remove_run(store: Store, event: "Action") -> None:
    _set_runs(store, [run for place, run in enumerate(store.runs) if event.value not in ("all", str(place))])
    store.left_out = ()


@action("every-learner")
async def every_learner(store: Store, _: "Action") -> None:
    runs, refusals = await store.call("Running every learner", "every_learner", *_on_screen(store))
    _set_runs(store, [*store.runs, *runs])
    store.left_out, store.view = tuple(refusals), "compare"


def _file_name(store: Store, ending: str) -> str:
    return f"{PurePath(store.data.name).stem if store.data else 'orthofit'}-{ending}"


@action("report")
async def download_report(store: Store, event: "Action") -> None:
    row_level, form = bool(store.entries.get("row-level")), DOCUMENT_FORMATS.get(event.value)
    content = await store.call("Writing the report", "report", *_on_screen(store), event.value, row_level)
    suffix, mime = (form.suffix, form.mime) if form else (".zip", "application/zip")
    store.page.download(content, _file_name(store, f"report{suffix}"), mime)


@action("rows")
async def download_rows(store: Store, _: "Action") -> None:
    content = await store.call("Writing the rows", "rows", *_on_screen(store))
    store.page.download(content, _file_name(store, "rows.csv"), "text/csv")


async def _stamped(store: Store) -> Analysis:
    assert store.data
    fitted = store.result.ticket if store.result and not store.stale else None
    return await store.call("Taking the data's fingerprint", "stamp", store.data.ticket, store.analysis, fitted)


@action("save")
async def save_analysis(store: Store, _: "Action") -> None:
    store.page.download(to_json(await _stamped(store)), _file_name(store, "analysis.json"), "application/json")


@action("script")
async def download_script(store: Store, _: "Action") -> None:
    assert store.data
    store.page.download(
        to_script(await _stamped(store), store.data.name), _file_name(store, "replay.py"), "text/x-python"
    )


@action("link")
async def copy_link(store: Store, _: "Action") -> None:
    assert store.source
    example = store.source.example
    analysis = store.analysis if example else await _stamped(store)
    link = f"{store.page.address()}#{fragment_for(example, analysis)}"
    store.link = store.analysis, link
    store.say("Copied the link." if await store.page.copy(link) else "The link is ready to be copied by hand.")


@action("download-data")
async def download_data(store: Store, _: "Action") -> None:
    assert store.source
    store.page.download(await store.call("Fetching", "bytes_of", store.source.content), store.source.name, "text/csv")
