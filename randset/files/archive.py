"""The ``.npz`` archive: a format version, all vertices, and the offset at which each set starts."""

from pathlib import Path

import numpy as np

import randset as rs
from randset.atomic import atomic_write
from randset.polytope import PolytopeArray
from randset.types import FilePath

VERSION = 1


def write_archive(path: FilePath, sets: PolytopeArray) -> None:
    vertices, offsets = sets.to_ragged()
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez(file, randset_version=VERSION, vertices=vertices, offsets=offsets)


def read_archive(path: FilePath) -> PolytopeArray:
    with Path(path).open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                version = archive["randset_version"].item()
                if version <= VERSION:
                    vertices = archive["vertices"].astype(np.float64, casting="safe")
                    offsets = archive["offsets"].astype(np.int64, casting="safe")
        except Exception as error:  # zipfile and NumPy answer damage with a dozen kinds of error
            raise ValueError("the file is damaged, or was not written by randset.save") from error
    if version > VERSION:
        raise ValueError(
            f"the archive has format version {version}, and this randset reads up to version "
            f"{VERSION}; upgrade randset"
        )
    # Taking hulls again means that an edited file cannot give a malformed set.
    return rs.from_ragged(vertices, offsets)
