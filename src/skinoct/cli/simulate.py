"""`skinoct simulate` and `skinoct demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from skinoct.cli import options
from skinoct.cli.measure import measure_and_tell
from skinoct.cli.output import counted, progress_bar

DEMO_SEED, DEMO_FRAMES = 3, 30


def simulate(
    out: options.Out,
    count: Annotated[int, typer.Option(min=1, max=100_000, help="Scans to make, each from the next seed.")] = 1,
    seed: options.Seed = 0,
    frames: Annotated[int, typer.Option(help="More than 1 makes volumes.")] = 1,
    rows: int = 460,
    columns: int = 1355,
    spacing_um: options.Spacing = "4.4,4.4,50",
    kind: Annotated[Literal["thin", "thick", "phantom"], typer.Option(help="Thick is palm, sole or finger.")] = "thin",
    epidermis_um: Annotated[float, typer.Option(help="Typical thickness of the living epidermis.")] = 100,
    stratum_corneum_um: Annotated[float, typer.Option(help="For thick skin.")] = 350,
    epidermis_per_mm: Annotated[float, typer.Option(help="Attenuation of the epidermis.")] = 3.0,
    dermis_per_mm: Annotated[float, typer.Option(help="Attenuation of the dermis.")] = 3.5,
    lesion: Annotated[float, typer.Option(min=0, max=1, help="How thickened and scaly the skin is.")] = 0,
    plain: Annotated[bool, typer.Option("--plain", help="Even layers only: no texture, hairs or shadows.")] = False,
    window: Annotated[Literal["none", "glass", "gel"], typer.Option(help="What lies on the skin.")] = "none",
    motion_um: Annotated[float, typer.Option(min=0, max=1000, help="Movement between frames.")] = 0,
    intensity: options.Intensity = "display",
) -> None:
    """Make synthetic scans with exact boundaries and known attenuation."""
    from skinoct.simulation import Scanner, Skin
    from skinoct.study.samples import write_samples

    depth_um, lateral_um, frame_um, *_ = *options.spacing(str(spacing_um)), Scanner().spacing_um[2]
    skin = Skin(kind, epidermis_um, stratum_corneum_um, epidermis_per_mm, dermis_per_mm, lesion=lesion, plain=plain)
    scanner = Scanner((frames, rows, columns), (depth_um, lateral_um, frame_um), surface_um=0.25 * rows * depth_um)
    scanner = replace(scanner, intensity=intensity or "display", window=window, motion_um=motion_um)
    with progress_bar("Simulating", count * frames) as advance:
        write_samples(out, range(seed, seed + count), skin, scanner, advance)
    typer.echo(f"Wrote {counted(count, 'scan')} to {out / 'images'}, with masks, exact boundaries and a manifest.")


def demo(out: options.Out = Path("skinoct-demo")) -> None:
    """Simulate a volume, measure it, and say where the report is."""
    from skinoct.scan import Calibration
    from skinoct.segmentation import load_model
    from skinoct.simulation import Scanner, Skin
    from skinoct.study.samples import write_samples

    scanner = Scanner((DEMO_FRAMES, 360, 1000), (4.4, 4.4, 50))
    with progress_bar("Simulating", DEMO_FRAMES) as advance:
        (path,) = write_samples(out / "simulated", range(DEMO_SEED, DEMO_SEED + 1), Skin(), scanner, advance)
    measure_and_tell({path.name: path}, out / "results", Calibration(), load_model())
