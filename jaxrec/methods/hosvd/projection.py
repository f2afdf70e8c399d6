"""The decomposition, kept as a linear map from a user's entries to that user's factors.

Training users, new users and the single items of an explanation all go through that one map.
"""

import logging
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.errors import InputError
from jaxrec.methods.hosvd.config import HOSVD
from jaxrec.methods.hosvd.tensor import Tensor
from jaxrec.ops.budget import require_fit
from jaxrec.ops.eigen import TOLERANCE
from jaxrec.ops.hosvd import unfold
from jaxrec.ops.svd import leading_singular_vectors
from jaxrec.ops.weighting import noise_edge

_log = logging.getLogger(__name__)
# Vectors with close singular values are shrunk alike, so they need not be told apart.
_TOLERANCE_WITH_SHRINKAGE = 0.05
_RANK_SETTINGS = {"user": " (user_rank)", "level": "", "item": " (rank)"}


class Projection(NamedTuple):
    """Outputs are the levels if a score is their maximum; if it is their sum, there is one.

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


def decompose(
    config: HOSVD, tensor: Tensor, shape: tuple[int, int, int], key: jax.Array, mesh: Mesh | None
) -> Projection:
    """Finds each mode's vectors. The user and level modes cost nothing if they are left whole."""
    n_users, n_levels, n_items = shape

    def leading(mode: str, matrix: Any, rank: int, tolerance: float = TOLERANCE) -> tuple[Any, Any]:
        limits = {"rank": rank or None, "threshold": getattr(config, f"{mode}_threshold")}
        try:
            values, vectors = leading_singular_vectors(
                matrix,
                **limits,
                max_bytes=config.max_bytes,
                key=key,
                tolerance=tolerance,
                mesh=mesh,
            )
        except InputError as error:
            raise InputError(f"The {mode} mode{_RANK_SETTINGS[mode]}: {error}") from None
        _log.info("The %s mode keeps %d vectors.", mode, len(values))
        return values, vectors

    level_mix = np.ones((1, n_levels), np.float32)
    if config.scoring == "max":
        _require_outputs_fit(config, n_levels, max(n_users, n_levels), 1)
        level_mix = np.eye(n_levels, dtype=np.float32)
    if config.level_threshold < 1:
        _, vectors = leading("level", unfold(tensor[:3], tensor.values, 1, n_levels), 0)
        level_mix = level_mix @ vectors @ vectors.T

    by_item = _item_unfolding(tensor, n_levels, n_items, config.level_sharing)
    tolerance = _TOLERANCE_WITH_SHRINKAGE if config.shrinkage else TOLERANCE
    values, vectors = leading("item", by_item, config.rank, tolerance)
    # The gain is a ridge's to the fourth power, which keeps less of the noise than a ridge does.
    users, items = (np.count_nonzero(np.bincount(ids)) for ids in (tensor.users, tensor.items))
    roots = (1 + config.shrinkage * (noise_edge(tensor.values, (users, items)) / values) ** 2) ** -2
    whole = Projection(vectors * (roots / roots[0]).astype(np.float32), level_mix)
    if config.user_threshold == 1 and not config.user_rank:
        return whole

    columns = np.unique(_codes(tensor, n_items))
    by_user = _user_unfolding(tensor, n_users, n_items, columns)
    values, vectors = leading("user", by_user, config.user_rank)
    require_fit(
        f"A map from {len(columns):,} (level, item) pairs to {len(values):,} user vectors",
        len(columns) * len(values) * 4,
        config.max_bytes,
        "Lower user_rank",
    )
    loadings = by_user.T @ (vectors / values**2).astype(np.float32)
    core = vectors.T @ project(config, whole, tensor, n_users)
    return whole._replace(columns=columns, loadings=loadings, core=core)


def project(config: HOSVD, projection: Projection, tensor: Tensor, n_users: int) -> np.ndarray:
    """The users' factors, `[outputs, users, rank]`."""
    n_items, rank = projection.item_vectors.shape
    _require_outputs_fit(config, len(projection.level_mix), n_users, rank)
    if projection.columns is not None:
        by_user = _user_unfolding(tensor, n_users, n_items, projection.columns)
        return (by_user @ projection.loadings) @ projection.core
    factors = np.empty((len(projection.level_mix), n_users, rank), np.float32)
    for output, mix in zip(factors, projection.level_mix, strict=True):
        entries = tensor.values * mix[tensor.levels], (tensor.users, tensor.items)
        output[:] = sparse.csr_array(entries, (n_users, n_items)) @ projection.item_vectors
    return factors


def _item_unfolding(tensor: Tensor, n_levels: int, n_items: int, sharing: float) -> Any:
    """With one more level, the sum of the others, through which unlike levels meet."""
    if sharing == 0 or n_levels == 1:
        return unfold(tensor[:3], tensor.values, 2, n_items)
    apart = unfold(tensor[:3], tensor.values * (1 - sharing) ** 0.5, 2, n_items)
    on_one_level = tensor.users, np.zeros_like(tensor.levels), tensor.items
    pooled = unfold(on_one_level, tensor.values * sharing**0.5, 2, n_items)
    return sparse.hstack([apart, pooled], format="csr")


def _user_unfolding(tensor: Tensor, n_users: int, n_items: int, columns: np.ndarray) -> Any:
    """Over the given columns. An entry in any other is orthogonal to all of training."""
    codes = _codes(tensor, n_items)
    places = np.searchsorted(columns[:-1], codes).astype(np.int32)
    entries = tensor.values * (columns[places] == codes), (tensor.users, places)
    return sparse.csr_array(entries, (n_users, len(columns)))


def _codes(tensor: Tensor, n_items: int) -> np.ndarray:
    return tensor.levels.astype(np.int64) * n_items + tensor.items


def _require_outputs_fit(config: HOSVD, n_outputs: int, n_users: int, rank: int) -> None:
    require_fit(
        f"Factors of {n_outputs:,} x {n_users:,} x {rank:,} (levels, users, rank)",
        n_outputs * n_users * rank * 4,
        config.max_bytes,
        "Lower rank, set levels to a few" if n_outputs > 1 else "Lower rank",
    )
