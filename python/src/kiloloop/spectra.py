"""Power spectra of recorded frames."""

from collections.abc import Callable, Iterable

import numpy as np

from .arrays import Array
from .errors import Error


def welch(
    read: Callable[[slice], Array], stretches: Iterable[slice], rate_hz: float, segment: int
) -> tuple[Array, Array]:
    """The frequencies, and the one-sided power per Hz along axis 0, from Hann windows that overlap by half.

    No window spans two stretches. One in which a value is not finite is left out for that value.
    """
    if segment < 4:
        raise Error("A segment has at least 4 frames.", "invalid")
    window = np.hanning(segment + 1)[:-1]
    total: Array = np.zeros(())
    count: Array = np.zeros(())
    for stretch in stretches:
        for first in range(stretch.start, stretch.stop - segment + 1, segment // 2):
            frames = read(slice(first, first + segment)).astype(float)
            power = abs(np.fft.rfft(((frames - frames.mean(0)).T * window).T, axis=0)) ** 2
            total, count = total + np.where(np.isfinite(power), power, 0), count + np.isfinite(power)
    if total.ndim == 0:
        raise Error(f"There is no stretch of {segment} frames without a gap. Give a shorter segment.", "invalid")
    total[1 : (segment + 1) // 2] *= 2
    return np.fft.rfftfreq(segment, 1 / rate_hz), total / np.where(count, count, np.nan) / (rate_hz * (window**2).sum())
