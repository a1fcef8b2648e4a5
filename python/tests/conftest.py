import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

import kiloloop


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """Private streams, sockets and files."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as shared:
        monkeypatch.setenv("MILK_SHM_DIR", shared)
        monkeypatch.setenv("XDG_RUNTIME_DIR", shared)
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
        monkeypatch.chdir(tmp_path)
        yield


@pytest.fixture
def engine():
    with kiloloop.start() as started:
        yield started


@pytest.fixture
def released():
    folder = Path(os.environ.get("KILOLOOP_SAMPLES", Path(__file__).parents[3] / "shared")) / "released/0.1.0"
    if not folder.exists():
        pytest.skip("The sample data is absent; set KILOLOOP_SAMPLES.")
    return folder


class Plant:
    """Three actuators that are seen two frames late, through noise and a bias, one frame at a time."""

    def __init__(self, engine):
        self.random = np.random.default_rng(1)
        self.camera, self.mirror = kiloloop.Stream.create("cam", 3), kiloloop.Stream.create("dm", 3)
        self.loop = engine.add(
            name="ao",
            kind="control",
            input="cam",
            output="dm",
            matrix=np.eye(3),
            stroke=50,
            delay=2,
            gain=0.4,
            leak=0,
            stale_seconds=100,
        )
        self.timing = engine.stream("ao_timing")
        self.shown = np.zeros(3)
        self.time = 1.8e9

    def step(self, frames):
        for _ in range(frames):
            self.time += 1e-3
            late, self.shown = self.shown, self.mirror.read()
            self.camera.write(0.5 + self.random.normal(size=3) + late, acquired=self.time)
            self.timing.wait(20)


@pytest.fixture
def plant(engine):
    return Plant(engine)
