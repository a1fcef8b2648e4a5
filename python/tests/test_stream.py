import itertools
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kiloloop
from kiloloop import Stream


def python(code):
    # Tests that run in the background inherit a SIGINT that is ignored.
    start = "import kiloloop, signal, numpy as np\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    return subprocess.Popen([sys.executable, "-uc", start + code], stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i8", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(5,), (2, 3), (2, 3, 4)])
def test_a_frame_comes_back_as_it_was_written(shape, dtype):
    frame = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    Stream.create("s", shape, dtype).write(np.asfortranarray(frame))
    np.testing.assert_array_equal(Stream("s").read(), frame, strict=True)


def test_values_are_converted_and_a_transposed_frame_is_refused():
    stream = Stream.create("s", (2, 3), "u2")
    stream.write([[-5, 1.6, 1e9], [0, 1, 2]])
    assert stream.read()[0].tolist() == [0, 2, 65535]
    stream.write(np.ones((2, 3), ">u2"))
    assert stream.read().sum() == 6
    with pytest.raises(kiloloop.Error, match=r"\(2, 3\), not \(3, 2\)"):
        stream.write(np.zeros((3, 2)))
    with pytest.raises(kiloloop.Error, match="not finite"):
        stream.write(np.full((2, 3), np.nan))


def test_creating_loses_no_stream_unless_asked_and_others_then_follow_the_new_one():
    first = Stream.create("s", 2)
    first.write([1, 2])
    assert Stream.create("s", 2).read().tolist() == [1, 2]
    with pytest.raises(kiloloop.Error, match="replace"):
        Stream.create("s", 3)
    Stream.create("s", 3, replace=True).write([4, 5, 6])
    assert first.wait(1).tolist() == [4, 5, 6]
    with pytest.raises(kiloloop.Error) as absent:
        Stream("nothing")
    assert absent.value.code == "not-ready"


def test_a_wait_lets_other_threads_run_and_times_out():
    writer, reader = Stream.create("s", 1), Stream("s")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(reader.wait, 20, spin=True)
        time.sleep(0.1)
        writer.write([7])
        assert waiting.result() == [7]
    with pytest.raises(TimeoutError):
        reader.wait(0.01)


def test_ctrl_c_ends_a_wait():
    Stream.create("s", 1)
    with python(
        "try:\n s = kiloloop.Stream('s'); print(); s.wait()\nexcept KeyboardInterrupt: print('ended')"
    ) as child:
        child.stdout.readline()
        time.sleep(0.1)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=20)[0] == "ended\n"


def test_no_frame_is_half_written():
    stream = Stream.create("s", 20_000)
    with python(
        "import time\ns = kiloloop.Stream('s')\n"
        "for i in range(10**9): s.write(np.full(20_000, i % 999, 'f4')); time.sleep(1e-5)"
    ) as child:
        try:
            assert all(np.ptp(stream.wait(20)) == 0 for _ in range(3000))
        finally:
            child.kill()


def test_a_ring_is_followed_without_gaps_or_says_how_many_it_lost():
    ring = Stream.create("s", 1, depth=100)
    frames = Stream("s").follow(1)
    for value in range(90):
        ring.write([value])
    assert [(frame.data[0], frame.lost) for frame in itertools.islice(frames, 90)] == [(i, 0) for i in range(90)]
    for value in range(90, 400):
        ring.write([value])
    frame = next(frames)
    assert frame.lost == frame.data[0] - 90 > 200


def test_a_closed_loops_mirror_cannot_be_written_or_replaced(plant):
    plant.mirror.write([1, 1, 1])
    plant.loop.close()
    for intrusion in (lambda: plant.mirror.write([9, 9, 9]), lambda: Stream.create("dm", 3, replace=True)):
        with pytest.raises(kiloloop.Error, match="already has a writer"):
            intrusion()
    assert plant.loop.status()["closed"]


def test_a_slow_mirror_gets_the_newest_command_and_then_the_flat():
    stream, stop, sent = Stream.create("dm", 1), threading.Event(), []
    stream.write([1])

    def send(command):
        sent.append(command[0])
        if command[0] == 1:
            for value in (2, 3, 4):
                stream.write([value])
        if command[0] == 4:
            stop.set()

    kiloloop.drive("dm", send, flat=[0.5], stop=stop)
    assert sent == [1, 4, 0.5]


def test_a_command_that_is_not_finite_is_not_sent():
    Stream.create("dm", 1).write([np.nan])
    sent = []
    with pytest.raises(kiloloop.Error, match="not finite"):
        kiloloop.drive("dm", sent.append)
    assert sent == [0]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_mirror_flat(ending):
    Stream.create("dm", 1).write([3])
    with python("import time\nkiloloop.drive('dm', lambda command: (time.sleep(0.3), print(command)))") as child:
        assert child.stdout.readline() == "[3.]\n"
        for _ in range(3):
            child.send_signal(ending)
            time.sleep(0.1)
        assert child.communicate(timeout=20)[0] == "[0.]\n"


def test_daemon_threads_let_the_program_end_and_leave_the_mirror_flat():
    Stream.create("dm", 1).write([3])
    calls = "(lambda: kiloloop.drive('dm', print), kiloloop.Stream('dm').wait)"
    slow_end = "class Slow:\n def __del__(self, sleep=time.sleep): sleep(0.2)\nslow = Slow()"
    start = "threading.Thread(target=call, daemon=True).start(); time.sleep(0.2)"
    with python(f"import threading, time\n{slow_end}\nfor call in {calls}:\n {start}") as child:
        assert child.communicate(timeout=20)[0] == "[3.]\n[0.]\n"
    assert child.returncode == 0
