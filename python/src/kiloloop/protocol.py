"""An engine's socket."""

import json
import os
import socket
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Handover
from .errors import EngineWarning, Error
from .stream import Stream

PROTOCOL = 1
#: An array for one of these is a list of numbers, unless it has more axes than one.
_LIST_KEYS = {"gains", "grid", "origin", "shape", "cores", "numerator", "denominator"}
#: A list for one of these is an image.
_IMAGE_KEYS = {
    "matrix",
    "modes",
    "modal_gains",
    "dark",
    "reference",
    "mask",
    "valid",
    "pixel_gain",
    "setpoint",
    "setpoint_shape",
    "actuators",
    "influence",
    "offset",
    "leak",
}
#: The engine answers these at once, unless it is frozen.
_QUESTIONS = {"status", "events"}

Answer = dict[str, Any]


def _socket_folder() -> Path:
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        return Path(runtime)
    own = Path(f"/tmp/kiloloop-{os.getuid()}")
    if own.exists() and (own.lstat().st_uid != os.getuid() or own.lstat().st_mode & 0o077):
        raise Error(f"{own} is not a private folder of this user. Remove it, or set XDG_RUNTIME_DIR.", "invalid")
    return own


def _encode(value: object, key: str, handover: Handover) -> object:
    if isinstance(value, Mapping):
        return {name: _encode(each, name, handover) for name, each in value.items()}
    if isinstance(value, list | tuple) and key.rpartition(".")[2] in _IMAGE_KEYS:
        value = np.asarray(value)
    if isinstance(value, list | tuple):
        return [_encode(each, key, handover) for each in value]
    if isinstance(value, np.ndarray | np.generic):
        plain = value.ndim == 0 or (value.ndim == 1 and key.rpartition(".")[2] in _LIST_KEYS) or key == "vibration"
        return value.tolist() if plain else f"copy:{handover.save(np.asanyarray(value), key)}"
    if isinstance(value, Stream):
        return (
            value.name if key.rpartition(".")[2] in ("input", "output", "channels", "volts") else f"stream:{value.name}"
        )
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _exchange(engine: str, request: str, timeout: float | None) -> bytes:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        try:
            # Through a descriptor, since a socket's own path may be only 107 bytes long.
            folder = os.open(_socket_folder(), os.O_PATH)
            try:
                connection.connect(f"/proc/self/fd/{folder}/kiloloop-{engine}.sock")
            finally:
                os.close(folder)
        except OSError as absent:
            raise Error(
                f"No engine named \"{engine}\" is running. Start one with 'kiloloop --no-gui FILE'.", "not-ready"
            ) from absent
        try:
            connection.sendall(request.encode() + b"\n")
            with connection.makefile("rb") as lines:
                return lines.readline()
        except OSError as broken:
            raise Error(f'The engine "{engine}" does not answer.') from broken


def ask(engine: str, command: str, fields: Mapping[str, object]) -> Answer:
    with Handover() as handover:
        request = {name: _encode(value, name, handover) for name, value in fields.items() if value is not None}
        try:
            text = json.dumps({**request, "command": command, "cwd": str(Path.cwd())}, allow_nan=False)
        except (TypeError, ValueError) as wrong:
            raise Error(f"'{command}' takes finite numbers, text, lists and arrays. {wrong}.", "invalid") from None
        line = _exchange(engine, text, 5 if command in _QUESTIONS else None)
    if not line.endswith(b"\n"):
        raise Error(f'The engine "{engine}" ended before it answered.')
    answer: Answer = json.loads(line)
    if not answer.pop("ok"):
        raise Error(answer["error"].replace("--force", "force=True"), answer.get("code", "failed"))
    for warning in answer.pop("warnings", []):
        warnings.warn(warning, EngineWarning, stacklevel=4)
    return answer
