import shutil
from pathlib import Path

import aotpy
import numpy as np
import pytest

import kiloloop


def test_frames_are_read_across_files_gaps_and_a_change_of_size(plant):
    plant.loop.record("night")
    plant.step(5)
    plant.loop.record(None)
    plant.step(3)
    plant.loop.record("night")
    plant.step(4)
    first = plant.camera.read()
    plant.loop.set(matrix=np.eye(3)[:2], modes=np.eye(3)[:2])
    plant.step(2)
    plant.loop.record(None)

    night = kiloloop.Recording("night")
    residual = night["ao_residual"]
    assert residual.shape == np.asarray(residual).shape == (11, 3)
    np.testing.assert_array_equal(residual[8], first)
    np.testing.assert_array_equal(residual[::-3, 1:], residual[:][::-3, 1:])
    assert np.isnan(residual[..., 2]).tolist() == [False] * 9 + [True] * 2
    assert [(gap.index, gap.lost) for gap in residual.gaps] == [(5, 3), (9, 0)]
    assert night.in_force(residual).tolist() == [0] * 9 + [1] * 2
    assert night.calibrations()[1].image("matrix").shape == (2, 3)
    with pytest.raises(KeyError, match="ao_timing"):
        night["ao"]


def test_rings_are_matched_and_the_rejection_is_the_integrators(plant):
    plant.loop.record("night")
    plant.step(1500)
    plant.loop.close()
    plant.step(3000)
    plant.loop.record(None)

    night = kiloloop.Recording("night")
    out, residual = night.match("ao_out", "ao_residual")
    assert len(out) == len(residual) == night.closed(night["ao_residual"]).sum() == 3000
    np.testing.assert_allclose(np.diff(out[:], axis=0), -0.4 * residual[1:], atol=1e-4)
    hertz, power = night.spectrum(night["ao_residual"].select(slice(1500)), segment=64)
    assert hertz[-1] == pytest.approx(500, rel=1e-3)
    assert power[2:-1].mean() == pytest.approx(1 / 500, rel=0.1)
    hertz, rejection = night.rejection(segment=128)
    late = np.exp(-2j * np.pi * hertz[4:] / 1000)
    np.testing.assert_allclose(rejection[4:].mean(1), abs((1 - late) / (1 - late + 0.4 * late**2)) ** 2, rtol=0.1)


def test_aot_has_a_loop_for_each_state_and_replaces_no_file(plant):
    plant.loop.record("night")
    plant.step(4)
    plant.loop.close()
    plant.step(5)
    plant.loop.set(gain=0.2)
    plant.step(6)
    plant.loop.record(None)
    night = kiloloop.Recording("night")
    night.to_aot("night.fits", metres=1e-6)
    loops = aotpy.AOSystem.read_from_file("night.fits").loops
    assert [(loop.closed, len(loop.time.timestamps), loop.time_filter_num.data[0, 0]) for loop in loops] == [
        (False, 4, 0.4),
        (True, 5, 0.4),
        (True, 6, 0.2),
    ]
    np.testing.assert_allclose(loops[2].commands.data[-1], 1e-6 * plant.mirror.read(), rtol=1e-6)
    with pytest.raises(kiloloop.Error, match="exists"):
        night.to_aot("night.fits")


@pytest.mark.parametrize("layout", ["stacked", "side-by-side"])
def test_aot_has_a_shack_hartmanns_slopes_in_its_own_order(engine, layout):
    random = np.random.default_rng(1)
    kiloloop.Stream.create("dm", 5)
    camera = kiloloop.Stream.create("cam", (8, 12), "u2")
    loop = engine.add(
        kind="control",
        input="cam",
        output="dm",
        grid=[3, 2],
        pitch=4,
        slope_layout=layout,
        stroke=9,
        matrix=random.normal(size=(5, 12)),
    )
    loop.record("night")
    timing = engine.stream("dm_timing")
    for _ in range(3):
        frame = random.integers(0, 9, (8, 12))
        frame[1::4, 3::4] = 3000  # To the right of the centre, and below it.
        camera.write(frame)
        timing.wait(20)
    loop.record(None)
    kiloloop.Recording("night").to_aot("night.fits")
    read = aotpy.AOSystem.read_from_file("night.fits").loops[0]
    slopes = read.input_sensor.measurements.data
    np.testing.assert_allclose(slopes, np.broadcast_to([[1.5], [-0.5]], (3, 2, 6)), atol=0.1)
    np.testing.assert_allclose(
        np.einsum("mds,tds->tm", read.measurements_to_modes.data, slopes), read.residual_commands.data, atol=1e-4
    )


@pytest.mark.filterwarnings("ignore:File may have been truncated")
def test_a_recording_of_the_first_release_is_read_and_a_damaged_file_is_named(released):
    night = kiloloop.Recording(shutil.copytree(released / "night", "night", copy_function=shutil.copyfile))
    out, applied = night.match("ao_out", "ao_applied")
    np.testing.assert_allclose(out[-1], np.tensordot(applied[-1], night.calibrations()[0].image("modes"), 1), atol=1e-3)
    assert night.rejection(delay=2, segment=64)[1][1].mean() < 0.5
    night.to_aot("night.fits")
    assert aotpy.AOSystem.read_from_file("night.fits").loops[0].commands.data.shape == (len(out), 121)

    damaged = next(Path("night").glob("ao_out*"))
    damaged.write_bytes(damaged.read_bytes()[:2880])
    with pytest.raises(kiloloop.Error, match=damaged.name):
        kiloloop.Recording("night")["ao_out"]
