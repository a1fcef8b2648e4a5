"""From a stream to a mirror's own library."""

import atexit
import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import Error, Timeout
from .stream import Stream


@contextlib.contextmanager
def _ending_put_off() -> Iterator[list[int]]:
    """Holds back what would end the program until the `with` is over. The list is not empty once something has come."""
    came: list[int] = []
    over = threading.Event()

    def at_exit() -> None:  # For a daemon thread, which nobody else waits for.
        came.append(0)
        over.wait(10)

    ending = (
        (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    )
    usual = {
        each: signal.getsignal(each)
        for each in ending
        if signal.getsignal(each) in (signal.SIG_DFL, signal.default_int_handler)
    }
    for each in usual:
        signal.signal(each, lambda number, _: came.append(number))
    atexit.register(at_exit)
    try:
        yield came
    finally:
        over.set()
        atexit.unregister(at_exit)
        for each, handler in usual.items():
            signal.signal(each, handler)
        if came and came[0] == signal.SIGINT:
            raise KeyboardInterrupt
        if came and came[0]:
            raise SystemExit(128 + came[0])


def _flat_for(source: Stream, flat: ArrayLike | None) -> Array:
    wanted = np.zeros(source.shape) if flat is None else np.asarray(flat, float)
    if wanted.size != np.prod(source.shape) or not np.isfinite(wanted).all():
        raise Error(f"The flat must be finite, and fit the stream's shape of {source.shape}.", "invalid")
    if source.dtype.kind != "f":
        wanted = wanted.round()
        if wanted.min() < np.iinfo(source.dtype).min or wanted.max() > np.iinfo(source.dtype).max:
            raise Error(f"The flat has values that the stream's {source.dtype} cannot hold.", "invalid")
    return wanted.astype(source.dtype).reshape(source.shape)


def drive(
    stream: Stream | str,
    send: Callable[[Array], object],
    *,
    flat: ArrayLike | None = None,
    stop: threading.Event | None = None,
    spin: bool = False,
) -> None:
    """Calls `send` with the stream's command, if it has one, and then with each new one; the newest, if it lags.

    It goes on until `stop` is set, a signal ends it, or something raises. `send` is last called with the `flat`, which
    is zeros by default. A command that is not finite, or has another shape, ends it unsent.
    """
    source = Stream(stream) if isinstance(stream, str) else stream
    rest = _flat_for(source, flat)

    def forward(command: Array) -> None:
        if command.shape != rest.shape or command.dtype != rest.dtype:
            raise Error(f'Stream "{source.name}" has been made anew, as {command.shape} of {command.dtype}.')
        if not np.isfinite(command).all():
            raise Error(f'Stream "{source.name}" has a command that is not finite.')
        send(command)

    with _ending_put_off() as ending:
        try:
            if source.count:
                forward(source.read())
            while not ending and not (stop and stop.is_set()):
                try:
                    command = source.wait(0.05, spin=spin)
                except Timeout:
                    continue
                forward(command)
        finally:
            send(rest)
