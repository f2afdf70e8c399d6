"""Keeping a mesh that the caller has set with `jax.set_mesh` from clashing with ours."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

_P = ParamSpec("_P")
_T = TypeVar("_T")


def outside_any_mesh(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Runs the function with no mesh set. It does not import JAX, without which none can be."""

    @functools.wraps(function)
    def shielded(*arguments: _P.args, **options: _P.kwargs) -> _T:
        jax = sys.modules.get("jax")
        if jax is None or jax.sharding.get_abstract_mesh().empty:
            return function(*arguments, **options)
        with jax.set_mesh(jax.sharding.Mesh(np.empty((), object), ())):
            return function(*arguments, **options)

    return shielded
