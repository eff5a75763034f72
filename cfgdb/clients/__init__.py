"""The Python client, for a folder or a URL, and the command line built on it."""
