"""Writing files so that an interruption loses nothing."""

from pathlib import Path


def write_whole(path: Path, content: str | bytes) -> None:
    """The file is either as it was or complete, whenever the writing stops."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content if isinstance(content, bytes) else content.encode(errors="backslashreplace"))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
