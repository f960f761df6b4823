"""Opening data, saved analyses and links, in any order."""

from collections.abc import Callable
from dataclasses import replace

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import MOST_BYTES, from_json
from orthofit.analysis.stand_ins import has_stand_ins
from orthofit.data.options import PAGE_LIMITS, ReadOptions
from orthofit.data.type_inference import FORGET_TYPES
from orthofit.errors import OrthofitError, SettingError, counted, quoted
from orthofit_app.examples import EXAMPLES
from orthofit_app.runtime.messages import PickedFile
from orthofit_app.state.carrying import has_columns, laid_out, without_repairs, without_stray_references
from orthofit_app.state.result import FIRST_TAB
from orthofit_app.state.store import BLANK, Earlier, Opening, Store
from orthofit_app.values import Checked, Dataset, Problem, Source

_WAY_BACK = "Undo brings back what you had."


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
        last = store.remembered and store.by_file.get(store.remembered[0], Earlier(store.remembered[1]))
        own = store.by_file.get(source.name)
        analysis, data = await _earlier_settings(store, source) or await _read(store, source, BLANK)
        if file.name.startswith("simulated-"):
            source = await store.load_learn().recognised(store, source, data.digest)
        await _adopt(store, source, analysis, data, "analysis")
        if own and (own.analysis, own.digest) == (analysis, data.digest):
            store.adoptions = own.adoptions
        if last and last.analysis.roles.outcome and has_columns(data, last.analysis):
            store.set_aside = last
    if analysis.roles.outcome:
        store.say("Opened with your earlier settings.")


async def _earlier_settings(store: Store, source: Source) -> tuple[Analysis, Dataset] | None:
    """Settings carry over to a file only if they were opened for it, or were last used on one of that name."""
    if store.awaited:
        return await _read(store, source, store.awaited)
    own, (name, last) = store.by_file.get(source.name, Earlier(BLANK)), store.remembered or ("", BLANK)
    is_unmatched = last.data and (not name or store.checked.changes)
    earlier = last if own.analysis == BLANK and is_unmatched else own.analysis
    plain = without_repairs(own.for_other_data if earlier is own.analysis else earlier)
    if own.digest and plain != earlier and own.digest != await store.call("Opening", "digest", source.content):
        earlier = plain
    try:
        earlier, data = await _read(store, source, earlier)
    except OrthofitError:
        if earlier.read == BLANK.read:
            raise
        return None
    if has_columns(data, earlier):
        return without_stray_references(earlier, data), data
    return (BLANK, data) if earlier.read == BLANK.read else None


async def open_source(store: Store, source: Source, analysis: Analysis, view: str = "analysis") -> None:
    if source.truth is not None and not source.truth_of:
        source = replace(source, truth_of=(analysis.roles.outcome, *analysis.roles.treatments))
    async with store.opening:
        await _adopt(store, source, *await _read(store, source, analysis), view)
        store.awaited = None


async def open_example(store: Store, key: str, analysis: Analysis | None = None, view: str = "analysis") -> None:
    if key not in EXAMPLES:
        raise SettingError(f"There is no example '{key[:40]}'. The examples are {quoted(EXAMPLES)}.")
    await open_source(store, EXAMPLES[key].source(), analysis or EXAMPLES[key].analysis, view)


async def choose_example(store: Store, key: str) -> None:
    """An analysis that was saved from an example has no other file to wait for."""
    awaited = store.awaited
    await open_example(store, key)
    if awaited and awaited.data and store.data and has_columns(store.data, awaited):
        await open_analysis(store, awaited)


async def open_analysis(store: Store, analysis: Analysis) -> None:
    async with store.opening:
        store.awaited = analysis
        if not (store.source and store.data) or not (store.source.is_own or has_columns(store.data, analysis)):
            store.go("start")
            return
        if analysis.read != store.analysis.read or has_stand_ins(analysis):
            analysis, store.data = await _read(store, store.source, analysis)
        _use(store, analysis, store.data)
        store.view = "analysis"
        store.say(f"Opened the saved analysis. {_WAY_BACK}")


