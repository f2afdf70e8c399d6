"""What it takes to repeat a run, beside its data: the versions and the device."""

import importlib.metadata
import platform
from typing import Any

import jax

_PACKAGES = ("jaxrec", "jax", "jaxlib", "optax", "numpy", "scipy", "pandas")


def environment() -> dict[str, Any]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "device": f"{jax.devices()[0].device_kind} ({platform.machine()})",
    }
