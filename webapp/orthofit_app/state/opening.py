"""Opening data, saved analyses and links, in any order."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import MOST_BYTES, from_json
from orthofit.data.column import level_key
from orthofit.data.options import PAGE_LIMITS
from orthofit.data.type_inference import FORGET_TYPES
from orthofit.errors import OrthofitError, SettingError, quoted
from orthofit_app.examples import EXAMPLES
from orthofit_app.runtime.messages import PickedFile
from orthofit_app.state.actions import action
from orthofit_app.state.store import BLANK, Opening, Store
from orthofit_app.values import Checked, Dataset, Problem, Source

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action


async def open_file(store: Store, file: PickedFile) -> None:
    store.dismiss()
    if file.name.lower().endswith(".json"):
        if file.size > MOST_BYTES:
            raise SettingError(
                f"'{file.name}' is too large for a saved analysis. Data cannot be JSON: save them as CSV."
            )
        await open_analysis(store, from_json(await store.call("Opening", "bytes_of", file)))
        return
    PAGE_LIMITS.check_file(file.name, file.size)
    source = Source(file.name, file)
    async with store.opening:
        analysis, data = await _earlier_settings(store, source) or (BLANK, await _read(store, source, BLANK))
        await _adopt(store, source, analysis, data, "analysis")
        _, last = store.remembered or ("", BLANK)
        if last.roles.outcome and _has_columns(data, last):
            store.set_aside = with_every_row(replace(last, data=None))
    if analysis.roles.outcome:
        store.say("Opened with your earlier settings.")


async def _earlier_settings(store: Store, source: Source) -> tuple[Analysis, Dataset] | None:
    """Settings carry over to a file only if they were opened for it, or were last used on one of that name."""
    if store.awaited:
        return store.awaited, await _read(store, source, store.awaited)
    _, last = store.remembered or ("", BLANK)
    opened_for_it = last if last.data else BLANK
    own = store.by_file.get(source.name, BLANK)
    earlier = opened_for_it if own == BLANK else own
    if not (earlier.data or source.content == store.stored):
        earlier = with_every_row(earlier)
    try:
        data = await _read(store, source, earlier)
    except OrthofitError:
        if earlier.read == BLANK.read:
            raise
        return None
    if _has_columns(data, earlier):
        return earlier, data
    return (BLANK, data) if earlier.read == BLANK.read else None


def with_every_row(analysis: Analysis) -> Analysis:
    """A row's number means nothing in other contents."""
    return replace(analysis, preparation=replace(analysis.preparation, left_out=()))


def _has_columns(data: Dataset, analysis: Analysis) -> bool:
    present = {level_key(each.name) for each in data.columns} | {
        level_key(step.name) for step in analysis.preparation.derived
    }
    return all(level_key(name) in present for names in analysis.roles.by_role().values() for name in names if name)


async def open_source(store: Store, source: Source, analysis: Analysis, view: str = "analysis") -> None:
    source = replace(source, truth_of=source.truth_of or (analysis.roles.outcome, *analysis.roles.treatments))
    async with store.opening:
        await _adopt(store, source, analysis, await _read(store, source, analysis), view)
        store.awaited = None


async def open_example(store: Store, key: str, analysis: Analysis | None = None, view: str = "analysis") -> None:
    if key not in EXAMPLES:
        raise SettingError(f"There is no example '{key[:40]}'. The examples are {quoted(EXAMPLES)}.")
    await open_source(store, EXAMPLES[key].source(), analysis or EXAMPLES[key].analysis, view)


async def open_analysis(store: Store, analysis: Analysis) -> None:
    async with store.opening:
        store.awaited = analysis
        if not (store.source and store.data) or not (store.source.is_own or _has_columns(store.data, analysis)):
            store.view = "start"
            return
        if analysis.read != store.analysis.read:
            store.data = await _read(store, store.source, analysis)
        _use(store, analysis, store.data)
        store.view = "analysis"
        store.say("Opened the saved analysis.")


async def _read(store: Store, source: Source, analysis: Analysis) -> Dataset:
    store.dismiss()
    try:
        return await store.call(
            f"Reading {source.name}", "read", next(store.tickets), source.content, source.name, analysis.read
        )
    except OrthofitError:
        store.unread = Opening(source, analysis)
        raise


async def _adopt(store: Store, source: Source, analysis: Analysis, data: Dataset, view: str) -> None:
    if store.fitting:
        store.fitting.cancel()
    store.source, store.data, store.result, store.checked = source, data, None, Checked()
    store.view, store.tab, store.entries, store.by_sheet, store.set_aside = view, "result", {}, {}, None
    _use(store, analysis, data)
    store.page.announce(f"Opened {data.name}: {data.n_rows:,} rows and {len(data.columns):,} columns.")
    store.page.scroll_to_top()
    await store.engine.call("forget_fits")


def _use(store: Store, analysis: Analysis, data: Dataset) -> None:
    store.analysis, store.rejected, store.refusal, store.lent = analysis, {}, None, set()
    if _has_columns(data, analysis):
        store.awaited = None


async def reread(store: Store, change: Callable[[Analysis], Analysis]) -> None:
    """Read the file that failed, or else the open one, with other options."""
    async with store.opening:
        attempt = store.unread or (store.source and Opening(store.source, store.analysis))
        assert attempt
        analysis = change(attempt.analysis)
        try:
            data = await _read(store, attempt.source, analysis)
        except SettingError as refusal:
            # Another header or separator gives other columns, and the old ones' types go with them.
            if [fix.label for fix in refusal.fixes[:1]] != [FORGET_TYPES]:
                raise
            analysis = analysis.fixed(refusal.fixes[0])
            data = await _read(store, attempt.source, analysis)
        if attempt.source is not store.source:
            await _adopt(store, attempt.source, analysis, data, "analysis")
        else:
            store.data, store.refusal = data, None
            store.analysis = replace(store.analysis, read=analysis.read)


async def restore_engine(store: Store) -> None:
    """After the engine has been replaced by an empty one."""
    if store.result:
        store.result.lost = True
    try:
        if store.source and store.data:
            source, options = store.source, store.analysis.read
            await store.call(
                f"Reading {source.name} again", "read", store.data.ticket, source.content, source.name, options
            )
    except OrthofitError as refusal:
        store.complain(Problem.of(refusal))
    store.changed()


@action("example")
async def choose_example(store: Store, event: "Action") -> None:
    """An analysis that was saved from an example has no other file to wait for."""
    awaited = store.awaited
    await open_example(store, event.value)
    if awaited and awaited.data and store.data and _has_columns(store.data, awaited):
        await open_analysis(store, awaited)


@action("dismiss")
def dismiss(store: Store, _: "Action") -> None:
    store.dismiss()
