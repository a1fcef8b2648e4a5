"""How arrays, which are in numpy's order, pass to and from the program."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .errors import Error

Array = NDArray[Any]
#: An array, a file, or "stream:NAME".
Image = Array | str | os.PathLike[str]


def frame_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """milk keeps a vector as an image of one row, which is a plain vector here."""
    return tuple(shape[1:] if len(shape) == 2 and shape[0] == 1 else shape)


def read_fits(path: Path) -> Array:
    from astropy.io import fits  # It is slow to import, and a program that only steers loops does without it.

    data: Array = fits.getdata(path, memmap=False)
    return data.astype(data.dtype.newbyteorder("="))


class Handover:
    """Files that hold arrays for the length of one command."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._saved = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            self._folder.cleanup()

    def path(self, name: str) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="kiloloop-")
        return Path(self._folder.name) / name

    def save(self, array: Array, name: str) -> Path:
        if array.dtype.kind not in "biuf":
            raise Error(f"'{name}' must be an array of real numbers, not of {array.dtype}.", "invalid")
        if np.ma.is_masked(array):
            raise Error(f"'{name}' has masked values. Say what they should be, with its method `filled`.", "invalid")
        self._saved += 1
        path = self.path(f"{self._saved}-{Path(name).name}.npy")
        np.save(path, np.asarray(array))
        return path
