"""Drawing items on the device, at a fixed cost for each draw."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_BITS_PER_PAIR = 32


def below(bits: jax.Array, bound: jax.Array | int) -> jax.Array:
    """Turns random uint32 bits into integers from 0 up to `bound`; 0 where the bound is 0."""
    return (bits % jnp.maximum(bound, 1).astype(jnp.uint32)).astype(jnp.int32)


class PairFilter(NamedTuple):
    """A set of (user, item) pairs that answers with one look-up, in at most 64 bits a pair.

    It never misses a member. It is exact if there is a bit for every cell; otherwise cells share
    bits, and on average at most 1 in 32 other pairs passes for a member.
    """

    words: Any
    row_starts: Any

    @classmethod
    def build(cls, pairs: Any, n_rows: int, most_pairs: int) -> "PairFilter":
        """On the host, from a SciPy matrix. Its shapes follow the two bounds and the columns."""
        n_columns = pairs.shape[1]
        cells = n_rows * n_columns
        n_bits = (
            1 << int(min(cells, _BITS_PER_PAIR * max(most_pairs, 1), 2**32) - 1 | 31).bit_length()
        )
        if cells <= n_bits:
            row_starts = np.arange(n_rows, dtype=np.uint32) * np.uint32(n_columns)
        else:  # Scattered starts keep popular items from shadowing the same others for all users.
            row_starts = np.random.default_rng(0).integers(n_bits, size=n_rows, dtype=np.uint32)
        words, (users, items) = np.zeros(n_bits // 32, np.uint32), pairs.nonzero()
        np.bitwise_or.at(words, *_word_and_bit(row_starts[users], items, len(words)))
        return cls(words, row_starts)

    def holds(self, users: jax.Array, items: jax.Array) -> jax.Array:
        word, bit = _word_and_bit(self.row_starts[users], items, len(self.words))
        return self.words[word] & bit != 0


def _word_and_bit(row_starts: Any, items: Any, n_words: int) -> tuple[Any, Any]:
    cells = row_starts + items.astype(np.uint32)
    return (cells >> 5 & n_words - 1).astype(np.int32), np.uint32(1) << (cells & 31)
