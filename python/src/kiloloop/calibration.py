"""The steps of a calibration. Each takes the options of the command of its name, with arrays for its images."""

from dataclasses import dataclass

import numpy as np

from . import program
from .arrays import Array, Handover, Image, read_fits
from .protocol import Answer
from .stream import Stream


@dataclass(frozen=True)
class Inverse:
    #: For a control loop's keys of these names.
    matrix: Array
    modes: Array
    singular_values: Array


@dataclass(frozen=True)
class Calibration(Inverse):
    response: Array
    #: The delay, the quality and the folder, as `calibrate --json` gives them.
    report: Answer


def latency(mirror: Stream | str, sensor: Stream | str, amplitude: float, **options: object) -> float:
    """The delay in frames, from a frame to the one that shows a command made from it."""
    with Handover() as files:
        return float(
            program.run(["latency"], dict(options, mirror=mirror, sensor=sensor, amplitude=amplitude), files)[
                "delay_frames"
            ]
        )


def measure(mirror: Stream | str, sensor: Stream | str, amplitude: float, **options: object) -> Array:
    """The response: a frame of the sensor for each actuator or mode, for unit stroke."""
    with Handover() as files:
        out = files.path("response.fits")
        program.run(["measure"], dict(options, mirror=mirror, sensor=sensor, amplitude=amplitude, out=out), files)
        return read_fits(out)


def modes(actuators: Image | None = None, kind: str = "kl", count: int | None = None, **options: object) -> Array:
    """An orthonormal basis for the cells of `actuators` that are not 0, low orders first."""
    with Handover() as files:
        out = files.path("modes.fits")
        program.run(["modes"], dict(options, actuators=actuators, kind=kind, count=count, out=out), files)
        return read_fits(out)


def invert(response: Image, **options: object) -> Inverse:
    """An array does not know its mirror's shape, so give `actuators` or `modes` to have the modes in order."""
    with Handover() as files:
        out = files.path("inverse")
        answer = program.run(["invert", program.argument(response, "response", files)], dict(options, out=out), files)
        return Inverse(
            read_fits(out / "matrix.fits"), read_fits(out / "modes.fits"), np.array(answer["singular_values"])
        )
