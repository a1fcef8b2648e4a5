"""One loop of an engine."""

import itertools
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Handover, frame_shape, read_fits
from .calibration import Calibration
from .errors import Error
from .protocol import Answer

if TYPE_CHECKING:
    from .engine import Engine


class Loop:
    """Each method returns once its command has taken effect, and raises `Error` if that is refused.

    `force` overrides a refusal whose code is "unsafe".
    """

    def __init__(self, engine: "Engine", name: str) -> None:
        self.engine = engine
        self.name = name

    def __repr__(self) -> str:
        return f"{self.engine!r}[{self.name!r}]"

    def _ask(self, command: str, /, **fields: object) -> Answer:
        return self.engine.ask(command, loop=self.name, **fields)

    def status(self) -> Answer:
        loops: list[Answer] = self.engine.status()["loops"]
        for loop in loops:
            if loop["name"] == self.name:
                return loop
        raise Error(
            f'There is no loop "{self.name}". The loops are: {", ".join(each["name"] for each in loops) or "none"}.',
            "invalid",
        )

    def set(self, *, force: bool = False, **values: object) -> None:
        """Changes those keys together, between two frames. An image may be an array, a path or a `Stream`."""
        self._ask("set", values=values, force=force)

    def undo(self, *, force: bool = False) -> str:
        return str(self._ask("undo", force=force)["message"])

    def start(self) -> None:
        self._ask("start")

    def stop(self) -> None:
        self._ask("stop")

    def remove(self) -> None:
        self._ask("remove")

    def close(self, *, force: bool = False) -> None:
        """Lets the loop drive its mirror."""
        self._ask("close", force=force)

    def open(self) -> None:
        """Leaves the mirror holding its shape."""
        self._ask("open")

    def zero(self, channel: str | None = None) -> None:
        self._ask("zero", channel=channel)

    def take(self, what: str, frames: int = 100) -> None:
        """Averages the coming frames as the "dark" or the "reference"."""
        self._ask("take", what=what, frames=frames)

    def record(self, folder: str | os.PathLike[str] | None) -> None:
        """None ends the recording, and returns once its files are whole."""
        self._ask("record", folder="off" if folder is None else Path(folder).absolute())

    def reset(self) -> None:
        """Clears the timing statistics."""
        self._ask("reset")

    def histogram(self) -> Array:
        """A row of microseconds and frames for each bin of latency."""
        return np.array(self._ask("histogram")["bins"], float).reshape(-1, 2)

    def gains(self, gains: ArrayLike | None = None, *, force: bool = False) -> Array:
        """The modal gains, after setting them if any are given."""
        return np.array(
            self._ask("gains", gains=None if gains is None else np.ravel(gains), force=force)["gains"], float
        )

    def image(self, key: str, index: int | None = None) -> Array:
        """The image that a key has in force or, with `index`, one of its stack."""
        answer = self._ask("image", key=key, index=index)
        return np.array(answer["values"], np.float32).reshape(frame_shape(answer["shape"][::-1]))

    def telemetry(self, ring: str, frames: int, timeout: float = 5) -> Array:
        """The coming frames of a ring, such as "residual", along axis 0. It raises rather than leave one out."""
        with self.engine.stream(f"{self.name}_{ring}") as stream:
            result = np.empty((frames, *stream.shape), stream.dtype)
            for index, frame in enumerate(itertools.islice(stream.follow(timeout), frames)):
                if frame.lost and index:
                    raise Error(
                        f"{frame.lost} frames were overwritten before they were read. Raise 'telemetry_frames'."
                    )
                result[index] = frame.data
            return result

    def _poke(self, command: str, /, **fields: object) -> Answer:
        try:
            return self._ask(command, **fields)
        except KeyboardInterrupt:
            self.open()  # The engine would otherwise go on poking.
            raise

    def measure(self, amplitude: float, **options: object) -> Array:
        """The response, through the loop's own sensors and mirror."""
        with Handover() as files:
            self._poke("measure", amplitude=amplitude, out=files.path("response.fits"), **options)
            return read_fits(files.path("response.fits"))

    def calibrate(self, amplitude: float, out: str | os.PathLike[str] | None = None, **options: object) -> Calibration:
        """Measures, inverts, checks and loads. The files go to `out`, or else to a new folder in the working one."""
        folder = Path(out or time.strftime("calibration-%Y%m%d-%H%M%S"))
        report = self._poke("calibrate", amplitude=amplitude, out=folder, **options)
        matrix, modes, response = (
            read_fits(Path(report["folder"]) / f"{name}.fits") for name in ("matrix", "modes", "response")
        )
        return Calibration(matrix, modes, np.array(report.pop("singular_values")), response, report)
