"""Keeping a mesh that the caller has set with `jax.set_mesh` from clashing with ours."""

import functools
import sys
from collections.abc import Callable

import numpy as np


def outside_any_mesh[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Runs the function with no mesh set. It does not import JAX, without which none can be."""

    @functools.wraps(function)
    def shielded(*arguments: P.args, **options: P.kwargs) -> T:
        jax = sys.modules.get("jax")
        if jax is None or jax.sharding.get_abstract_mesh().empty:
            return function(*arguments, **options)
        with jax.set_mesh(jax.sharding.Mesh(np.empty((), object), ())):
            return function(*arguments, **options)

    return shielded
