"""Names for the types that appear in many signatures."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
# Arguments whose number of axes a type checker can see, and so whether they give one set or many.
Vector: TypeAlias = Sequence[float] | np.ndarray[tuple[int], Any]
Matrix: TypeAlias = Sequence[Sequence[float]] | np.ndarray[tuple[int, int], Any]
Matrices: TypeAlias = Sequence[Sequence[Sequence[float]]] | np.ndarray[tuple[int, int, int], Any]
Axes: TypeAlias = tuple[int, ...]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
FilePath: TypeAlias = str | PathLike[str]
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called as ``progress(stage, done, total)`` while a long job advances."""
