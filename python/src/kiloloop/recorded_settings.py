"""The calibrations that were in force during a recording."""

import csv
import re
import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .arrays import Array, read_fits

STAMP = r"\d{8}T\d{6}\.\d+"


@dataclass(frozen=True)
class RecordedSettings:
    file: Path
    #: The loop's table in that file.
    keys: dict[str, Any]
    #: When it came into force, in Unix seconds.
    time: float
    #: As a number of the loop's timing ring. A recording of 0.1.0 does not say.
    first_frame: int | None

    def image(self, key: str, sensor: int = 0) -> Array | None:
        """None unless that key, of the loop or else of that sensor, is an image."""
        name = self.keys.get(key, self.keys.get("sensor", [{}])[sensor].get(key))
        return read_fits(self.file.parent / name) if isinstance(name, str) and name.endswith(".fits") else None

    @property
    def delay(self) -> float | None:
        """In frames: as it was set, or else as the matrix was measured with."""
        from astropy.io import fits

        delay = self.keys.get("delay")
        if not isinstance(delay, int | float) and "matrix" in self.keys:
            delay = fits.getheader(self.file.parent / self.keys["matrix"]).get("KLDELAY")
        return float(delay) if isinstance(delay, int | float) else None


def _beginnings(folder: Path, loop: str, stamp: str) -> list[tuple[float, int | None]]:
    table = folder / f"{loop}_{stamp}_calibrations.csv"
    if table.exists():
        rows = csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
        return [(float(row["unix_seconds"]), int(row["first_frame"])) for row in rows]
    # 0.1.0 has only its log, in an unknown time zone. The first calibration there is that at the start.
    begun = datetime.strptime(stamp, "%Y%m%dT%H%M%S.%f").replace(tzinfo=UTC).timestamp()
    log = folder / f"{loop}_{stamp}_events.log"
    lines = re.findall(r"^(\S+ \S+) .*: Now in force: ", log.read_text(errors="replace") if log.exists() else "", re.M)
    times = [datetime.fromisoformat(line).replace(tzinfo=UTC).timestamp() for line in lines]
    return [(begun, None), *((each - 900 * round((times[0] - begun) / 900), None) for each in times[1:])]


def read_settings(folder: Path, loop: str) -> list[RecordedSettings]:
    found = []
    beginnings: dict[str, list[tuple[float, int | None]]] = {}
    for file in sorted(folder.glob("calibration/*.toml")):
        if name := re.fullmatch(rf"{re.escape(loop)}_({STAMP})_(\d+)", file.stem):
            stamp, number = name[1], int(name[2])
            if stamp not in beginnings:
                beginnings[stamp] = _beginnings(folder, loop, stamp)
            if number < len(beginnings[stamp]):  # A crash may come between a file and its line.
                found.append(
                    RecordedSettings(
                        file, tomllib.loads(file.read_text(encoding="utf-8-sig"))["loop"][0], *beginnings[stamp][number]
                    )
                )
    # One that is in force through two recordings is in both.
    return sorted({settings.time: settings for settings in found}.values(), key=lambda settings: settings.time)
