"""Keeping a mesh that the caller has set with `jax.set_mesh` from clashing with ours."""

import contextlib
import sys
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def outside_any_mesh() -> Iterator[None]:
    """A block, or as a decorator a function, in which no mesh is set."""
    jax = sys.modules.get("jax")  # Without JAX none can be, and it is slow to import.
    if jax is None or jax.sharding.get_abstract_mesh().empty:
        yield
        return
    with jax.set_mesh(jax.sharding.Mesh(np.empty((), object), ())):
        yield
