"""One stream's frames in a recording."""

import copy
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, frame_shape
from .errors import Error


@dataclass(frozen=True)
class Gap:
    #: Of the frame after it.
    index: int
    seconds: float
    #: Frames that were published and not recorded. It is 0 where the loop or its camera only paused.
    lost: int


@dataclass(frozen=True)
class _File:
    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    columns: tuple[str, ...]
    #: CNT0, TIME and ATIME.
    table: tuple[Array, ...]

    @classmethod
    def describe(cls, path: Path) -> Self:
        from astropy.io import fits

        try:
            with fits.open(path, memmap=False) as hdus:
                header, table = hdus[0].header, hdus["FRAMES"].data
                columns = itertools.takewhile(bool, (header.get(f"COLUMN{i}") for i in itertools.count()))
                return cls(
                    path,
                    frame_shape(hdus[0].shape[1:]),
                    hdus[0].section[:1].dtype.newbyteorder("="),
                    tuple(columns),
                    (table["CNT0"].astype(np.int64), table["TIME"].astype(float), table["ATIME"].astype(float)),
                )
        except (OSError, KeyError, TypeError, ValueError) as damage:
            raise Error(f"{path} is not a whole file of a recording: {damage}", "invalid") from damage

    def read(self, rows: Array) -> Array:
        from astropy.io import fits

        with fits.open(self.path, memmap=False) as hdus:
            frames: Array = hdus[0].section[rows.min() : rows.max() + 1]
        return np.reshape(frames[rows - rows.min()], (-1, *self.shape))


class Track:
    """Like an array with the frames along axis 0, which reads only the frames that are asked for.

    Where a calibration changed the frames' size, the smaller ones are filled up with NaN.
    """

    def __init__(self, name: str, files: Sequence[Path]) -> None:
        self.name = name
        self._files = [_File.describe(path) for path in files]
        self._starts = np.cumsum([0, *(len(file.table[0]) for file in self._files)])
        self._rows = np.arange(self._starts[-1])
        #: Each frame's count in its stream, when it was published, and when the camera took it.
        self.numbers, self.times, self.acquired = (
            np.concatenate(parts) for parts in zip(*(file.table for file in self._files), strict=True)
        )
        #: The names of a frame's values, where they have any.
        self.columns = max((file.columns for file in self._files), key=len)

    def __repr__(self) -> str:
        return f"<Track {self.name} {self.shape} {self.dtype}>"

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Array]:
        return itertools.chain.from_iterable(self[first : first + 256] for first in range(0, len(self), 256))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def _file_of(self, rows: Array) -> Array:
        return np.searchsorted(self._starts, rows, "right") - 1

    @functools.cached_property
    def _frame(self) -> tuple[tuple[int, ...], np.dtype[Any]]:
        files = [self._files[index] for index in np.unique(self._file_of(self._rows))] or self._files
        rank = max(len(file.shape) for file in files)
        shapes = {(1,) * (rank - len(file.shape)) + file.shape for file in files}
        padding = [np.dtype(np.float32)] if len(shapes) > 1 else []
        return tuple(map(max, zip(*shapes, strict=True))), np.result_type(*{file.dtype for file in files}, *padding)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self._frame[0])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._frame[1]

    def select(self, which: slice | Array) -> Self:
        """Some of the frames, by their indices or a mask, still unread."""
        part = copy.copy(self)
        vars(part).pop("_frame", None)
        part._rows, part.numbers, part.times, part.acquired = (
            each[which] for each in (self._rows, self.numbers, self.times, self.acquired)
        )
        return part

    def __getitem__(self, key: Any) -> Array:
        """As numpy's, with the frames chosen by the first index alone. A column's name gives that column."""
        if isinstance(key, str):
            if key not in self.columns:
                raise Error(
                    f'{self.name} has no column "{key}". It has: {", ".join(self.columns) or "none"}.', "invalid"
                )
            key = (slice(None), self.columns.index(key))
        which, *within = key if isinstance(key, tuple) else (key,)
        if which is Ellipsis:
            within.insert(0, Ellipsis)
        rows = self._rows[which]
        if np.ndim(which) and any(np.ndim(each) for each in within):
            raise Error("A list of frames goes only with slices of their values. Index in two steps.", "invalid")
        files = self._file_of(np.ravel(rows))
        parts = [np.empty((0, *self.shape[1:]), self.dtype)[:, *within]]
        for run in np.split(np.arange(len(files)), np.flatnonzero(np.diff(files)) + 1) if len(files) else []:
            frames = (
                self._files[files[run[0]]].read(np.ravel(rows)[run] - self._starts[files[run[0]]]).astype(self.dtype)
            )
            frames = frames.reshape(len(run), *(1,) * (len(self.shape) - frames.ndim), *frames.shape[1:])
            if frames.shape[1:] != self.shape[1:]:
                margins = [(0, whole - own) for whole, own in zip(self.shape[1:], frames.shape[1:], strict=True)]
                frames = np.pad(frames, [(0, 0), *margins], constant_values=np.nan)
            parts.append(frames[:, *within].copy() if within else frames)
        result = np.concatenate(parts)
        return result[0] if np.ndim(rows) == 0 else result

    @property
    def rate_hz(self) -> float:
        return float(1 / np.median(np.diff(self.acquired))) if len(self) > 1 else np.nan

    @property
    def gaps(self) -> list[Gap]:
        """Wherever the count jumps, the frames change their size, or the camera pauses for over five periods."""
        steps, seconds = np.diff(self.numbers), np.diff(self.acquired)
        sizes = np.array([np.prod(file.shape) for file in self._files])[self._file_of(self._rows)]
        broken = (steps != 1) | (seconds > 5 / self.rate_hz) | (np.diff(sizes) != 0)
        return [Gap(int(i) + 1, float(seconds[i]), max(int(steps[i]) - 1, 0)) for i in np.flatnonzero(broken)]

    def stretches(self) -> list[slice]:
        """The runs of frames between the gaps."""
        return list(itertools.starmap(slice, itertools.pairwise([0, *(gap.index for gap in self.gaps), len(self)])))
