"""The method's functions. Ranks depend on the data, so `finish` decomposes, outside `jit`."""

from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import count_likes
from jaxrec.methods.hosvd.config import HOSVD
from jaxrec.methods.hosvd.projection import Projection, decompose, project
from jaxrec.methods.hosvd.scorer import LevelFactors
from jaxrec.methods.hosvd.tensor import Axes, Tensor, read_tensor
from jaxrec.methods.protocol import Extras, register_configs
from jaxrec.ops.devices import Devices
from jaxrec.ops.scorers import Factors

register_configs(HOSVD)
SCORERS = (LevelFactors,)


class Problem(NamedTuple):
    tensor: Tensor
    axes: Axes
    n_users: int
    item_biases: np.ndarray


class Data(NamedTuple):
    devices: Devices
    for_finish: Problem


def prepare(config: HOSVD, feedback: Feedback, mesh: Mesh | None = None) -> Data:
    n_users = len(feedback.users)
    biases = (config.popularity_weight or 0) * count_likes(feedback) / n_users
    return Data(Devices.of(mesh), Problem(*read_tensor(config, feedback), n_users, biases))


def init(config: HOSVD, data: Data, key: jax.Array, optimizer: Any = None) -> jax.Array:
    """The only state is the key that starts the eigensolver."""
    return key


def finish(config: HOSVD, state: jax.Array, data: Data) -> tuple[Factors | LevelFactors, Extras]:
    tensor, axes, n_users, _ = problem = data.for_finish
    shape = n_users, axes.n_levels, len(axes.item_scales)
    return _assemble(config, decompose(config, tensor, shape, state, data.devices.mesh), problem)


def fold_in(
    config: HOSVD, scorer: Any, extras: Extras, history: Feedback
) -> tuple[Factors | LevelFactors, Extras]:
    """Projects new users as training did its own, so a known history gets the known scores."""
    tensor, axes = read_tensor(config, history, _unpack(Axes, extras))
    problem = Problem(tensor, axes, len(history.users), scorer.item_biases)
    return _assemble(config, _unpack(Projection, extras), problem)


def explain(
    config: HOSVD, scorer: Any, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """What each of the user's past items adds to the score, largest first; then popularity."""
    tensor, projection = _unpack(Tensor, extras), _unpack(Projection, extras)
    own = slice(*np.searchsorted(tensor.users, np.array([user, user + 1], np.int32)))
    past, owners = np.unique(tensor.items[own], return_inverse=True)
    # A score is linear in the history, so each past item can be projected as a user of its own.
    apart = Tensor(owners, *(column[own] for column in tensor[1:]))
    parts = project(config, projection, apart, len(past)) @ np.asarray(scorer.item_factors)[item]
    table = pd.DataFrame({"item": items[past], "contribution": parts[parts.sum(1).argmax()]})
    table = table.sort_values("contribution", ascending=False, kind="stable", ignore_index=True)
    if config.popularity_weight:
        table.loc[len(table)] = "popularity", scorer.item_biases[item]
    return table


def _assemble(
    config: HOSVD, projection: Projection, problem: Problem
) -> tuple[Factors | LevelFactors, Extras]:
    tensor, axes, n_users, biases = problem
    users = project(config, projection, tensor, n_users)
    items = projection.item_vectors / axes.item_scales[:, None]
    arrays = tensor._asdict() | axes._asdict() | projection._asdict()
    extras = {name: array for name, array in arrays.items() if array is not None}
    if config.scoring == "max":
        return LevelFactors(users, items, biases), extras
    return Factors(users[0], items, biases), extras


def _unpack(cls: Any, extras: Extras) -> Any:
    return cls(*map(extras.get, cls._fields))
