"""A study, a plot and a classifier, from Python. Run it with `python examples/study.py`; it writes in skinoct-example.

Every scan here is simulated, so the figures say nothing about real skin. For your own study, give `measure_study` and
`train_classifier` your manifest in place of the simulated one.
"""

from pathlib import Path

import skinoct

out = Path("skinoct-example")

# Two subjects have one forearm treated, which thickens its epidermis by 10 µm between the two visits.
manifest = skinoct.simulate_study(out / "trial", "trial", count=2, scanner=skinoct.Scanner(shape=(1, 220, 400)))
results = skinoct.measure_study(manifest, out / "results")
print(results.table[["scan", "subject", "visit", "treatment", "status", "epidermis_um"]])

# The table is a pandas DataFrame. This is each subject's change on the treated arm, less that on the other.
means = results.table.pivot_table("epidermis_um", ["subject", "treatment"], "visit")
change = (means["week 4"] - means["baseline"]).unstack()
effect_um = change["active"] - change["placebo"]
print(f"The treatment added {effect_um.mean():.1f} µm.")

# Look at the scan of which the least could be measured.
name = results.table.sort_values("coverage")["scan"].iloc[0]
axes = skinoct.plot(results.scan(name), results.layers(name))
axes.figure.savefig(out / "scan.png")

# These scans come with labelled regions, in a tumour and beside it.
scanner = skinoct.Scanner(shape=(1, 280, 1355), intensity="db")
lesions = skinoct.simulate_study(out / "lesions", "lesions", count=6, scanner=scanner)
trained = skinoct.train_classifier(lesions, classes=["scc", "healthy"], compare=False)
# Each subject's regions were classified by a classifier that had not seen that subject.
print(trained.table[["classifier", "accuracy", "auc", "auc_low", "auc_high"]])
trained.save(out / "classifier")
