from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

import kiloloop


def test_arrays_stay_in_force_through_a_restart_and_a_save(engine):
    matrix = np.arange(12.0).reshape(2, 2, 3)
    camera = kiloloop.Stream.create("cam", (2, 3), "u2")
    loop = engine.add(kind="extract", input=camera, output="out", matrix=matrix)
    loop.set(dark=[[1] * 3] * 2, mask=np.array([[0, 1, 2], [3, 4, -1]]), alpha=np.float32(2))
    loop.stop()
    loop.start()
    out = engine.stream("out")
    camera.write(np.full((2, 3), 2))
    assert out.wait(20).tolist() == [20, 80]
    np.testing.assert_array_equal(loop.image("matrix", 1), matrix[1])
    engine.save("saved.toml")
    np.testing.assert_array_equal(fits.getdata("saved-out-matrix.fits"), matrix)
    assert list(engine) == ["out"]


def test_refusals_have_the_engines_words_and_a_code(plant):
    plant.loop.close()
    for values, words, code in [
        ({"gian": 1}, "gain", "invalid"),
        ({"gain": 1.5}, "max_gain", "unsafe"),
        ({"gain": np.nan}, "finite", "invalid"),
    ]:
        with pytest.raises(kiloloop.Error, match=words) as refusal:
            plant.loop.set(**values)
        assert refusal.value.code == code
    with pytest.warns(kiloloop.EngineWarning, match="Forced"):
        plant.loop.set(gain=1.5, force=True)
    assert plant.loop.status()["settings"]["gain"] == 1.5
    with pytest.raises(kiloloop.Error, match="are: ao"):
        kiloloop.connect()["oa"]


def test_starting_says_why_it_cannot_and_ends_with_its_with():
    Path("bad.toml").write_text("[[loop]]\nkind = 'contrl'")
    with pytest.raises(kiloloop.Error, match="line 2"):
        kiloloop.start("bad.toml")
    with kiloloop.start():
        with kiloloop.connect():
            pass
        with pytest.raises(kiloloop.Error, match="already"):
            kiloloop.start()
    with pytest.raises(kiloloop.Error, match="No engine"):
        kiloloop.connect()


def test_telemetry_has_every_frame(plant):
    with ThreadPoolExecutor() as pool:
        taking = pool.submit(plant.loop.telemetry, "timing", 300)
        while not wait([taking], 0).done:
            plant.step(10)
    assert np.diff(taking.result()[:, 0]).tolist() == [1] * 299


def test_the_steps_of_a_calibration_find_the_plant():
    truth = np.random.default_rng(1).normal(size=(16, 40))
    np.save("plant.npy", truth)
    Path("bench.toml").write_text(
        "[simulator]\nresponse = 'plant.npy'\nturbulence = 0\ndelay_frames = 3\nrate_hz = 500"
    )
    with kiloloop.start("bench.toml") as engine:
        assert kiloloop.latency("mirror", "sensor", 0.5) == pytest.approx(3, abs=0.5)
        response = kiloloop.measure("mirror", "sensor", 0.5, stroke=(-1, 1))
        np.testing.assert_allclose(response.reshape(truth.shape), truth, atol=0.1)
        basis = kiloloop.modes(np.ones((4, 4)), "zernike", 5)
        inverse = kiloloop.invert(response, modes=basis)
        np.testing.assert_allclose(
            inverse.matrix.reshape(5, -1) @ (basis.reshape(5, -1) @ truth).T, np.eye(5), atol=0.05
        )
        with pytest.raises(kiloloop.Error, match="stroke"):
            kiloloop.measure("mirror", "sensor", 5, stroke=1)

        loop = engine.add(kind="control", input="sensor", output="mirror", stroke=2)
        with pytest.raises(kiloloop.Error, match="regularize"):
            loop.calibrate(0.5, regularise=0.1)
        assert len(loop.calibrate(0.5).modes) == loop.status()["modes"] == 16
