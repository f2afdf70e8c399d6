"""What it takes to repeat a run: the data's hash, the versions and the device."""

import hashlib
import importlib.metadata
import platform
from typing import Any

import jax
import pandas as pd

from jaxrec.data.feedback import Feedback

_PACKAGES = ("jaxrec", "jax", "jaxlib", "optax", "numpy", "scipy", "pandas")


def fingerprint(feedback: Feedback) -> str:
    """A SHA-256 of the feedback as it was read, whatever the file's layout or order of rows."""
    digest = hashlib.sha256(repr((vars(feedback.rubric), feedback.vocabulary)).encode())
    frames = {kind: feedback.to_frame(kind) for kind in feedback.tables} | dict(feedback.attributes)
    for name, frame in sorted(frames.items()):
        rows = pd.util.hash_pandas_object(frame[sorted(frame)], index=False).sort_values()
        digest.update(name.encode() + rows.to_numpy().tobytes())
    return digest.hexdigest()


def environment() -> dict[str, Any]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "device": f"{jax.devices()[0].device_kind} ({platform.machine()})",
    }
