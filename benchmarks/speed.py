"""Time every feature through the library, the command line and the app, on simulated scans. Needs Linux or macOS.

python benchmarks/speed.py [SECTION...]
"""

import os
import sys
import tempfile
from pathlib import Path

import browser
import commands
import library
import release

SECTIONS = {
    section.__name__: section
    for section in (
        library.segmentation,
        library.texture,
        library.outlines,
        library.reading,
        commands.start_up,
        commands.studies,
        commands.long_volume,
        commands.workflows,
        commands.learning,
        release.against_the_release,
        browser.review,
        browser.large_study,
        browser.watch,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"no section {unknown.pop()}; they are {', '.join(SECTIONS)}")
    print(f"{os.cpu_count()} cores")
    for name in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as work:
            SECTIONS[name](Path(work))
