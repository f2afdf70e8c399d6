"""The decomposition, kept as a linear map from a user's entries to that user's factors.

Training users, new users and the single items of an explanation all go through that one map.
"""

import itertools
import math
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.linalg.eigh import product
from jaxrec.linalg.hosvd import Basis, Cut, decompose
from jaxrec.memory import require_fit
from jaxrec.methods.hosvd.config import HOSVD
from jaxrec.methods.hosvd.tensor import Tensor

_USERS, _LEVELS, _ITEMS = range(3)
# Vectors with close singular values are shrunk alike, so they need not be told apart.
_TOLERANCE_WITH_SHRINKAGE = 0.05


class Projection(NamedTuple):
    """A linear map from a user's entries to that user's factors, for each output.

    The outputs are the levels if a score is their maximum. If it is their sum, there is one.

    Attributes:
        item_vectors: `[items, rank]`, the item mode's, each times the root of its gain.
        level_mix: `[outputs, levels]`, the projection on the level mode's vectors.
        columns: if the user mode is cut, the sorted codes of the (level, item) pairs in use.
        loadings: `[columns, user rank]`, from a user's entries to a row of the user mode's factor.
        core: `[outputs, user rank, rank]`, from that row to the user's factors.
    """

    item_vectors: np.ndarray
    level_mix: np.ndarray
    columns: np.ndarray | None = None
    loadings: np.ndarray | None = None
    core: np.ndarray | None = None


def fit_projection(
    config: HOSVD,
    tensor: Tensor,
    shape: tuple[int, int, int],
    noise: float,
    key: jax.Array,
    mesh: Mesh | None,
) -> Projection:
    """Finds each mode's vectors. The user and level modes cost nothing if they are left whole."""
    n_users, n_levels, n_items = shape
    level_mix = np.ones((1, n_levels), np.float32)
    if config.scoring == "max":
        _require_outputs_fit(config.max_bytes, n_levels, max(n_users, n_levels), 1)
        level_mix = np.eye(n_levels, dtype=np.float32)

    def bases_of(tensor: Tensor, cuts: dict[int, Cut]) -> dict[int, Basis]:
        limit = config.max_bytes
        return decompose(
            tensor[:3], tensor.values, shape, cuts, max_bytes=limit, key=key, mesh=mesh
        )

    cuts = _cuts(config)
    of_items = {_ITEMS: cuts.pop(_ITEMS)}
    bases = bases_of(tensor, cuts) | bases_of(
        _with_shared_level(config, tensor, n_levels), of_items
    )
    if _LEVELS in bases:
        level_mix = level_mix @ bases[_LEVELS].vectors @ bases[_LEVELS].vectors.T
    # The gain is a ridge's to the fourth power, which keeps less of the noise than a ridge does.
    roots = (1 + config.shrinkage * (noise / bases[_ITEMS].values) ** 2) ** -2
    item_vectors = bases[_ITEMS].vectors * (roots / roots[0]).astype(np.float32)
    if _USERS not in bases:
        return Projection(item_vectors, level_mix)

    (values, vectors), columns = bases[_USERS], np.unique(_codes(tensor, n_items))
    require_fit(
        f"A map from {len(columns):,} (level, item) pairs to {len(values):,} user vectors",
        len(columns) * len(values) * 4,
        config.max_bytes,
        "Lower user_rank",
    )
    sums = _user_unfolding(tensor, n_users, n_items, columns).T @ vectors.astype(np.float32)
    core = _core(sums, columns, level_mix, item_vectors, config.max_bytes)
    return Projection(item_vectors, level_mix, columns, sums / np.float32(values**2), core)


def _core(
    sums: np.ndarray,
    columns: np.ndarray,
    level_mix: np.ndarray,
    item_vectors: np.ndarray,
    max_bytes: float,
) -> np.ndarray:
    """Contracts the other two modes, given each (level, item) pair's sum of user vectors."""
    shape = level_mix.shape[1], sums.shape[1], item_vectors.shape[1]
    require_fit(f"A core of {shape}", 8 * math.prod(shape), max_bytes, "Lower the ranks or levels")
    levels, items = np.divmod(columns, len(item_vectors))
    bounds = np.searchsorted(levels, np.arange(shape[0] + 1))
    spans = itertools.starmap(slice, itertools.pairwise(bounds))
    by_level = np.stack([product(sums[span].T, item_vectors[items[span]]) for span in spans])
    return product(level_mix, by_level.reshape(shape[0], -1)).reshape(-1, *shape[1:])


def project(
    projection: Projection, tensor: Tensor, n_users: int, max_bytes: float = np.inf
) -> np.ndarray:
    """The users' factors, `[outputs, users, rank]`."""
    n_items, rank = projection.item_vectors.shape
    _require_outputs_fit(max_bytes, len(projection.level_mix), n_users, rank)
    factors = np.empty((len(projection.level_mix), n_users, rank), np.float32)
    if projection.columns is not None and projection.core is not None:
        rows = _user_unfolding(tensor, n_users, n_items, projection.columns) @ projection.loadings
        for output, core in zip(factors, projection.core, strict=True):
            output[:] = product(rows, core)
        return factors
    for output, mix in zip(factors, projection.level_mix, strict=True):
        entries = tensor.values * mix[tensor.levels], (tensor.users, tensor.items)
        output[:] = sparse.csr_array(entries, (n_users, n_items)) @ projection.item_vectors
    return factors


def _cuts(config: HOSVD) -> dict[int, Cut]:
    """The cut of the item mode, and of each other mode that is not left whole."""
    items = Cut("The item mode (rank)", config.rank or None, config.item_threshold)
    if config.shrinkage:
        items = items._replace(tolerance=_TOLERANCE_WITH_SHRINKAGE)
    others = {
        _USERS: Cut("The user mode (user_rank)", config.user_rank or None, config.user_threshold),
        _LEVELS: Cut("The level mode", None, config.level_threshold),
    }
    return {_ITEMS: items} | {n: cut for n, cut in others.items() if cut.rank or cut.threshold < 1}


def _with_shared_level(config: HOSVD, tensor: Tensor, n_levels: int) -> Tensor:
    """The tensor with one more level, the sum of the others, through which unlike levels meet."""
    if not (sharing := config.level_sharing) or n_levels == 1:
        return tensor
    apart = tensor._replace(values=tensor.values * (1 - sharing) ** 0.5)
    levels = np.full_like(tensor.levels, n_levels)
    shared = tensor._replace(levels=levels, values=tensor.values * sharing**0.5)
    return Tensor._make(map(np.append, apart, shared))


def _user_unfolding(
    tensor: Tensor, n_users: int, n_items: int, columns: np.ndarray
) -> sparse.csr_array:
    """Users x the given (level, item) pairs. Any other pair is orthogonal to all of training."""
    codes = _codes(tensor, n_items)
    places = np.searchsorted(columns[:-1], codes).astype(np.int32)
    entries = tensor.values * (columns[places] == codes), (tensor.users, places)
    return sparse.csr_array(entries, (n_users, len(columns)))


def _codes(tensor: Tensor, n_items: int) -> np.ndarray:
    return tensor.levels.astype(np.int64) * n_items + tensor.items


def _require_outputs_fit(max_bytes: float, n_outputs: int, n_users: int, rank: int) -> None:
    require_fit(
        f"Factors of {n_outputs:,} x {n_users:,} x {rank:,} (levels, users, rank)",
        n_outputs * n_users * rank * 4,
        max_bytes,
        "Lower rank, set levels to a few" if n_outputs > 1 else "Lower rank",
    )
