"""From a stream to a mirror's own library."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import Error, Timeout
from .stream import Stream


@contextlib.contextmanager
def _signals_raise() -> Iterator[None]:
    """By default, these two would end the process without running any `finally`."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [
        each for each in (signal.SIGTERM, signal.SIGHUP) if in_main_thread and signal.getsignal(each) == signal.SIG_DFL
    ]
    for each in taken:
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


def drive(
    stream: Stream | str,
    send: Callable[[Array], object],
    *,
    flat: ArrayLike | None = None,
    stop: threading.Event | None = None,
    spin: bool = False,
) -> None:
    """Calls `send` with the stream's command, if it has one, and then with each new one; the newest, if it lags.

    It goes on until `stop` is set, a signal ends it, or something raises. However it ends, `send` is last called with
    the `flat`, which is zeros by default. A command that is not finite, or has another shape, ends it unsent.
    """
    source = Stream(stream) if isinstance(stream, str) else stream
    shape = source.shape
    rest = np.zeros(shape, source.dtype) if flat is None else np.array(flat)
    if rest.size != np.prod(shape) or not np.isfinite(rest).all():
        raise Error(f"The flat must be finite, and fit the stream's shape of {shape}.", "invalid")

    def forward(command: Array) -> None:
        if command.shape != shape or not np.isfinite(command).all():
            raise Error(f'Stream "{source.name}" has a command that is not finite, or not of shape {shape}.', "unsafe")
        send(command)

    with _signals_raise():
        try:
            if source.count:
                forward(source.read())
            while not (stop and stop.is_set()):
                try:
                    command = source.wait(0.05, spin=spin)
                except Timeout:
                    continue
                forward(command)
        finally:
            send(rest.reshape(shape))
