"""The program `kiloloop`, for the work that is not done in an engine."""

import json
import os
import shutil
import signal
import subprocess
import warnings
from collections.abc import Mapping

import numpy as np

from .arrays import Handover
from .errors import EngineWarning, Error
from .protocol import Answer
from .stream import Stream


def find() -> str:
    program = shutil.which(os.environ.get("KILOLOOP", "kiloloop"))
    if program is None:
        raise Error("The program kiloloop was not found. Put it on the PATH, or name it in KILOLOOP.", "invalid")
    return program


def failure(status: int, said: str) -> Error:
    message = said.rpartition("kiloloop: ")[2].strip()
    return Error(message or f"kiloloop ended with status {status}.", "invalid" if status == 2 else "failed")


def argument(value: object, name: str, handover: Handover) -> str:
    if isinstance(value, list | tuple) and name != "stroke":
        value = np.asarray(value)
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return str(handover.save(value, name))
    if isinstance(value, Stream):
        return value.name if name in ("mirror", "sensor") else f"stream:{value.name}"
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list | tuple) else str(value)


def run(words: list[str], options: Mapping[str, object], handover: Handover) -> Answer:
    """Each option is named as on the command line, with _ for -."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words = [*words, flag]
        elif value is not None and value is not False:
            words = [*words, flag, argument(value, name, handover)]
    folders = [value.folder for value in options.values() if isinstance(value, Stream)]
    environment = {**os.environ, "MILK_SHM_DIR": folders[0]} if folders else None
    process = subprocess.Popen(
        [find(), *words, "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        env=environment,
        start_new_session=True,
    )
    try:
        output, said = process.communicate()
    except BaseException:
        # Killed outright, it could not put the mirror back.
        process.send_signal(signal.SIGINT)
        process.communicate()
        raise
    if process.returncode != 0:
        raise failure(process.returncode, said)
    for line in said.splitlines():
        if not line.startswith("["):  # A bar of progress.
            warnings.warn(line, EngineWarning, stacklevel=3)
    answer: Answer = json.loads(output)
    return answer
