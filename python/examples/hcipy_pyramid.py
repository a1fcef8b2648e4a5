"""Closes a loop on HCIPy's pyramid sensor, deformable mirror and atmosphere, and prints the Strehl ratio.

HCIPy plays the bench: it reads the stream "dm" and writes the stream "pyramid". kiloloop sees only those two.
"""

import collections
import threading
import time

import hcipy
import numpy as np

import kiloloop

DIAMETER = 1.0  # Metres.
WAVELENGTH = 1e-6
ACTUATORS = 13  # Across.
PIXELS = 48  # Across the camera, which has four pupils.
BIAS = 100  # Counts.


class Bench(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        grid = hcipy.make_pupil_grid(48, 1.2 * DIAMETER)
        self.aperture = hcipy.make_circular_aperture(DIAMETER)(grid)
        self.influence = hcipy.make_gaussian_influence_functions(grid, ACTUATORS, DIAMETER / (ACTUATORS - 2))
        camera = hcipy.make_pupil_grid(PIXELS, 2.4 * DIAMETER)
        self.pyramid = hcipy.PyramidWavefrontSensorOptics(
            grid, camera, separation=1.2 * DIAMETER, pupil_diameter=DIAMETER, wavelength_0=WAVELENGTH, q=3
        )
        strength = hcipy.Cn_squared_from_fried_parameter(0.17 * DIAMETER, WAVELENGTH)
        self.air = hcipy.InfiniteAtmosphericLayer(grid, strength, L0=10, velocity=2, seed=1)
        self.camera = kiloloop.Stream.create("pyramid", (PIXELS, PIXELS), np.uint16)
        self.mirror = kiloloop.Stream.create("dm", (ACTUATORS, ACTUATORS))  # Microns of wavefront.
        self.light, self.turbulent = 0.0, False
        self.strehls: collections.deque[float] = collections.deque()
        self.ended = threading.Event()

    def run(self) -> None:
        random = np.random.default_rng(1)
        while not self.ended.wait(0.001):
            phase = 2 * np.pi * 1e-6 / WAVELENGTH * self.influence.linear_combination(self.mirror.read().ravel())
            if self.turbulent:
                self.air.t += 1e-3
                phase += self.air.phase_for(WAVELENGTH)
            field = self.aperture * np.exp(1j * phase)
            self.strehls.append(abs(field.sum() / self.aperture.sum()) ** 2)
            wavefront = hcipy.Wavefront(field, WAVELENGTH)
            wavefront.total_power = 1e6
            photons = random.poisson(self.light * self.pyramid(wavefront).power.shaped)
            self.camera.write(random.normal(BIAS + photons, 2))

    def strehl(self, frames: int) -> float:
        """The mean over the coming frames."""
        self.strehls.clear()
        while len(self.strehls) < frames and self.is_alive():
            time.sleep(0.01)
        return float(np.mean(self.strehls.copy()))


def main() -> None:
    bench = Bench()
    bench.start()
    with kiloloop.start(name="hcipy") as engine:
        ao = engine.add(name="ao", kind="control", input="pyramid", output="dm", stroke=4, normalize=True, gain=0.5)
        ao.take("dark")
        ao.zero()
        bench.light = 1
        bench.strehl(5)
        calibration = ao.calibrate(amplitude=0.02)
        print(
            f"Calibrated {len(calibration.modes)} modes, with a delay of {calibration.report['delay_frames']} frames."
        )

        bench.turbulent = True
        bench.strehl(5)
        print(f"Open loop: Strehl ratio {bench.strehl(400):.2f}")
        ao.close()
        bench.strehl(200)
        print(f"Closed loop: Strehl ratio {bench.strehl(400):.2f}")
    bench.ended.set()
    bench.join()


if __name__ == "__main__":
    main()
