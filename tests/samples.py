"""Recorded replies, read in place. Their licences keep them out of this repository."""

from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "samples"


def samples(*parts: str) -> Path:
    """The path of a recording, or of a folder of them. Skips the test where there are none."""
    if not SAMPLES.is_dir():
        pytest.skip("no recordings in ../shared/samples")
    return SAMPLES.joinpath(*parts)
