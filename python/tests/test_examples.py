import re
import shutil
import subprocess
import sys
from pathlib import Path

import aotpy


def run(example):
    shutil.copytree(Path(__file__).parents[1] / "examples", ".", dirs_exist_ok=True)
    return subprocess.run([sys.executable, example], stdout=subprocess.PIPE, text=True, check=True, timeout=400).stdout


def strehl_ratios(output):
    return [float(each) for each in re.findall(r"Strehl ratio (\S+)", output)]


def test_the_manuals_first_script_closes_the_loop(capsys):
    root = Path(__file__).parents[2]
    shutil.copy(root / "resources/examples/tutorial.toml", ".")
    exec(re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.S)[0], {})
    assert capsys.readouterr().out.startswith("True")


def test_the_loop_closes_on_hcipys_pyramid():
    before, after = strehl_ratios(run("hcipy_pyramid.py"))
    assert before < 0.1
    assert after > 0.85


def test_a_controller_of_ones_own_sharpens_the_star():
    assert strehl_ratios(run("own_controller.py"))[0] > 0.7


def test_the_mornings_analysis_leaves_a_plot_and_an_aot_file():
    run("morning.py")
    assert Path("morning.png").read_bytes().startswith(b"\x89PNG")
    assert aotpy.AOSystem.read_from_file("morning.fits").loops[0].closed
