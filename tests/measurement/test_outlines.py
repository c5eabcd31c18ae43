import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

import skinoct
from skinoct import Caliper, InputError, Layers, Outline, Scan
from skinoct.measurement.table import measured
from skinoct.outlines import parts_of

SPACING_UM = (4.2, 7.0, 50.0)
# For each depth basis, the µm that one row spans in air and in tissue.
ROW_UM = {"as_stated": (4.2, 4.2), "optical": (4.2, 3.0), "tissue": (5.88, 4.2)}


def blank(frames, depth="as_stated", spacing_um=SPACING_UM):
    return Scan(np.zeros((frames, 200, 400), np.uint8), spacing_um, depth=depth)


def circle(column, frame, radius_um):
    turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    return np.c_[column + radius_um / 7 * np.cos(turn), frame + radius_um / 50 * np.sin(turn)]


@pytest.mark.parametrize("depth", ROW_UM)
def test_a_round_plaque_has_its_area_and_its_thickness(depth):
    frames, columns = np.mgrid[:40, :400] + 0.5
    plaque = np.hypot((columns - 210.3) * 7, (frames - 18.4) * 50) < 420
    layers = Layers(np.full((40, 400), 20), np.where(plaque, 120, 45))
    row = skinoct.summarise(blank(40, depth), layers, within=Outline("plaque", circle(210.3, 18.4, 400))).iloc[0]
    assert row["outline_area_mm2"] == pytest.approx(np.pi * 0.4**2, rel=0.005)
    assert row["outline_width_mm"] == pytest.approx(0.8, rel=0.01)
    assert row["epidermis_um"] == pytest.approx(100 * ROW_UM[depth][1])
    assert (row["outline"], row["coverage"], row["frames"]) == ("plaque", 1, 16)


@given(st.integers(0, 10_000))
def test_a_polygons_a_scans_are_those_that_matplotlib_finds_inside(seed):
    corners = np.random.default_rng(seed).uniform((-5, -3), (45, 15), (3 + seed % 6, 2))
    centres = np.mgrid[:12, :40][::-1].reshape(2, -1).T + 0.5
    assert Outline("a", corners).mask(12, 40).ravel().tolist() == Path(corners).contains_points(centres).tolist()


@given(st.integers(0, 10_000))
def test_outlines_that_share_edges_share_no_a_scan(seed):
    middle = tuple(np.random.default_rng(seed).integers(1, 22, 2) / 2)
    corners = [(0, 0), (40, 0), (40, 12), (0, 12)]
    fans = [Outline("a", [corners[at - 1], corners[at], middle]).mask(12, 40) for at in range(4)]
    assert (np.sum(fans, axis=0) == 1).all()


def test_outlines_that_divide_a_scan_add_up_to_its_figures(volume):
    depths = volume.layers.depths
    depths[2, 2:5, 100:220] = np.nan
    scan, layers = volume.scan, volume.layers.changed(depths)
    halves = [Outline("a", [(0, 0), (600, 0), (0, 8)]), Outline("b", [(600, 0), (600, 8), (0, 8)])]
    whole = skinoct.summarise(scan, layers).iloc[0]
    rows = [skinoct.summarise(scan, layers, within=half).iloc[0] for half in halves]
    counts = [row["coverage"] * row["outline_a_scans"] for row in rows]
    assert sum(row["outline_area_mm2"] for row in rows) == pytest.approx(3 * 0.36)
    assert sum(counts) == pytest.approx(whole["coverage"] * 8 * 600)
    assert np.average([row["epidermis_um"] for row in rows], weights=counts) == pytest.approx(whole["epidermis_um"])
    assert [part.name for part in parts_of(halves[:1], scan.pixels.shape)] == ["a", "Everything else"]
    assert (parts_of(halves[:1], scan.pixels.shape)[1].inside == halves[1].mask(8, 600)).all()

    everything = skinoct.summarise(scan, layers, within=Outline("all", columns=(0, 600)))
    assert everything[whole.index].iloc[0].equals(whole)


def test_an_outline_has_its_own_status_and_flags(volume):
    depths = volume.layers.depths
    depths[2, :, :250] = np.nan
    scan, layers = volume.scan, volume.layers.changed(depths)
    lost, kept = (
        skinoct.summarise(scan, layers, within=Outline("a", columns=span)).iloc[0] for span in ((0, 250), (300, 600))
    )
    assert (lost["status"], lost["coverage"], lost["surface_coverage"]) == ("not_measurable", 0, 1)
    assert (kept["status"], kept["coverage"], kept["dej_lost_mm"]) == ("ok", 1, 0)


def test_a_wounds_area_bridges_an_excluded_frame_but_not_the_gap_between_two_shapes():
    layers, bare = Layers(np.full((5, 400), 20), np.full((5, 400), np.nan)), np.ones((5, 400), bool)
    ends = [Outline("a", [(0, frame), (400, frame), (400, frame + 1), (0, frame + 1)]) for frame in (0, 4)]
    whole = measured(blank(5), layers, {2: "motion"}, bare=bare).whole.iloc[0]
    part = measured(blank(5), layers, part=parts_of(ends, (5, 200, 400))[0], bare=bare).whole.iloc[0]
    assert [row["no_epidermis_area_mm2"] for row in (whole, part)] == pytest.approx([2.8 * 0.25, 2.8 * 0.1])
    assert "having no epidermis" in whole["reason"]