async def _read(store: Store, source: Source, analysis: Analysis) -> tuple[Analysis, Dataset]:
    """The analysis comes back without the types of any columns that these contents lack.

    It has the names of any rare levels that it was saved without.
    """
    store.dismiss()
    try:
        request = (next(store.tickets), source.content, source.name, analysis.read)
        data = await store.call(f"Reading {source.name}", "read", *request)
    except OrthofitError as refusal:
        if [fix.label for fix in refusal.fixes[:1]] == [FORGET_TYPES] and analysis is not store.awaited:
            return await _read(store, source, analysis.fixed(refusal.fixes[0]))
        store.unread = Opening(source, analysis)
        raise
    named = await store.call("Opening", "named", data.ticket, analysis) if has_stand_ins(analysis) else analysis
    return (named, data) if named.read == analysis.read else await _read(store, source, named)


async def _adopt(store: Store, source: Source, analysis: Analysis, data: Dataset, view: str) -> None:
    if store.fitting:
        store.fitting.cancel()
    if store.result:
        store.say(f"Opened {data.name}. {_WAY_BACK}")
    store.param.update(source=source, data=data, result=None, checked=Checked(), tab=FIRST_TAB, set_aside=None)
    store.by_sheet, store.in_engine = {}, None
    _use(store, analysis, data)
    store.go(view)
    store.page.announce(
        f"Opened {data.name}: {counted(data.n_rows, 'row')} and {counted(len(data.columns), 'column')}."
    )
    await store.engine.call("forget_fits")


def _use(store: Store, analysis: Analysis, data: Dataset) -> None:
    store.analysis, store.rejected, store.refusal, store.lent = analysis, {}, None, set()
    store.adoptions = ()
    if has_columns(data, analysis):
        store.awaited = None


async def reread(store: Store, change: Callable[[Analysis], Analysis]) -> None:
    """Read the file that failed, or else the open one, with other options."""
    async with store.opening:
        attempt = store.unread or (store.source and Opening(store.source, store.analysis))
        if not attempt:
            return
        analysis, data = await _read(store, attempt.source, change(attempt.analysis))
        if attempt.source is not store.source:
            await _adopt(store, attempt.source, analysis, data, "analysis")
        else:
            store.data = data
            # Other settings may have been changed while the file was read.
            store.revise(without_stray_references(replace(change(store.analysis), read=analysis.read), data))


async def change_settings(store: Store, change: Callable[[Analysis], Analysis]) -> None:
    """Any change to the analysis of the open file, which is read again if need be."""
    store.dismiss()
    if store.source and change(store.analysis).read != store.analysis.read:
        await reread(store, change)
    else:
        store.revise(change(store.analysis))


async def choose_sheet(store: Store, sheet: str) -> None:
    """Each sheet keeps its own layout, repairs and reference levels, and has its design read afresh."""

    def moved(analysis: Analysis) -> Analysis:
        analysis = Earlier(analysis, adoptions=store.adoptions).for_other_data
        if not (earlier := store.by_sheet.get(sheet)):
            return laid_out(analysis, ReadOptions(sheet=sheet))
        own = earlier.preparation
        types = {entry.column: entry for entry in (*earlier.read.types, *analysis.read.types)}
        levels = {entry.column: entry for entry in (*analysis.preparation.references, *own.references)}
        steps = replace(analysis.preparation, left_out=own.left_out, references=tuple(levels.values()))
        read = replace(laid_out(analysis, earlier.read).read, types=tuple(types.values()))
        return replace(analysis, read=read, preparation=steps)

    assert store.data
    store.by_sheet[store.data.sheet] = store.analysis
    await change_settings(store, moved)
    store.adoptions = ()


async def restore_engine(store: Store) -> None:
    """After the engine has been replaced by an empty one."""
    store.in_engine = None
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
