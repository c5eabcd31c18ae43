"""`skinoct atlas` and `skinoct classify`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skinoct.cli import options, texture
from skinoct.cli.output import EXIT_FAILED, counted, progress_bar

if TYPE_CHECKING:
    from skinoct.analysis.feature_set import FeatureSet
    from skinoct.io.reading import Reading
    from skinoct.study.features import Extraction

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Tables from `skinoct features`, or anything that it takes.")
]
Saved = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that was built or trained.")]
Method = Literal["linear-svm", "quadratic-svm", "logistic", "knn", "lda", "network"]


def _features(inputs: Sequence[Path], out: Path, how: "Extraction", find: options.Finder) -> tuple["FeatureSet", bool]:
    """Also whether every scan gave its rows."""
    from skinoct.study.feature_table import is_feature_table, read_features
    from skinoct.study.features import TABLE

    tables = list(filter(is_feature_table, inputs))
    if not (others := [path for path in inputs if path not in tables]):
        return read_features(tables), True
    whole = texture.write_and_tell(texture.sources_of(others, find), out / TABLE, how)
    return read_features([*tables, out / TABLE]), whole


def _finish(out: Path, whole: bool, name: str = "report.html") -> None:
    typer.echo(f"{'Report' if name.endswith('html') else 'Table'}: {(out / name).absolute()}")
    if not whole:
        raise typer.Exit(EXIT_FAILED)


def build(
    inputs: Inputs,
    out: options.Out,
    plot: Annotated[str | None, typer.Option(metavar="LIST", help="The features to plot, if not the paper's.")] = None,
    overwrite: options.Overwrite = False,
    how: "Extraction" = options.extraction,
    find: options.Finder = options.finder,
) -> None:
    """Each feature's range by site and layer, with tests between them. The manifest needs subject and site."""
    from skinoct.analysis.atlas import FILE, build_atlas
    from skinoct.report.atlas import SHOWN, atlas_page
    from skinoct.study.outputs import check_out, write_outputs

    check_out(out, FILE, overwrite)
    features, whole = _features(inputs, out, how, find)
    atlas, tables = build_atlas(features)
    page = atlas_page(tables, atlas.settings, options.listed(plot) or SHOWN)
    write_outputs(out, tables, {"report.html": page, FILE: atlas.text()})
    about = features.about
    typer.echo(
        f"An atlas of {counted(about['site'].nunique(), 'site')} from {counted(about['subject'].nunique(), 'subject')}."
    )
    _finish(out, whole)


def score(
    atlas: Saved,
    inputs: Inputs,
    out: options.Out,
    site: Annotated[str | None, typer.Option(help="The scans' body site, if no manifest gives it.")] = None,
    how: "Extraction" = options.extraction,
    find: options.Finder = options.finder,
) -> None:
    """Compare scans with an atlas, each at its own site."""
    from skinoct.analysis.atlas import FILE, Atlas
    from skinoct.report.atlas import scores_page
    from skinoct.study.outputs import check_apart, write_outputs

    check_apart(out, FILE)
    saved = Atlas.load(atlas)
    features, whole = _features(inputs, out, how, find)
    scores = saved.score(replace(features, about=features.about.assign(site=site)) if site else features)
    write_outputs(out, {"scores": scores}, {"report.html": scores_page(scores)})
    for scan, q in list(scores.groupby("scan", sort=False)["q"])[:40]:
        typer.echo(f"{scan}: {(q < 0.05).sum()} of {q.count()} features are unusual for the site (q < 0.05)")
    _finish(out, whole)


def train(
    inputs: Inputs,
    out: options.Out,
    class_column: Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds the classes.")] = "class",
    classes: Annotated[str | None, typer.Option(metavar="LIST", help="Only these, such as bcc,healthy.")] = None,
    classifier: Annotated[Method, typer.Option(help="The one to save.")] = "linear-svm",
    subset: Annotated[
        str,
        typer.Option("--features", metavar="pca|paper|all|LIST", help="Six by PCA, the paper's six, all, or names."),
    ] = "pca",
    compare: Annotated[bool, typer.Option(help="Also validate the other classifiers and subsets.")] = True,
    by_image: Annotated[bool, typer.Option("--by-image", help="Add the paper's optimistic split by image.")] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    how: "Extraction" = texture.regions,
    find: options.Finder = options.finder,
) -> None:
    """Cross-validate classifiers by subject, compare them, and save one."""
    from skinoct.analysis.classifier import FILE
    from skinoct.analysis.examples import examples
    from skinoct.analysis.validation import train_classifier
    from skinoct.io.table import plain_name
    from skinoct.report.classifier import chosen_rows, classifier_page, with_intervals
    from skinoct.study.outputs import check_out, write_outputs

    check_out(out, FILE, overwrite)
    features, whole = _features(inputs, out, how, find)
    data = examples(features, plain_name(class_column), options.listed(classes))
    with progress_bar("Cross-validating", 1) as advance:
        found = train_classifier(data, (classifier, subset), compare, by_image, seed, advance)
    files = {"report.html": classifier_page(found), FILE: found.classifier.text()}
    write_outputs(out, {"validation": found.table}, files)
    typer.echo("\n".join([*data.notes, with_intervals(chosen_rows(found)).to_string(index=False)]))
    _finish(out, whole)


def apply(
    classifier: Saved,
    inputs: Inputs,
    out: options.Out,
    how: "Extraction" = texture.regions,
    find: options.Finder = options.finder,
) -> None:
    """Give each region's class and probabilities."""
    from skinoct.analysis.classifier import FILE, Classifier
    from skinoct.study.outputs import check_apart, write_outputs

    check_apart(out, FILE)
    saved = Classifier.load(classifier)
    features, whole = _features(inputs, out, how, find)
    table = saved.predictions(features)
    write_outputs(out, {"predictions": table}, {})
    counts = table["predicted"].replace("", "without a class, for a missing feature").value_counts()
    typer.echo("Regions: " + ", ".join(f"{count} {name}" for name, count in counts.items()) + ".")
    _finish(out, whole, "predictions.csv")


def map_(
    classifier: Saved,
    scan: Annotated[Path, typer.Argument(help="A scan made like those that it learned from.")],
    out: options.Out,
    frame: Annotated[int | None, typer.Option(min=0, help="Of a volume. The default is the middle one.")] = None,
    how: "Extraction" = options.extraction,
    stated: "Reading" = options.reading,
) -> None:
    """Slide a classifier over a frame, and draw each class's probability."""
    from skinoct import io
    from skinoct.analysis.classifier import Classifier
    from skinoct.study.outputs import check_out
    from skinoct.study.probability_map import write_probability_map

    check_out(out)
    picture = write_probability_map(io.read_as(scan, stated), frame, Classifier.load(classifier), how, out / scan.name)
    typer.echo(f"Picture: {picture}")
