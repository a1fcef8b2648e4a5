"""The Adaptive Optics Telemetry standard (Gomes et al., 2024), through aotpy."""

import itertools
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array
from .errors import Error
from .recorded_settings import RecordedSettings
from .recording import Recording
from .track import Track

try:
    import aotpy
except ImportError as missing:
    raise Error('Writing AOT needs aotpy. Install "kiloloop[aot]".', "invalid") from missing


@dataclass(frozen=True)
class _Sensor:
    """One sensor's share of what the matrix multiplies."""

    keys: dict[str, Any]
    #: For each dimension and subaperture, its place in that vector.
    places: Array
    #: The track with its slopes; None for a camera whose pixels go straight into the matrix.
    slopes: str | None


def _sensors(night: Recording, loop: str, settings: RecordedSettings, values: int) -> list[_Sensor]:
    tables = [settings.keys | table for table in settings.keys.get("sensor", [{}])]
    sensors, first = [], 0
    for keys in tables:
        slopes = f"{loop}_slopes"
        for other in (name.removesuffix("_timing") for name in night if name.endswith("_timing") and len(tables) == 1):
            feeder = night.calibrations(other)
            if feeder and feeder[-1].keys["kind"] == "slopes" and feeder[-1].keys["output"] == keys["input"]:
                keys, slopes = feeder[-1].keys, f"{other}_out"
        if "grid" not in keys:
            if len(tables) > 1:
                raise Error("AOT needs each sensor's size, which a recording of several has only for Shack-Hartmanns.")
            return [_Sensor(keys, np.arange(values)[None], None)]
        columns, rows = keys["grid"]
        places: Array = np.arange(first, first := first + 2 * columns * rows)
        side_by_side = keys.get("slope_layout") == "side-by-side"
        places = places.reshape(rows, 2, columns).swapaxes(0, 1) if side_by_side else places
        sensors.append(_Sensor(keys, places.reshape(2, -1), slopes if slopes in night else None))
    return sensors


def _time(uid: str, track: Track) -> Any:
    return aotpy.Time(uid, timestamps=track.acquired.tolist(), frame_numbers=track.numbers.tolist())


def _wavefront_sensor(night: Recording, uid: str, sensor: _Sensor, residual: Track, star: Any) -> Any:
    count = sensor.places.shape[1]
    if "grid" not in sensor.keys:
        return aotpy.Pyramid(uid, source=star, n_valid_subapertures=count, dimensions=1, n_sides=4)
    mask = aotpy.Image(f"{uid} mask", np.arange(count).reshape(sensor.keys["grid"][::-1]))
    result = aotpy.ShackHartmann(
        uid,
        source=star,
        n_valid_subapertures=count,
        subaperture_mask=mask,
        subaperture_size=float(sensor.keys["pitch"]),
        centroiding_algorithm="thresholded centre of gravity",
    )
    if sensor.slopes and len(
        slopes := night[sensor.slopes].select(np.isin(night[sensor.slopes].acquired, residual.acquired))
    ):
        values = slopes[:].reshape(len(slopes), -1)[:, sensor.places]
        result.measurements = aotpy.Image(f"{uid} slopes", values, unit="pix", time=_time(f"{uid} time", slopes))
    return result


