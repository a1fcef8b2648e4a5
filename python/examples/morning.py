"""The morning's look at a night: morning.py [FOLDER] draws morning.png and writes morning.fits, in the AOT standard.

With no folder, it first records a few seconds of the simulated telescope.
"""

import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import kiloloop


def record(folder: Path) -> Path:
    with kiloloop.start(Path(__file__).with_name("bench.toml"), name="example") as engine:
        ao = engine["ao"]
        ao.calibrate(amplitude=0.2)
        engine.weather(turbulence=0.7, vibration=[40, 0.05])
        ao.record(folder)
        time.sleep(1)
        ao.close()
        time.sleep(5)
        ao.record(None)
    return folder


def main() -> None:
    night = kiloloop.Recording(sys.argv[1] if len(sys.argv) > 1 else record(Path("night")))
    loop = night.control_loop()
    residual = night[f"{loop}_residual"]
    closed = residual.select(night.closed(residual))
    figure = Figure((11, 7), layout="constrained")
    (history, latency), (spectra, rejection) = figure.subplots(2, 2)

    sample = residual.select(slice(None, None, len(residual) // 2000 + 1))
    history.semilogy(sample.acquired - residual.acquired[0], np.sqrt(np.nanmean(sample[:] ** 2, axis=1)))
    for gap in residual.gaps:
        history.axvline(residual.acquired[gap.index] - residual.acquired[0], color="red")
    history.set(xlabel="seconds", ylabel="residual, rms", title="The night, with its gaps in red")

    microseconds = night[f"{loop}_timing"][:, 2]
    latency.hist(microseconds, np.geomspace(microseconds.min(), microseconds.max(), 60), log=True)
    latency.set(xscale="log", xlabel="latency, µs", ylabel="frames", title="Latency")

    for axes, title, (hertz, values) in (
        (spectra, "Residual, power per Hz", night.spectrum(closed, segment=256)),
        (rejection, "Rejection", night.rejection(segment=256)),
    ):
        for mode in sorted({0, values.shape[1] // 2}):
            axes.loglog(hertz[1:], values[1:, mode], label=f"mode {mode}")
        axes.set(xlabel="Hz", title=title)
        axes.legend()
    figure.savefig("morning.png")
    night.to_aot("morning.fits", frames=slice(-2000, None), overwrite=True)
    print(f"{len(residual)} frames, {len(closed)} of them closed, with {len(residual.gaps)} gaps.")


if __name__ == "__main__":
    main()
