"""Calls from the interface to the engine and its pool, all on one page."""

import pytest

from browsing import open_app
from orthofit_app.site.server import serving
from probing import build_probe, run

KEEP_A_TABLE = "await call('keep', table='original')\n"
TABLE = "await call('recall', 'table')"


def worker_names(page):
    return page.evaluate("[...liveWorkers].map((name) => name.split('-')[0])")


NOTE_WORKERS = """
self.liveWorkers = new Set();
self.Worker = class extends Worker {
  constructor(url, options) {
    super(url, options);
    liveWorkers.add((this.name = options.name));
  }
  terminate() {
    super.terminate();
    liveWorkers.delete(this.name);
  }
};
"""


@pytest.fixture(scope="module")
def page(new_page, tmp_path_factory):
    with serving(build_probe(tmp_path_factory.mktemp("probe"))) as url, new_page(cores=2) as page:
        page.add_init_script(NOTE_WORKERS)
        open_app(page, url)
        page.workers_at_first = worker_names(page)
        run(page, "client.on_restart(lambda: call('keep', table='restored'))")
        yield page


def test_an_untouched_page_has_no_engine(page):
    assert page.workers_at_first == ["ui"]


def test_a_quick_batch_does_not_wait_for_a_cold_pool(page):
    assert run(page, "await call('spinning', 0, 0, 0)") == ["engine"] * 3


def test_arrays_survive_the_round_trip(page):
    snippet = """
        import numpy as np
        sent = np.asfortranarray(np.arange(60_000.0).reshape(300, 200))
        await call('keep', arrays=[sent, sent[::2, 1], sent[:0]])
        back = await call('recall', 'arrays')
        back[0] += 1
        [np.array_equal(*pair) for pair in zip(back, [sent + 1, sent[::2, 1], sent[:0]])]
    """
    assert run(page, snippet) == [True] * 3


def test_slow_tasks_share_the_pool_and_report_in_order(page):
    snippet = """
        shares, positions = [], []
        workers = await call(
            'spinning', 4, 0.2, 0.2, 2, on_progress=lambda *seen: shares.append(seen), on_partial=positions.append
        )
        workers, shares, positions
    """
    workers, reports, positions = run(page, snippet)
    shares = [share for share, _ in reports]
    assert all(name.startswith("pool-") for name in workers)
    assert len(set(workers)) == 2
    assert positions == [0, 1, 2, 3]
    assert {label for _, label in reports} == {"Spinning"}
    assert shares == sorted(shares)
    assert shares[0] == 0 and 0.8 < shares[-1] <= 1


@pytest.mark.parametrize(("rows", "place"), [(20_000, "pool"), (2_000_000, "engine")])
def test_large_data_stay_in_the_engine_when_tasks_are_quick(page, rows, place):
    run(page, "await call('on_pool', 'spin', 0)")
    totals, workers = zip(*run(page, f"await call('column_totals', {rows})"), strict=True)
    assert list(totals) == [2 * rows * (rows - 1) + rows * column for column in range(4)]
    assert all(name.startswith(place) for name in workers)


def test_the_pool_sees_an_array_that_changed_between_batches(page):
    totals, workers = zip(*run(page, "await call('totals_around_a_change')"), strict=True)
    assert totals == (0,) * 4 + (10_000,) * 4
    assert "engine" not in workers


@pytest.mark.parametrize("place", ["here", "on_pool"])
def test_errors_arrive_as_themselves_or_with_a_traceback(page, place):
    snippet = f"""
        refusal = await error_of(call('{place}', 'refuse'))
        bug = await error_of(call('{place}', 'slip'))
        type(refusal).__name__, str(refusal), refusal.fixes[0].drop_controls, repr(bug), bug.__notes__[0]
    """
    *errors, traceback = run(page, snippet)
    assert errors == ["DataError", "No good.", ["x"], "EngineFault(\"KeyError: 'missing'\")"]
    assert "in slip" in traceback


def test_work_can_catch_the_first_refusal_but_not_a_lost_worker(page):
    assert run(page, "await call('recovering', 'refuse')") == [[0, "No good."], 1]
    assert run(page, "type(await error_of(call('recovering', 'exhaust'))).__name__") == "WorkerLostError"


def test_cancelling_pool_work_keeps_the_table_and_quick_calls_get_through(page):
    snippet = f"""
        started = asyncio.Event()
        watch = lambda share, _: share > 0.4 and started.set()
        endless = asyncio.ensure_future(call('on_pool', 'hang', on_progress=watch))
        await started.wait()
        await asyncio.sleep(0.5)
        meanwhile = {TABLE}
        client.cancel()
        error = await error_of(endless)
        await asyncio.sleep(2 * client.CANCEL_PATIENCE)
        meanwhile, type(error).__name__, {TABLE}, len(await call('spinning', 0.9, 0.9))
    """
    run(page, KEEP_A_TABLE)
    before = set(page.workers)
    assert run(page, snippet) == ["original", "CallCancelled", "original", 2]
    assert before - set(page.workers)


def test_the_pool_ends_when_left_alone_and_returns_with_the_pointer(page):
    run(page, KEEP_A_TABLE + "await call('rest_after', 0.2)")
    page.wait_for_function("liveWorkers.size === 2")
    assert worker_names(page) == ["ui", "engine"]
    page.wait_for_function("dispatchEvent(new PointerEvent('pointermove')) && liveWorkers.size > 2", polling=100)
    assert run(page, f"await call('rest_after', 60), {TABLE}") == [None, "original"]


def test_cancelling_a_stuck_engine_replaces_and_restores_it(page):
    snippet = f"""
        endless = asyncio.ensure_future(call('here', 'hang'))
        await asyncio.sleep(0.2)
        client.cancel()
        type(await error_of(endless)).__name__, {TABLE}
    """
    run(page, KEEP_A_TABLE)
    assert run(page, snippet) == ["CallCancelled", "restored"]


@pytest.mark.parametrize(("place", "table"), [("on_pool", "original"), ("here", "restored")])
@pytest.mark.parametrize(("task", "words"), [("exhaust", "out of memory"), ("crash", "stopped unexpectedly")])
def test_a_lost_worker_gives_a_message_and_a_working_page(page, place, table, task, words):
    snippet = f"error = await error_of(call('{place}', '{task}'))\ntype(error).__name__, str(error), {TABLE}"
    kind, message, found = run(page, KEEP_A_TABLE + snippet)
    assert (kind, found) == ("WorkerLostError", table)
    assert words in message
    if task == "crash":
        page.problems.clear()  # Pyodide logs its own death.


def test_fifty_runs_do_not_grow_memory(page):
    snippet = """
        import numpy as np, pyodide_js

        async def heaps_after(runs):
            for _ in range(runs):
                await call('keep', table=np.ones(500_000))
                await call('recall', 'table')
                await call('column_totals', 125_000)
            others = [await call(place, 'heap_bytes') for place in ['here', 'on_pool']]
            return [pyodide_js._module.HEAPU8.length, *others]

        await call('spinning', 2, 2)
        await heaps_after(10), await heaps_after(50)
    """
    before, after = run(page, snippet)
    # Each run moves 4 MB through every worker, so keeping any of it would add 200 MB.
    assert all(late < early + 20e6 for early, late in zip(before, after, strict=True))
