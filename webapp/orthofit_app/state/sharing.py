"""Everything that leaves the page as a file or a link.

Beside a result, each describes the run that is shown, even if the settings have changed since. So no two disagree.
"""

import re
from pathlib import PurePath
from urllib.parse import urlencode

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import to_json
from orthofit.errors import OrthofitError
from orthofit.render.chart import Chart
from orthofit.render.formats import DOCUMENT_FORMATS, TABLE_FORMATS
from orthofit.render.svg import chart_svg
from orthofit.render.table import Table
from orthofit_app.state.fitting import from_shown_fit
from orthofit_app.state.navigation import link_parts
from orthofit_app.state.store import Store

SAVED_CHART_WIDTH = 720
BUNDLE = "zip"


def _file_name(store: Store, ending: str) -> str:
    return f"{PurePath(store.data.name).stem if store.data else 'orthofit'}-{ending}"


async def download_report(store: Store, form: str, row_level: bool) -> None:
    """In one format, or as a bundle of them all with the saved analysis and the script."""
    content = await from_shown_fit(store, "Writing the report", "report", form, row_level)
    suffix, mime = (
        (".zip", "application/zip") if form == BUNDLE else (DOCUMENT_FORMATS[form].suffix, DOCUMENT_FORMATS[form].mime)
    )
    store.page.download(content, _file_name(store, f"report{suffix}"), mime)


async def download_rows(store: Store) -> None:
    content = await from_shown_fit(store, "Writing the rows", "rows")
    store.page.download(content, _file_name(store, "rows.csv"), "text/csv")


async def download_script(store: Store) -> None:
    content = await from_shown_fit(store, "Writing the script", "script")
    store.page.download(content, _file_name(store, "replay.py"), "text/x-python")


def subject(store: Store, of_run: bool) -> Analysis:
    return store.result.shown(store.analysis) if of_run and store.result else store.analysis


async def _stamped(store: Store, of_run: bool) -> Analysis:
    assert store.data
    if of_run:
        return await from_shown_fit(store, "Taking the data's fingerprint", "recorded")
    return await store.call("Taking the data's fingerprint", "stamp", store.data.ticket, store.analysis)


async def save_analysis(store: Store, of_run: bool) -> None:
    store.page.download(to_json(await _stamped(store, of_run)), _file_name(store, "analysis.json"), "application/json")


async def copy_link(store: Store, of_run: bool) -> None:
    assert store.source
    source, about = store.source, subject(store, of_run)
    parts = link_parts(source, about if source.is_linkable else await _stamped(store, of_run))
    store.link = about, await copy_address(store, urlencode(parts))


def full_address(store: Store, fragment: str) -> str:
    """A page on disk has an address that names the person's folders, and that leads a colleague nowhere."""
    return f"{'orthofit.html' if _is_on_disk(store) else store.page.address()}#{fragment}"


def _is_on_disk(store: Store) -> bool:
    return store.page.address().startswith("file:")


async def copy_address(store: Store, fragment: str) -> str:
    link = full_address(store, fragment)
    advice = " Your colleague opens their own Orthofit, and pastes it anywhere on the page." * _is_on_disk(store)
    copied = await store.page.copy(link)
    store.say(f"Copied the link.{advice}" if copied else "The browser did not allow copying. Copy the link by hand.")
    return link


async def download_data(store: Store) -> None:
    assert store.source
    store.page.download(await store.call("Fetching", "bytes_of", store.source.content), store.source.name, "text/csv")


def _named_after(title: str, suffix: str) -> str:
    return ("-".join(re.findall(r"\w+", title.lower()))[:60] or "orthofit") + suffix


async def save_chart(store: Store, chart: Chart, form: str) -> None:
    picture, name = chart_svg(chart, SAVED_CHART_WIDTH), _named_after(chart.title, f".{form}")
    if form == "png":
        await store.page.download_png(picture, name)
    else:
        store.page.download(picture, name, "image/svg+xml")


def download_table(store: Store, table: Table, name: str) -> None:
    form = TABLE_FORMATS[name]
    store.page.download(form.render(table), _named_after(table.caption, form.suffix), form.mime)


async def copy_table(store: Store, table: Table, name: str) -> None:
    text = TABLE_FORMATS[name].render(table)
    forms = (TABLE_FORMATS["text"].render(table), text) if name == "word" else (text,)
    if not await store.page.copy(*forms):
        raise OrthofitError("The browser did not allow copying. Download the table instead.")
    store.say(f"Copied the table for {TABLE_FORMATS[name].label}.")
