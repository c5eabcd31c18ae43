"""The review app: a local server and its page."""
