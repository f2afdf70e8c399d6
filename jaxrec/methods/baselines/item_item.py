"""What the methods that end in histories times a matrix of weights share."""

from scipy import sparse

from jaxrec.memory import require_fit
from jaxrec.methods.baselines.config import NNGK, InterestConfig, ItemKNN
from jaxrec.methods.blocks import Biases, Block, Blocks
from jaxrec.methods.jpr.config import JPR
from jaxrec.sharding import on_cpu


def with_tie_breakers(
    block: Block, interest: sparse.csr_array, name: str = "neighbours", size: float = 1e-8
) -> Blocks:
    """The block, and tiny biases by which items that nothing speaks for go by popularity."""
    totals = interest.sum(axis=0)
    biases = Biases.of(size * totals / max(totals.max(), 1), interest.shape[0])
    return Blocks({name: block, "item_bias": biases})


def require_dense_fit(config: InterestConfig, n_items: int) -> None:
    """Refuses a catalogue whose matrix cannot fit as often as inverting and scoring hold it."""
    require_fit(
        f"{config.name} on {n_items:,} items",
        (2 if on_cpu() else 5) * 4 * n_items**2,
        config.max_bytes,
        "Use item_knn or als, drop rare items with k_core",
    )


def count_neighbours(
    config: ItemKNN | NNGK | JPR, size: int, noun: str, bytes_each: float = 24
) -> int:
    """How many neighbours each of so many users or items keeps, if they fit."""
    count = min(config.neighbours, size)
    require_fit(
        f"{config.name} with {count:,} neighbours for each of {size:,} {noun}",
        bytes_each * size * count,
        config.max_bytes,
        "Lower neighbours, use als",
    )
    return count
