"""`skinoct atlas` and `skinoct classify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from skinoct.cli import options, texture
from skinoct.cli.output import counted, fail_with, progress_bar

if TYPE_CHECKING:
    from skinoct.io.options import ReadOptions
    from skinoct.study.inputs.finding import InputSearch
    from skinoct.workflows.features import Extraction

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Tables from `skinoct features`, or anything that it takes.")
]
Saved = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that was built or trained.")]
Method = Literal["linear-svm", "quadratic-svm", "logistic", "knn", "lda", "network"]
Texture = Annotated[
    Literal["tiles", "whole"] | None,
    typer.Option(
        "--texture", help="Of tiles of one size, which is the default, or of whole regions, which their size changes."
    ),
]


def build(
    inputs: Inputs,
    out: options.Out,
    plot: Annotated[str | None, typer.Option(metavar="LIST", help="The features to plot, if not the paper's.")] = None,
    kind: Texture = None,
    overwrite: options.Overwrite = False,
    how: Extraction = options.extraction,
    search: InputSearch = options.search,
) -> None:
    """Each feature's range by site and layer, with tests between them. The manifest needs subject and site."""
    from skinoct.workflows.learning import FeatureSources, build_atlas

    failures: list[str] = []
    sources = FeatureSources(inputs, search, how, failures.append)
    atlas = build_atlas(
        sources, out, plot=options.listed(plot), texture=kind, overwrite=overwrite, progress=progress_bar
    )
    subjects = atlas.means.groupby("site")["subjects"].max()
    typer.echo(
        f"An atlas of {counted(len(subjects), 'site')}, with up to {counted(subjects.max(), 'subject')} at each."
    )
    _say_kind(atlas.settings)
    _name_report(out)
    fail_with(failures)


def score(
    atlas: Saved,
    inputs: Inputs,
    out: options.Out,
    site: Annotated[str | None, typer.Option(help="The scans' body site, if no manifest gives it.")] = None,
    how: Extraction = options.extraction,
    search: InputSearch = options.search,
) -> None:
    """Compare scans with an atlas, each at its own site."""
    from skinoct.workflows.learning import FeatureSources, load_atlas, score_against_atlas

    failures: list[str] = []
    _say_kind((saved := load_atlas(atlas)).settings)
    scores = score_against_atlas(saved, FeatureSources(inputs, search, how, failures.append), out, site, progress_bar)
    for scan, q in list(scores.groupby("scan", sort=False)["q"])[:40]:
        typer.echo(f"{scan}: {(q < 0.05).sum()} of {q.count()} features are unusual for the site (q < 0.05)")
    _name_report(out)
    fail_with(failures)


def train(
    inputs: Inputs,
    out: options.Out = Path("classifier"),
    class_column: Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds the classes.")] = "class",
    classes: Annotated[str | None, typer.Option(metavar="LIST", help="Only these, such as bcc,healthy.")] = None,
    classifier: Annotated[Method, typer.Option(help="The one to save.")] = "linear-svm",
    subset: Annotated[
        str,
        typer.Option(
            "--features",
            metavar="supervised|pca|paper|all|LIST",
            help="The six that best tell the classes apart, six by PCA, the paper's six, all, or names.",
        ),
    ] = "supervised",
    kind: Texture = None,
    compare: Annotated[bool, typer.Option(help="Also validate the other classifiers and subsets.")] = True,
    by_image: Annotated[bool, typer.Option("--by-image", help="Add the paper's optimistic split by image.")] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    how: Extraction = texture.regions,
    search: InputSearch = options.search,
) -> None:
    """Cross-validate classifiers by subject, compare them, and save one."""
    from skinoct.report.pages.classifier import chosen_rows, with_intervals
    from skinoct.workflows.learning import FeatureSources, train_classifier

    failures: list[str] = []
    found = train_classifier(
        FeatureSources(inputs, search, how, failures.append),
        out,
        class_column=class_column,
        classes=options.listed(classes),
        method=classifier,
        subset=subset,
        texture=kind,
        compare=compare,
        by_image=by_image,
        seed=seed,
        overwrite=overwrite,
        progress=progress_bar,
    )
    typer.echo("\n".join([*found.data.notes, with_intervals(chosen_rows(found)).to_string(index=False)]))
    _say_kind(found.classifier.settings)
    _name_report(out)
    fail_with(failures)


def apply(
    classifier: Saved,
    inputs: Inputs,
    out: options.Out,
    how: Extraction = texture.regions,
    search: InputSearch = options.search,
) -> None:
    """Give each region's class and probabilities."""
    from skinoct.workflows.learning import FeatureSources, apply_classifier, load_classifier

    failures: list[str] = []
    _say_kind((saved := load_classifier(classifier)).settings)
    table = apply_classifier(saved, FeatureSources(inputs, search, how, failures.append), out, progress_bar)
    counts = table["predicted"].replace("", "without a class, for a missing feature").value_counts()
    typer.echo("Regions: " + ", ".join(f"{count} {name}" for name, count in counts.items()) + ".")
    typer.echo(f"Table: {(out / 'predictions.csv').absolute()}")
    fail_with(failures)


def map_(
    classifier: Saved,
    scan: Annotated[Path, typer.Argument(help="A scan made like those that it learned from.")],
    out: options.Out,
    frame: Annotated[int | None, typer.Option(min=0, help="Of a volume. The default is the middle one.")] = None,
    how: Extraction = options.extraction,
    stated: ReadOptions = options.reading,
) -> None:
    """Slide a classifier over a frame, and draw each class's probability."""
    from skinoct.classification.classifier import Classifier
    from skinoct.io.reading import read_as
    from skinoct.workflows.outputs import check_out
    from skinoct.workflows.probability_map import write_probability_map

    check_out(out)
    _say_kind((saved := Classifier.load(classifier)).settings)
    typer.echo(f"Picture: {write_probability_map(read_as(scan, stated), frame, saved, how, out / scan.name)}")


def _say_kind(settings: dict[str, Any]) -> None:
    from skinoct.classification.feature_set import texture_note

    typer.echo(texture_note(settings))


def _name_report(out: Path) -> None:
    from skinoct.report.pages.atlas import REPORT

    typer.echo(f"Report: {(out / REPORT).absolute()}")
