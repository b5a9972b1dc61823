"""Names for the types that appear in many signatures."""

from collections.abc import Callable
from os import PathLike
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Axes: TypeAlias = tuple[int, ...]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
FilePath: TypeAlias = str | PathLike[str]
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called as ``progress(stage, done, total)`` while a long job advances."""
