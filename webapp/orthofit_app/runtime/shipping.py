"""Pickling tasks so that the large arrays they share are sent to each worker only once."""

import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orthofit.work import Task

LARGE_BYTES = 32_768


@dataclass(frozen=True)
class Shipment:
    task: bytes
    arrays: dict[int, NDArray[Any]]
    """Left out of the pickle, by `id`. Holding them here keeps those ids from being reused."""

    @property
    def size(self) -> int:
        return len(self.task) + sum(array.nbytes for array in self.arrays.values())


def ship(task: Task) -> Shipment:
    pickled = io.BytesIO()
    pickler = _Pickler(pickled)
    pickler.dump(task)
    return Shipment(pickled.getvalue(), pickler.arrays)


def unship(task: bytes, arrays: Mapping[int, NDArray[Any]]) -> Task:
    return _Unpickler(task, arrays).load()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.arrays: dict[int, NDArray[Any]] = {}

    def persistent_id(self, value: object) -> int | None:
        if not isinstance(value, np.ndarray) or value.nbytes < LARGE_BYTES:
            return None
        self.arrays[id(value)] = value
        return id(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, task: bytes, arrays: Mapping[int, NDArray[Any]]) -> None:
        super().__init__(io.BytesIO(task))
        self.arrays = arrays

    def persistent_load(self, key: int) -> NDArray[Any]:
        return self.arrays[key]
