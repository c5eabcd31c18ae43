"""Messages as a screen or a report gives them, with the button to press in place of the command to type.

A study stores its scans' reasons in the command line's words, so they are reworded as they are shown.
"""

CHANGE, FIND = "press Change… on the Review screen", "press Find them… on the Scans screen"
REWORDED = {
    "state the kind of skin (--skin thin or --skin thick)": f"{CHANGE} and state the kind of skin",
    "no spacing was given (--spacing-um)": f"no pixel size was given ({CHANGE})",
    "state a --flow-threshold": f"{CHANGE} and state the flow that counts as a vessel",
    "find it from the app's Scans screen, or run `skinoct measure` on it": FIND,
    "run `skinoct measure` on it again": "add it again on the Scans screen",
    "train a model on them": "press Learn from my corrections on the Scans screen",
    "use fewer --workers, ": "",
}


def for_a_screen(message: str) -> str:
    """
    Examples
    --------
    >>> for_a_screen("it could be thin or thick skin; state the kind of skin (--skin thin or --skin thick)")
    'it could be thin or thick skin; press Change… on the Review screen and state the kind of skin'
    """
    for typed, pressed in REWORDED.items():
        message = message.replace(typed, pressed)
    return message
