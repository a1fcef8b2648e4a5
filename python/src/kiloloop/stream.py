"""milk's shared-memory streams, through the engine's own code."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _streams
from .arrays import Array, frame_shape
from .errors import Error, Timeout

#: By ImageStreamIO's codes.
_TYPES = {
    code: np.dtype(name) for code, name in enumerate(["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"], 1)
} | {13: np.dtype("f2")}
_CODES = {dtype: code for code, dtype in _TYPES.items()}
#: A wait comes back to Python this often, so that Ctrl-C works and a stream that was made anew is found.
_SLICE_SECONDS = 0.05
#: A loop answers sooner than a sleeping thread wakes, so each wait begins by spinning.
_SPIN_SECONDS = 100e-6


@dataclass(frozen=True)
class Frame:
    data: Array
    number: int
    #: When it was published, and when the camera took it, in seconds since 1970.
    time: float
    acquired: float
    #: The frames just before it that were overwritten, or never published.
    lost: int


class _Opening:
    def __init__(self, folder: str, name: str, ring: bool) -> None:
        self.native = _streams.SharedStream(folder, name, ring)
        self.dtype = _TYPES[self.native.type]
        self.shape = frame_shape(self.native.axes[::-1])
        self.seen = self.native.count

    def decode(self, pixels: Array) -> Array:
        return np.ndarray(self.shape, self.dtype, pixels)


class Stream:
    """A stream by its name, which it follows when the stream is made anew.

    With `ring`, a stream with three axes is taken for a ring of frames, as milk does.
    """

    def __init__(self, name: str, *, folder: str | os.PathLike[str] | None = None, ring: bool = False) -> None:
        self.name = name
        self.folder = os.fspath(folder or _streams.standard_folder())
        self._ring = ring
        self._opening: _Opening | None = _Opening(self.folder, name, ring)

    @classmethod
    def create(
        cls,
        name: str,
        shape: int | Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        depth: int = 0,
        replace: bool = False,
        folder: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Makes a stream of zeros or, with a `depth`, a ring of so many frames.

        One that is there already is kept, with its frame, if it has that shape and type. Otherwise it takes `replace`.
        """
        axes = [int(axis) for axis in np.atleast_1d(shape)]
        wanted = np.dtype(dtype).newbyteorder("=")
        if depth < 0:
            raise Error("A ring's depth cannot be negative.", "invalid")
        if wanted not in _CODES:
            raise Error(f"A stream cannot hold {wanted}.", "invalid")
        if not 1 <= len(axes) <= (2 if depth else 3) or min(axes) < 1:
            raise Error(
                f"A frame has 1 to 3 axes, or 2 in a ring, and none is empty. This has {tuple(axes)}.", "invalid"
            )
        _streams.create(
            os.fspath(folder or _streams.standard_folder()), name, axes[::-1], _CODES[wanted], depth, replace
        )
        stream = cls(name, folder=folder)
        if stream.dtype != wanted or [n for n in stream.shape if n != 1] != [n for n in axes if n != 1]:
            raise Error(
                f'Stream "{name}" exists, as {stream.shape} of {stream.dtype}. Give replace=True to make it anew.',
                "invalid",
            )
        return stream

    def __repr__(self) -> str:
        return f"Stream({self.name!r}, folder={self.folder!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Gives back its semaphore. The stream itself stays."""
        self._opening = None

    def _current(self) -> _Opening:
        opening = self._opening
        if opening is None:
            raise Error(f'Stream "{self.name}" has been closed.', "invalid")
        if opening.native.stale():
            opening = self._opening = _Opening(self.folder, self.name, self._ring)
            opening.seen = 0
        return opening

    @property
    def shape(self) -> tuple[int, ...]:
        return self._current().shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._current().dtype

    @property
    def count(self) -> int:
        """The number of the newest frame."""
        return self._current().native.count

    def read(self) -> Array:
        """A copy of the newest frame, which is never half-written."""
        opening = self._current()
        opening.seen, pixels = opening.native.read()
        return opening.decode(pixels)

    def wait(self, timeout: float | None = None, *, spin: bool = False) -> Array:
        """The newest frame, once there is one that this object has not yet read or written.

        It raises `Timeout` after that many seconds. With `spin` it never sleeps, which costs a core.
        """
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            left = min(max(end - time.monotonic(), 0), _SLICE_SECONDS)
            try:
                opening = self._current()
                if opening.native.wait(opening.seen, left, left if spin else _SPIN_SECONDS):
                    opening.seen, pixels = opening.native.read()
                    return opening.decode(pixels)
            except Error as error:
                if error.code != "not-ready":
                    raise
                time.sleep(left)
            if time.monotonic() >= end:
                raise Timeout(f'Stream "{self.name}" has had no frame for {timeout:g} s.', "not-ready")

    def write(self, frame: ArrayLike, *, acquired: float | None = None) -> None:
        """Publishes a frame. It is refused while a loop, a measurement or another program is driving the stream.

        An integer stream gets the nearest values that it can hold.
        """
        opening = self._current()
        values = np.asarray(frame)
        if values.dtype.kind not in "biuf":
            raise Error(f"A frame must be of real numbers, not of {values.dtype}.", "invalid")
        if opening.dtype.kind != "f" and values.dtype.kind == "f" and not np.isfinite(values).all():
            raise Error(f'Stream "{self.name}" holds integers, and this frame is not finite.', "invalid")
        values = np.ascontiguousarray(values, opening.dtype if values.dtype == opening.dtype else np.float64)
        opening.native.write(values, _CODES[values.dtype], acquired)
        opening.seen = opening.native.count

    def follow(self, timeout: float | None = None) -> Iterator[Frame]:
        """Every frame from now on, in order. A ring keeps them for as long as it is deep, and `lost` counts the rest.

        It raises `Timeout` after that many seconds without one, and `Error` if the stream is made anew.
        """
        opening = self._current()
        return self._frames(opening, _streams.Follower(opening.native), math.inf if timeout is None else timeout)

    def _frames(self, opening: _Opening, follower: _streams.Follower, timeout: float) -> Iterator[Frame]:
        end = time.monotonic() + timeout
        while True:
            count = opening.native.count
            frames = follower.catch_up()
            for number, written, acquired, lost, pixels in frames:
                yield Frame(opening.decode(pixels), number, written, acquired, lost)
            if frames:
                end = time.monotonic() + timeout
            elif opening.native.stale():
                raise Error(f'Stream "{self.name}" has been removed or made anew.', "not-ready")
            elif time.monotonic() >= end:
                raise Timeout(f'Stream "{self.name}" has had no frame for {timeout:g} s.', "not-ready")
            else:
                opening.native.wait(count, min(timeout, _SLICE_SECONDS), 0)
