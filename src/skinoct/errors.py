"""The errors that skinoct raises on purpose."""


class SkinoctError(Exception):
    """A problem that the user can mend. The message is one line: what is wrong and what to do."""


class InputError(SkinoctError, ValueError):
    """An array, a setting or a path that cannot be used as given."""


class ReadError(InputError):
    """A file that cannot be read as a scan. The message starts with the file's name."""
