"""Content kNN: score = sum over past items j of interest[u, j] cosine(F[j], F[i]), for tf-idf F."""

import dataclasses
from typing import Self

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.linalg.rows import inverse_document_frequencies, unit_sparse_rows
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import ContentKNN
from jaxrec.methods.blocks import Block, Blocks
from jaxrec.methods.features import describe
from jaxrec.retrieval.neighbours import Neighbours


@dataclasses.dataclass(frozen=True, eq=False)
class Content(Neighbours, Block):
    """`weights` is F', and `history` holds for each user the sum of the past items' rows of F."""

    def fold_in(self, config: ContentKNN, history: Feedback) -> Self:
        sums = history.signals.interest(config.use_dislikes) @ self.weights.T
        return dataclasses.replace(self, history=sparse.csr_array(sums))


def solve(config: ContentKNN, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Describes each item by its aspects' mentions and its attributes, which weigh alike."""
    said = describe(feedback, max_bytes=config.max_bytes, narrow=True)
    tables = [sparse.csr_array(np.log1p(said.praise + said.complaints))]
    tables += [feedback.attribute_matrix("item")] if "item" in feedback.attributes else []
    if not (tables := [_tf_idf(table) for table in tables if table.nnz]):
        raise InputError("content_knn needs reviews, aspects or item attributes.")
    rows = unit_sparse_rows(sparse.hstack(tables, format="csr")).astype(np.float32)
    block = Content(sparse.csr_array((0, rows.shape[1])), rows.T.tocsr())
    return Blocks({"items_described_alike": block.fold_in(config, feedback)})


def _tf_idf(counts: sparse.csr_array) -> sparse.csr_array:
    idf = inverse_document_frequencies(counts)
    return unit_sparse_rows(counts @ sparse.diags_array(idf, format="csr"))


METHOD = ClosedForm(solve=solve, block_types=(Content,))
