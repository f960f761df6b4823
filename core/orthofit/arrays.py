"""Names for the types of data: the arrays that pass between modules, and what users may give."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


class SupportsArray(Protocol):
    """What NumPy can convert, such as an array, or a pandas or Polars series or frame."""

    def __array__(self) -> NDArray[Any]: ...


class Sparse(Protocol):
    """A SciPy sparse matrix."""

    def toarray(self) -> NDArray[Any]: ...


class Frame(Protocol):
    """A pandas or Polars frame. A Polars frame may be lazy."""

    @property
    def columns(self) -> Iterable[Any]: ...


Vector: TypeAlias = SupportsArray | Sequence[Any]
"""One value for each row."""
Matrix: TypeAlias = Vector | Frame | Sparse | Mapping[str, object]
"""One column or several."""
Data: TypeAlias = Frame | Mapping[str, object] | str | PathLike[str]
"""Named columns, in memory or in a file."""
Names: TypeAlias = str | Iterable[str]
"""The name of a column, or of several."""
