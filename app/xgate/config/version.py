"""The version, from the package's metadata."""

from importlib import metadata


def version() -> str:
    return metadata.version("xgate")
