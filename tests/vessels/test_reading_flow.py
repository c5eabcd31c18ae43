import zipfile

import numpy as np
import pytest
import tifffile
from PIL import Image

import skinoct

RNG = np.random.default_rng(0)
GREY, FLOW = RNG.integers(0, 120, (2, 6, 30, 40), np.uint8)
SPACING = {"PixelSpacing": [0.0044, 0.0044], "SpacingBetweenSlices": 0.05}


def painted(grey, flow):
    return np.stack([np.minimum(grey + flow.astype(int), 255).astype(np.uint8), grey, grey], axis=-1)


def colour_dicom(folder, write):
    return write(folder / "a.dcm", painted(GREY, FLOW), "RGB"), {}


def colour_tiff(folder, write):
    tifffile.imwrite(folder / "a.tif", painted(GREY, FLOW))
    return folder / "a.tif", {}


def colour_frames(folder, write):
    for number, frame in enumerate(painted(GREY, FLOW)):
        tifffile.imwrite(folder / f"{number}.tif", frame)
    return folder, {}


def pair(folder, write):
    write(folder / "Arm_d.DCM", FLOW)
    return write(folder / "arm_S.dcm", GREY), {}


def second_pair(folder, write):
    write(folder / "arm_D.dcm", ~FLOW)
    write(folder / "arm_D (1).dcm", FLOW)
    return write(folder / "arm_S (1).dcm", GREY), {}


def named_and_turned(folder, write):
    np.save(folder / "a.npy", GREY.transpose(1, 0, 2))
    np.save(folder / "b.npy", FLOW.transpose(1, 0, 2))
    return folder / "a.npy", {"flow": folder / "b.npy", "axes": "depth,frame,lateral"}


def thorlabs(folder, write):
    layout, parts = 'BytesPerPixel="4" SizeZ="30" SizeX="40" SizeY="6"', {"Intensity": GREY, "Variance": FLOW}
    files = "".join(f"<DataFile {layout}>data\\{name}.data</DataFile>" for name in parts)
    with zipfile.ZipFile(folder / "a.oct", "w") as archive:
        archive.writestr("Header.xml", f"<Ocity><DataFiles>{files}</DataFiles></Ocity>")
        for name, pixels in parts.items():
            archive.writestr(f"data/{name}.data", pixels.transpose(0, 2, 1).astype("<f4").tobytes())
    return folder / "a.oct", {}


@pytest.mark.parametrize(
    "export", [colour_dicom, colour_tiff, colour_frames, pair, second_pair, named_and_turned, thorlabs]
)
def test_each_export_gives_its_structure_and_its_flow(tmp_path, write_dicom, export):
    path, options = export(tmp_path, write_dicom)
    scan = skinoct.read(path, **options)
    np.testing.assert_array_equal(scan.pixels, GREY)
    np.testing.assert_array_equal(scan.flow, FLOW)
    np.testing.assert_array_equal(scan[1:3, 5:].flow, FLOW[1:3, 5:])


def test_colour_that_is_not_a_scanners_flow_gives_none(tmp_path):
    tifffile.imwrite(tmp_path / "grey.tif", painted(GREY, 0 * FLOW))
    tifffile.imwrite(tmp_path / "sepia.tif", np.stack([2 * GREY, GREY, GREY // 2], axis=-1))
    Image.fromarray(painted(GREY, FLOW)[0]).save(tmp_path / "drawn on.png")
    assert [skinoct.read(path).flow for path in tmp_path.iterdir()] == [None] * 3


@pytest.mark.parametrize(("flow", "cause"), [(FLOW[1:], "5 x 30 x 40"), (GREY, "copy"), (None, "cannot be read")])
def test_a_bad_flow_file_costs_the_structure_nothing_unless_it_was_named(tmp_path, write_dicom, flow, cause):
    structure, other = write_dicom(tmp_path / "arm_S.dcm", GREY), tmp_path / "arm_D.dcm"
    other.write_text("cut short") if flow is None else write_dicom(other, flow)
    with pytest.warns(UserWarning, match=cause):
        scan = skinoct.read(structure)
    np.testing.assert_array_equal(scan.pixels, GREY)
    row = skinoct.summarise(scan, skinoct.Layers(np.full((6, 40), 3), np.full((6, 40), 20))).iloc[0]
    assert (row.flow_status, "arm" in row.flow_reason) == ("not_measurable", False)
    with pytest.raises(skinoct.ReadError, match=r"arm_D\.dcm"):
        skinoct.read(structure, flow=other)


def test_colour_agrees_with_the_pair_until_it_clips(tmp_path, write_dicom, usual):
    def figures(path):
        return skinoct.measure_vessels(skinoct.read(path), usual.layers).iloc[0]

    flow = usual.flow.clip(0)
    write_dicom(tmp_path / "a_D.dcm", (1000 * flow).astype(np.uint16), **SPACING)
    paired = figures(write_dicom(tmp_path / "a_S.dcm", 257 * usual.structure.astype(np.uint16), **SPACING))
    colour, clipped = (
        figures(write_dicom(tmp_path / "a.dcm", painted(usual.structure, (gain * flow).round()), "RGB", **SPACING))
        for gain in (4, 9)
    )
    assert colour.vessel_density == pytest.approx(paired.vessel_density, rel=0.05)
    assert colour.superficial_flow / 4 == pytest.approx(paired.superficial_flow / 1000, rel=0.05)
    assert (colour.flow_flags, clipped.flow_flags) == ("", "clipped")


@pytest.fixture(scope="module")
def repeated(usual):
    """Four amplitudes at each place. Blood's speckle is new each time, and so is the noise."""
    rng = np.random.default_rng(1)
    under_um = 4.4 * (np.arange(190)[:, None] + 0.5 - usual.layers.surface[:, None])
    strength = (30 * (under_um > 0) * np.exp(-np.abs(under_um) / 500))[:, None]

    def speckle(count):
        return rng.standard_normal((16, count, 190, 440), np.float32).view(np.complex64)

    field = strength * np.where(usual.inside[:, None], speckle(4), speckle(1)) + speckle(4)
    return np.abs(field).reshape(64, 190, 220).astype(np.float32)


@pytest.mark.parametrize("intensity", ["amplitude", "db", None])
def test_repeated_b_scans_give_their_vessels(tmp_path, usual, repeated, intensity):
    db = 20 * np.log10(repeated)
    np.save(tmp_path / "a.npy", {"amplitude": repeated, "db": db, None: (40 + 4 * db).clip(0).astype("u1")}[intensity])
    scan = skinoct.read(tmp_path / "a.npy", (4.4, 4.4, 50), intensity=intensity, repeats=4)
    found = skinoct.measure_vessels(scan, usual.layers).iloc[0]
    assert found.vessel_density == pytest.approx(usual.density, rel=0.15)
    assert found.plexus_depth_um == pytest.approx(usual.plexus_um, abs=20)


@pytest.mark.parametrize(("repeats", "cause"), [(5, "not runs of 5"), (8, "share their speckle"), (2.5, "from 1 to")])
def test_a_wrong_number_of_repeats_is_refused(tmp_path, repeated, repeats, cause):
    np.save(tmp_path / "a.npy", repeated)
    with pytest.raises(skinoct.InputError, match=cause):
        skinoct.read(tmp_path / "a.npy", repeats=repeats)