def test_vessels_in_two_halves_add_up_under_one_threshold():
    skin = skinoct.Skin(vessels=skinoct.Vessels(density=0.3))
    sample = skinoct.simulate(1, skin, skinoct.Scanner((6, 300, 300), surface_um=200))
    whole, *halves = (
        skinoct.measure_vessels(sample.scan, sample.layers, within=within).iloc[0]
        for within in (None, Outline("a", columns=(0, 150)), Outline("b", columns=(150, 300)))
    )
    densities, coverages = ([half[name] for half in halves] for name in ("vessel_density", "flow_coverage"))
    assert densities[0] != densities[1]
    assert np.average(densities, weights=coverages) == pytest.approx(whole["vessel_density"])
    assert np.mean(coverages) == pytest.approx(whole["flow_coverage"])
    assert halves[0]["flow_threshold"] == whole["flow_threshold"]


@pytest.mark.parametrize("depth", ROW_UM)
def test_a_caliper_is_divided_by_the_index_in_tissue_only(depth):
    (air, tissue), declined = ROW_UM[depth], Layers(np.full(400, 50), np.full(400, np.nan))
    calipers = [
        Caliper("in air", (10, 5), (10, 45)),
        Caliper("through the surface", (10, 130), (10, 30)),
        Caliper("slanted", (100, 60), (160, 160)),
        Caliper("level", (0, 90), (400, 90)),
        Caliper("depth", (399.5, 150)),
    ]
    table = skinoct.measure_calipers(blank(1, depth), declined, calipers)
    lengths = [40 * air, 20 * air + 80 * tissue, np.hypot(420, 100 * tissue), 2800, 100 * tissue]
    assert table["length_um"].tolist() == pytest.approx(lengths)
    assert table.loc[2, ["name", "depth_um", "width_um"]].tolist() == ["slanted", pytest.approx(100 * tissue), 420]


def test_a_caliper_across_a_tilted_slab_gives_its_true_thickness():
    """The slab is 300 µm thick and slopes by 20 degrees. Its points are put in the picture by their optical paths."""
    slope = np.radians(20)
    surface_um = 40 + (np.arange(400) + 0.5) * 1.0 * np.tan(slope)
    across_um, down_um = 300.5 - 300 * np.sin(slope), surface_um[300] + 300 * np.cos(slope)
    above_um = 40 + across_um * np.tan(slope)
    end = across_um, (above_um + 1.4 * (down_um - above_um)) / 4.2
    layers, scan = Layers(surface_um / 4.2, np.full(400, np.nan)), blank(1, "optical", (4.2, 1.0))
    table = skinoct.measure_calipers(scan, layers, [Caliper("slab", (300.5, surface_um[300] / 4.2), end)])
    assert table["length_um"][0] == pytest.approx(300, rel=0.001)


def test_a_length_that_cannot_be_known_is_not_given():
    nothing, flat = Layers(*np.full((2, 400), np.nan)), Layers(np.full(400, 50), np.full(400, 80))
    two, one = Caliper("a", (5, 20), (5, 90)), Caliper("a", (5, 20))
    for scan, layers, caliper, reason in (
        (blank(1, "optical"), nothing, two, "no surface"),
        (blank(1), nothing, one, "no surface"),
        (blank(1), flat, one, "above the surface"),
        (blank(1, spacing_um=None), flat, two, "pixels only"),
    ):
        row = skinoct.measure_calipers(scan, layers, [caliper]).iloc[0]
        assert (np.isnan(row["length_um"]), reason in row["reason"]) == (True, True)
    assert skinoct.measure_calipers(blank(1), nothing, [two])["length_um"][0] == pytest.approx(70 * 4.2)
    assert "length_um" in skinoct.measure_calipers(blank(1), flat, [])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Outline("a"), "either a polygon"),
        (lambda: Outline([(0, 0), (1, 1), (2, 0)], columns=(0, 1)), "needs a name"),
        (lambda: Outline("a", (400, 800)), "3 to 2000 corners"),
        (lambda: Outline("a", [(0, 0), (1, np.nan), (2, 0)]), "a corner is"),
        (lambda: Outline("a", columns=(9, 3)), "its start and then its end"),
        (lambda: Outline("a", columns=(500, 600)), "holds no A-scan"),
        (lambda: (0, 100), "an Outline is needed"),
    ],
)
def test_a_bad_outline_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        skinoct.summarise(blank(1), Layers(np.full(400, 50), np.full(400, 80)), within=make())


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Caliper("a", 5), "start is 5"),
        (lambda: Caliper("a", (1, 2), frame=-1), "counted from 0"),
        (lambda: Caliper("a", (1, 2), frame=1), "outside the scan"),
        (lambda: Caliper("a", (1, 2), (1, 201)), "outside the scan"),
        (lambda: (1, 2), "a Caliper is needed"),
    ],
)
def test_a_bad_caliper_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        skinoct.measure_calipers(blank(1), Layers(np.full(400, 50), np.full(400, 80)), [make()])
