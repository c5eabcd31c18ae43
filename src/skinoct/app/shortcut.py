"""A file on the desktop that starts the app with this installation's Python."""

import re
import shlex
import sys
from pathlib import Path

import platformdirs

from skinoct.files import write_whole

ARGUMENTS = "-m skinoct app"


def make_shortcut(desktop: Path | None = None) -> Path:
    name, text = shortcut_file(sys.platform, sys.executable)
    path = (desktop or platformdirs.user_desktop_path()) / name
    write_whole(path, text)
    path.chmod(0o755)
    return path


def shortcut_file(platform: str, python: str) -> tuple[str, str]:
    """Its name and its text. Each opens a window that stays while the app runs, and shows any error."""
    if platform == "win32":
        # Code page 65001 is UTF-8, in which the lines after it are read.
        start = f'"{python.replace("%", "%%")}" {ARGUMENTS} || pause'
        return "skinoct.cmd", "\r\n".join(["@echo off", "chcp 65001 >nul", "title skinoct", start, ""])
    if platform == "darwin":
        return "skinoct.command", f"#!/bin/sh\nexec {shlex.quote(python)} {ARGUMENTS}\n"
    # The Desktop Entry Specification escapes these inside quotes, and then each backslash again.
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", python).replace("\\", "\\\\").replace("%", "%%")
    lines = ["Type=Application", "Name=skinoct", "Comment=Measure OCT scans of skin", f'Exec="{quoted}" {ARGUMENTS}']
    return "skinoct.desktop", "\n".join(["[Desktop Entry]", *lines, "Terminal=true", "Icon=applications-science", ""])
