"""Messages as the page shows them, with each option under its name on the calibration form."""

import re

from skinoct.report.screen_words import for_a_screen
from skinoct.study.options import OPTIONS, TYPED

LABELS = {name.replace("_", "-"): OPTIONS[name].label for name in TYPED}
TYPED_OPTION = re.compile(rf"(?<![^\s(])--({'|'.join(LABELS)})(?![\w-])")


def worded(message: str) -> str:
    """Name the button or the box in place of each command or option that a message tells the user to type.

    Examples
    --------
    >>> worded("it comes with flow of its own, so its frames are not repeats; leave out --repeats")
    'it comes with flow of its own, so its frames are not repeats; leave out “B-scans at each place”'
    """
    return TYPED_OPTION.sub(lambda option: f"“{LABELS[option[1]]}”", for_a_screen(message))
