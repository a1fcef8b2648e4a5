"""A running engine, and starting one."""

import atexit
import collections
import contextlib
import functools
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Self

from . import program, protocol
from .arrays import Handover
from .errors import Error
from .loop import Loop
from .protocol import Answer
from .stream import Stream

FilePath = str | os.PathLike[str]


class Engine:
    """`engine["ao"]` is a loop. Leaving a `with` ends an engine that `start` began, and no other."""

    def __init__(self, name: str = "default") -> None:
        self.name = name
        self._ending: Callable[[], None] | None = None

    def __repr__(self) -> str:
        return f"kiloloop.connect({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._ending:
            self._ending()

    def __getitem__(self, name: str) -> Loop:
        loop = Loop(self, name)
        loop.status()
        return loop

    def __iter__(self) -> Iterator[str]:
        return iter([loop["name"] for loop in self.status()["loops"]])

    def ask(self, command: str, /, **fields: object) -> Answer:
        """Any command of the protocol."""
        return protocol.ask(self.name, command, fields)

    def status(self) -> Answer:
        return self.ask("status")

    def events(self, since: int = 0) -> list[Answer]:
        """Those whose `revision` is above `since`."""
        return list(self.ask("events", since=since)["events"])

    def stream(self, name: str) -> Stream:
        """From the engine's own folder of streams."""
        return Stream(name, folder=self.status()["stream_dir"])

    def add(self, **keys: object) -> Loop:
        """Adds and starts a loop. Several sensors are a list of dictionaries, as `sensor`."""
        self.ask("add", values=keys)
        name = keys.get("name", keys.get("output"))
        return self[name.name if isinstance(name, Stream) else str(name)]

    def load(self, file: FilePath) -> None:
        """Adds a configuration's loops, in place of any stopped ones of the same names."""
        self.ask("load", file=file)

    def save(self, file: FilePath, *, force: bool = False, freeze: bool = False) -> None:
        self.ask("save", file=file, force=force, freeze=freeze)

    def weather(self, **values: object) -> None:
        """Changes the simulator's light, turbulence, wind, noise or vibration."""
        self.ask("set", loop="simulator", values=values)

    def open(self) -> None:
        """Opens every loop."""
        self.ask("open")

    def quit(self) -> None:
        self.ask("quit")


def connect(name: str = "default") -> Engine:
    """An engine that is already running."""
    engine = Engine(name)
    spoken = engine.status().get("protocol", 0)
    if spoken != protocol.PROTOCOL:
        raise Error(f"The engine has protocol {spoken}, and this package {protocol.PROTOCOL}. Use one release of both.")
    return engine


def _end(process: subprocess.Popen[str], parent: int) -> None:
    if os.getpid() == parent:  # A forked child inherits the duty, but not the engine.
        process.terminate()
        process.wait()


def _keep_last(lines: IO[str], last: collections.deque[str]) -> None:
    with lines:
        last.extend(lines)


def start(file: FilePath | None = None, name: str = "default") -> Engine:
    """Runs a configuration, or else no loops yet, in an engine that lasts until its `with` or this program ends."""
    with Handover() as files:
        if file is None:
            (file := files.path("empty.toml")).touch()
        process = subprocess.Popen(
            [program.find(), "--no-gui", "--name", name, Path(file).absolute()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        engine = Engine(name)
        engine._ending = atexit.register(functools.partial(_end, process, os.getpid()))
        said: collections.deque[str] = collections.deque(maxlen=20)
        reader = threading.Thread(target=_keep_last, args=(process.stderr, said), daemon=True)
        reader.start()
        while process.poll() is None:
            with contextlib.suppress(Error):
                if engine.status()["pid"] == process.pid:
                    return engine
            time.sleep(0.01)
        reader.join()
        raise program.failure(process.returncode, "".join(said))
