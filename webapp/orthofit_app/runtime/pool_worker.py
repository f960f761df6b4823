"""Runs one task at a time for the engine."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orthofit import dml_plr
from orthofit_app.runtime import channel
from orthofit_app.runtime.messages import portable
from orthofit_app.runtime.reporting import throttled
from orthofit_app.runtime.shipping import unship

_arrays: dict[int, NDArray[Any]] = {}


def start() -> None:
    # Imported now, so that the first task does not pay for it.
    importlib.import_module("orthofit_app.engine")
    channel.handlers.update(task=_run, rehearse=_rehearse, release=lambda *_: _arrays.clear())


def _rehearse(*_: object) -> None:
    """The browser optimises code once it has run, so an idle worker makes a small fit and throws it away."""
    x = np.random.default_rng(0).normal(size=(600, 5))
    dml_plr(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 3], x[:, 4] + x[:, 0] > 0, x[:, :3], n_folds=2, n_repeats=1)


def _run(worker: int, parcel: channel.Parcel) -> None:
    report = throttled(lambda share, _: channel.send("engine", "tick", worker, share))
    try:
        task, needed, new = channel.unwrap(parcel)
        for key in _arrays.keys() - needed:
            del _arrays[key]
        _arrays.update(new)
        result = unship(task, _arrays)(lambda share: report(share, ""))
        channel.send("engine", "finished", worker, (result, None))
    except Exception as error:
        channel.send("engine", "finished", worker, (None, portable(error)))
