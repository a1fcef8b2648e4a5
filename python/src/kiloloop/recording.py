"""A night's recording."""

import functools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from .arrays import Array
from .errors import Error
from .recorded_settings import STAMP, RecordedSettings, read_settings
from .spectra import welch
from .track import Track


class _NotRecorded(Error, KeyError):
    __str__ = Exception.__str__


class Recording(Mapping[str, Track]):
    """A folder from `record`, as each stream's `Track`. Where it has one control loop, that need not be named."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self._files: dict[str, list[Path]] = {}
        self._tracks: dict[str, Track] = {}
        for file in sorted(self.folder.glob("*.fits")):
            # macOS puts a file that begins with ._ beside each one that it copies.
            if name := re.fullmatch(rf"(?!\._)(.+)_{STAMP}_\d+", file.stem):
                self._files.setdefault(name[1], []).append(file)
        if not self._files:
            raise Error(f"{self.folder} holds no recording. Name the folder that was recorded to.", "invalid")

    def __repr__(self) -> str:
        return f"Recording({str(self.folder)!r})"

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __contains__(self, stream: object) -> bool:
        return stream in self._files

    def __getitem__(self, stream: str) -> Track:
        if stream not in self._files:
            raise _NotRecorded(f'The recording has no stream "{stream}". It has: {", ".join(self)}.', "invalid")
        if stream not in self._tracks:
            self._tracks[stream] = Track(stream, self._files[stream])
        return self._tracks[stream]

    @property
    def events(self) -> list[str]:
        """The lines of its logs, which have the local time of the host that wrote them."""
        return [
            line
            for log in sorted(self.folder.glob("*_events.log"))
            for line in log.read_text(errors="replace").splitlines()
        ]

    def control_loop(self, loop: str | None = None) -> str:
        loops = [name.removesuffix("_residual") for name in self if name.endswith("_residual")]
        if loop in loops or (loop is None and len(loops) == 1):
            return loop or loops[0]
        raise Error(f"Name one of the recording's control loops, which are: {', '.join(loops) or 'none'}.", "invalid")

    def calibrations(self, loop: str | None = None) -> list[RecordedSettings]:
        """Each that was in force, in order."""
        return read_settings(self.folder, loop or self.control_loop())

    def match(self, *streams: str) -> list[Track]:
        """Those tracks, each with only the camera's frames that all of them have."""
        tracks = [self[stream] for stream in streams]
        common = np.unique(functools.reduce(np.intersect1d, [track.acquired for track in tracks]))
        return [track.select(np.intersect1d(track.acquired, common, return_indices=True)[1]) for track in tracks]

    def in_force(self, track: Track, loop: str | None = None) -> Array:
        """For each frame of a track of that loop, its index among the `calibrations`."""
        loop = loop or self.control_loop()
        timing = self[f"{loop}_timing"]
        # Frames have TAI, and the timing ring has Unix time as well.
        unix = timing.times - round(timing.times[0] - timing[0, 1])
        beginnings = []
        for settings in self.calibrations(loop)[1:]:
            exact = np.flatnonzero((timing.numbers == settings.first_frame) & (unix > settings.time - 1))
            beginnings.append(
                np.append(timing.acquired, np.inf)[exact[0] if len(exact) else np.searchsorted(unix, settings.time)]
            )
        return np.searchsorted(np.maximum.accumulate(beginnings), track.acquired, "right")

    def closed(self, track: Track, loop: str | None = None) -> Array:
        """For each frame of a track of that loop, whether the loop was closed."""
        loop = self.control_loop(loop)
        if f"{loop}_closed" not in self:  # In 0.1.0, only a closed loop has commands.
            return np.isin(track.acquired, self[f"{loop}_out"].acquired if f"{loop}_out" in self else [])
        flags = self[f"{loop}_closed"]
        return np.isin(track.acquired, flags.acquired[flags[:, 0] != 0])

    def spectrum(self, stream: str | Track, segment: int = 1024) -> tuple[Array, Array]:
        """The frequencies in Hz, and along axis 0 each value's power per Hz. No segment spans a gap."""
        track = self[stream] if isinstance(stream, str) else stream
        return welch(track.__getitem__, track.stretches(), track.rate_hz, segment)

    def rejection(
        self, loop: str | None = None, delay: float | None = None, segment: int = 1024
    ) -> tuple[Array, Array]:
        """The frequencies, and each mode's power with the loop closed over that of the open-loop estimate.

        The estimate is the residual less the command of `delay` frames before, which by default is the loop's own.
        """
        loop = self.control_loop(loop)
        residual, applied = self.match(f"{loop}_residual", f"{loop}_applied")
        closed = self.closed(residual, loop)
        residual, applied = residual.select(closed), applied.select(closed)
        if delay is None:
            delay = next((known for each in reversed(self.calibrations(loop)) if (known := each.delay)), None)
        if delay is None or not delay >= 1:
            raise Error("The recording does not say what the loop's delay was. Give delay=, of 1 or more.", "invalid")
        whole, part = int(delay), delay % 1

        def estimate(frames: slice) -> Array:
            commands = applied[frames.start - whole - 1 : frames.stop - whole]
            return np.asarray(residual[frames] - ((1 - part) * commands[1:] + part * commands[:-1]))

        stretches = [slice(each.start + whole + 1, each.stop) for each in residual.stretches()]
        frequencies, with_loop = welch(residual.__getitem__, stretches, residual.rate_hz, segment)
        without = welch(estimate, stretches, residual.rate_hz, segment)[1]
        return frequencies, with_loop / np.where(without > 0, without, np.nan)

    def to_aot(
        self,
        file: str | os.PathLike[str],
        loop: str | None = None,
        *,
        metres: float | None = None,
        frames: slice = slice(None),
        overwrite: bool = False,
    ) -> None:
        """Writes a control loop's frames as an AOT file. `metres` is the mirror's unit, where that is known."""
        from .aot import write_aot  # It needs aotpy.

        write_aot(self, self.control_loop(loop), Path(file), metres, frames, overwrite)