def _add_stretch(
    system: Any,
    night: Recording,
    loop: str,
    uid: str,
    settings: RecordedSettings,
    residual: Track,
    closed: bool,
    metres: float | None,
) -> None:
    def image(what: str, data: Array | None, **more: object) -> Any:
        return None if data is None else aotpy.Image(f"{uid} {what}", data, **more)

    def over_time(ring: str, scale: float = 1, **more: object) -> Any:
        track = night[f"{loop}_{ring}"] if f"{loop}_{ring}" in night else residual.select(slice(0))
        track = track.select(np.isin(track.acquired, residual.acquired))
        times = time if np.array_equal(track.acquired, residual.acquired) else _time(f"{uid} {ring} time", track)
        return image(ring, scale * track[:].reshape(len(track), -1), time=times, **more) if len(track) else None

    time, count = _time(f"{uid} time", residual), residual.shape[1]
    matrix, modes = (
        None if stack is None else stack.reshape(count, -1)
        for stack in (settings.image("matrix"), settings.image("modes"))
    )
    if matrix is None:
        return
    modes = np.eye(count, dtype=np.float32) if modes is None else modes
    mirror = aotpy.DeformableMirror(f"{uid} mirror", telescope=system.main_telescope, n_valid_actuators=modes.shape[1])
    system.wavefront_correctors.append(mirror)
    keys, gains = settings.keys, settings.image("modal_gains")
    plain = (
        keys.get("tuning", "off") == "off"
        and not {"numerator", "denominator"} & keys.keys()
        and not isinstance(keys["leak"], str)
    )
    numerator = keys["gain"] * np.reshape(np.ones(count) if gains is None else gains, (-1, 1))
    numerator[keys["active_modes"] if isinstance(keys.get("active_modes"), int) else count :] = 0
    shared = {
        "commands": over_time("out", metres or 1, unit="m" if metres else None),
        "modal_coefficients": over_time("applied"),
        "modes_to_commands": image("modes", (metres or 1) * modes.T),
        "residual_commands": image("residual", (metres or 1) * residual[:] @ modes, time=time),
        "time_filter_num": image("numerator", numerator if plain else None),
        "time_filter_den": image("denominator", np.tile([1, keys["leak"] - 1], (count, 1)) if plain else None),
    }
    for sensor in _sensors(night, loop, settings, matrix.shape[1]):
        name = f"{uid} {sensor.keys['input']}"
        system.wavefront_sensors.append(_wavefront_sensor(night, name, sensor, residual, system.sources[0]))
        system.loops.append(
            aotpy.ControlLoop(
                f"{name} loop",
                input_sensor=system.wavefront_sensors[-1],
                commanded_corrector=mirror,
                time=time,
                closed=closed,
                framerate=residual.rate_hz if len(residual) > 1 else None,
                delay=settings.delay,
                measurements_to_modes=aotpy.Image(f"{name} matrix", matrix[:, sensor.places]),
                **shared,
            )
        )


def write_aot(night: Recording, loop: str, file: Path, metres: float | None, frames: slice, overwrite: bool) -> None:
    """AOT gives a loop one calibration and one state, so each stretch that has its own becomes a loop of its own."""
    if file.exists() and not overwrite:
        raise Error(f"{file} exists. Give overwrite=True to replace it.", "invalid")
    residual, calibrations = night[f"{loop}_residual"].select(frames), night.calibrations(loop)
    if not calibrations or not len(residual):
        raise Error(f"{night.folder} has no such frames, or lacks its folder of calibrations.", "invalid")
    begun, ended = (datetime.fromtimestamp(residual.acquired[end], UTC).replace(tzinfo=None) for end in (0, -1))
    system = aotpy.AOSystem(
        ao_mode="SCAO",
        name="kiloloop",
        date_beginning=begun,
        date_end=ended,
        main_telescope=aotpy.MainTelescope("telescope"),
        sources=[aotpy.NaturalGuideStar("star")],
    )
    which, closed = night.in_force(residual, loop), night.closed(residual, loop)
    changes = np.flatnonzero((np.diff(which) != 0) | np.diff(closed)) + 1
    for number, (first, end) in enumerate(itertools.pairwise([0, *changes, len(residual)])):
        _add_stretch(
            system,
            night,
            loop,
            f"{number}",
            calibrations[which[first]],
            residual.select(slice(first, end)),
            bool(closed[first]),
            metres,
        )
    with tempfile.TemporaryDirectory(dir=file.absolute().parent) as staging:
        system.write_to_file(str(Path(staging) / "aot.fits"))
        (Path(staging) / "aot.fits").replace(file)
