"""Steer kiloloop's adaptive-optics loops, and read their streams and recordings. See docs/python.md."""

from .arrays import Array
from .calibration import Calibration, Inverse, invert, latency, measure, modes
from .drive import drive
from .engine import Engine, connect, start
from .errors import EngineWarning, Error, Timeout
from .loop import Loop
from .recording import Recording
from .stream import Frame, Stream
from .track import Gap, Track

__all__ = [
    "Array",
    "Calibration",
    "Engine",
    "EngineWarning",
    "Error",
    "Frame",
    "Gap",
    "Inverse",
    "Loop",
    "Recording",
    "Stream",
    "Timeout",
    "Track",
    "connect",
    "drive",
    "invert",
    "latency",
    "measure",
    "modes",
    "start",
]
