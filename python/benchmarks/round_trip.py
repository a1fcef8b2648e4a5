"""Times `Stream.write` to `Stream.wait` through a small loop, in microseconds.

With an argument, it then runs that command on the same loop, as a baseline. The command gets the files of the input
stream, the output stream and one raw frame.
"""

import subprocess
import sys
import tempfile
import time

import numpy as np

import kiloloop

PERIOD = 500e-6


def main() -> None:
    random = np.random.default_rng(1)
    frame = random.standard_normal(496, np.float32)
    source = kiloloop.Stream.create("trip_in", frame.shape)
    with kiloloop.start(name="trip") as engine, tempfile.NamedTemporaryFile() as pool:
        engine.add(kind="expand", input=source, output="trip_out", matrix=random.standard_normal((496, 240)))
        result = engine.stream("trip_out")
        times = []
        for _ in range(4300):
            begun = time.perf_counter()
            source.write(frame)
            result.wait(1)
            times.append(1e6 * (time.perf_counter() - begun))
            while time.perf_counter() < begun + PERIOD:
                pass
        print("p50 {:.1f}, p99 {:.1f}".format(*np.percentile(times[300:], [50, 99])), flush=True)
        frame.tofile(pool.name)
        if sys.argv[1:]:
            streams = [f"{stream.folder}/{stream.name}.im.shm" for stream in (source, result)]
            subprocess.run([*sys.argv[1:], *streams, pool.name], check=True)


if __name__ == "__main__":
    main()
