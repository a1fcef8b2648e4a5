"""A controller of your own, on the simulated telescope.

kiloloop's loop stays open, and only turns each frame into modes. The commands go to a channel of the mirror, so they
cannot pass its stroke or its largest step, and one that is not finite never reaches it.
"""

from pathlib import Path

import numpy as np

import kiloloop


def control(engine: kiloloop.Engine, modes: kiloloop.Array, frames: int) -> None:
    residuals, channel = engine.stream("ao_residual"), engine.stream("dm_python")
    integral = np.zeros(len(modes))
    for _ in range(frames):
        residual = residuals.wait(timeout=5)
        integral = 0.99 * integral + residual
        channel.write(np.tensordot(-0.35 * integral - 0.1 * residual, modes, 1))


def main() -> None:
    with kiloloop.start(Path(__file__).with_name("bench.toml"), name="example") as engine:
        modes = engine["ao"].calibrate(amplitude=0.2).modes
        engine.weather(turbulence=0.7)
        control(engine, modes, frames=1500)
        print(f"Strehl ratio {engine.status()['simulator']['strehl']:.2f}")


if __name__ == "__main__":
    main()
