"""`skinoct simulate` and `skinoct demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from skinoct.cli import options
from skinoct.cli.measure import tell
from skinoct.cli.output import progress_bar
from skinoct.errors import InputError

DEMO_SEED, DEMO_FRAMES = 3, 30


def simulate(
    out: options.Out,
    count: Annotated[int, typer.Option(min=1, max=100_000, help="Scans to make, each from the next seed.")] = 1,
    seed: options.Seed = 0,
    frames: Annotated[int, typer.Option(help="More than 1 makes volumes.")] = 1,
    rows: int = 460,
    columns: int = 1355,
    spacing_um: options.Spacing = "4.4,4.4,50",
    kind: Annotated[
        Literal["thin", "thick", "phantom", "retina", "empty"], typer.Option(help="Thick is palm, sole or finger.")
    ] = "thin",
    epidermis_um: Annotated[float, typer.Option(help="Typical thickness of the living epidermis.")] = 100,
    stratum_corneum_um: Annotated[float, typer.Option(help="For thick skin.")] = 350,
    epidermis_per_mm: Annotated[float, typer.Option(help="Attenuation of the epidermis.")] = 3.0,
    dermis_per_mm: Annotated[float, typer.Option(help="Attenuation of the dermis.")] = 3.5,
    tumour: Annotated[Literal["none", "bcc", "scc"], typer.Option(help="A cartoon of one, with ROIs.")] = "none",
    study: Annotated[
        Literal["none", "trial", "sites", "lesions"],
        typer.Option(help="A study of --count subjects, for the tutorials."),
    ] = "none",
    lesion: Annotated[float, typer.Option(min=0, max=1, help="How thickened and scaly the skin is.")] = 0,
    disease: Annotated[
        Literal["none", "plaque", "ridges", "blister", "crust", "erosion", "healing", "nodule", "fibrosis", "atrophy"],
        typer.Option(help="A lesion in the middle of thin skin."),
    ] = "none",
    disease_width_um: Annotated[float | None, typer.Option(help="Its diameter; inf fills the scan.")] = None,
    disease_size_um: Annotated[float | None, typer.Option(help="Its height, or the thickness that it adds.")] = None,
    inside: Annotated[
        Literal["smooth", "mottled", "laminated"] | None, typer.Option(help="The look of a thickened epidermis.")
    ] = None,
    junction: Annotated[
        Literal["step", "band", "texture"] | None, typer.Option(help="What marks the DEJ under it.")
    ] = None,
    vessel_density: Annotated[
        float | None, typer.Option(min=0, max=0.8, help="Grow vessels under this share of the skin, and write flow.")
    ] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Even layers only: no texture, hairs or shadows.")] = False,
    window: Annotated[Literal["none", "glass", "gel"], typer.Option(help="What lies on the skin.")] = "none",
    motion_um: Annotated[float, typer.Option(min=0, max=1000, help="Movement between frames.")] = 0,
    intensity: Annotated[Literal["db", "linear", "display"], typer.Option(help="The scale of the values.")] = "display",
) -> None:
    """Make synthetic scans whose truth is known."""
    from skinoct.io.options import from_text
    from skinoct.simulation import Disease, Scanner, Skin, Vessels
    from skinoct.workflows.simulated_study import simulate_study

    steps: tuple[float, ...] = from_text({"spacing_um": spacing_um}).get("spacing_um", ())
    depth_um, lateral_um, frame_um = steps + Scanner().spacing_um[len(steps) :]
    about_disease = disease_width_um, disease_size_um, inside, junction
    if disease == "none" and any(option is not None for option in about_disease):
        raise InputError("say which disease to simulate, as in --disease plaque")
    skin = Skin(
        kind,
        epidermis_um,
        stratum_corneum_um,
        epidermis_per_mm,
        dermis_per_mm,
        lesion=lesion,
        plain=plain,
        tumour=tumour,
        vessels=None if vessel_density is None else Vessels(vessel_density),
        diseases=() if disease == "none" else (Disease(disease, *about_disease),),
    )
    scanner = Scanner((frames, rows, columns), (depth_um, lateral_um, frame_um), surface_um=0.25 * rows * depth_um)
    scanner = replace(scanner, intensity=intensity, window=window, motion_um=motion_um)
    manifest = simulate_study(out, study, count, seed, skin, scanner, progress_bar)
    typer.echo(f"Wrote scans to {out / 'images'}, with masks, exact boundaries and {manifest}")


def demo(out: options.Out = Path("skinoct-demo")) -> None:
    """Simulate a volume, measure it, and say where the report is."""
    from skinoct.simulation import Scanner
    from skinoct.study.runner import measure_study
    from skinoct.workflows.simulated_study import simulate_study

    scanner = Scanner((DEMO_FRAMES, 360, 1000), (4.4, 4.4, 50))
    manifest = simulate_study(out / "simulated", seed=DEMO_SEED, scanner=scanner, progress=progress_bar)
    tell(measure_study(manifest, out / "results", progress=progress_bar))
    typer.echo(f"To look through it and correct it: skinoct review {out / 'results'}")
