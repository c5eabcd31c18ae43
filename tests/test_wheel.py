import os
import subprocess
import sys
import zipfile
from pathlib import Path

from PIL import Image

# As a machine without the training extra or a network would run it.
RUN = """
import sys
sys.modules["torch"] = sys.modules["onnx"] = None
def offline(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(offline)
import skinoct.cli
assert "unpacked" in skinoct.__file__
skinoct.cli.main()
"""


def test_the_wheel_measures_outside_the_checkout_offline_read_only_and_without_torch(tmp_path, sample, table):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 12e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "unpacked")
    # Not even root can make a cache where a file is in the way.
    for package in list(tmp_path.glob("unpacked/**/__init__.py")):
        package.with_name("__pycache__").touch()
    assert (tmp_path / "unpacked/skinoct/app/static/index.html").exists()
    Image.fromarray(sample.scan.pixels[0]).save(tmp_path / "arm.png")
    subprocess.run(
        [sys.executable, "-c", RUN, "measure", "arm.png", "--spacing-um", "4,5", "--out", "results"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "unpacked"), "XDG_CACHE_HOME": str(wheel)},
        check=True,
    )
    assert 80 < float(table(tmp_path / "results/measurements.csv")[0]["epidermis_um"]) < 180
