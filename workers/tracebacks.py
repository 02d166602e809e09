"""Describing an error for the log. Its own text is left out, because it can quote mail."""

import traceback
from pathlib import Path


def type_and_place(error: BaseException) -> str:
    frames = reversed(traceback.extract_tb(error.__traceback__, limit=-6))
    places = " < ".join(f"{Path(f.filename).name}:{f.lineno} {f.name}" for f in frames)
    return f"{type(error).__name__} at {places}"
