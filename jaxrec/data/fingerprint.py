"""Telling whether two runs had the same feedback."""

import hashlib

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback, widened
from jaxrec.data.pairs import item_roles
from jaxrec.data.splitting import HeldOut

_ROWS_AT_ONCE = 2**21


def fingerprint(feedback: Feedback) -> str:
    """A SHA-256 of the feedback as it was read, whatever the file's layout or order of rows."""
    # Records keep this hash, so a setting enters it only where it is used.
    reading = vars(feedback.rating_scale).items()
    used = {k: v for k, v in reading if v is not None or k not in ("unrated", "top_count")}
    digest = hashlib.sha256(repr((used, feedback.vocabulary)).encode())
    for name, table in sorted({**feedback.tables, **feedback.attributes}.items()):
        hashes = np.empty(len(table), np.uint64)
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = table.iloc[start : start + _ROWS_AT_ONCE]
            rows = _named(feedback, rows) if name in feedback.tables else rows
            hashes[start : start + len(rows)] = pd.util.hash_pandas_object(
                rows[sorted(rows)], index=False
            )
        hashes.sort()
        digest.update(name.encode())
        digest.update(hashes.data)
    if isinstance(feedback, HeldOut):
        history, candidates = feedback.history, feedback.candidates
        protocol = history and fingerprint(history), candidates is not None and list(candidates)
        digest.update(repr((*protocol, feedback.seen_comparisons)).encode())
    return digest.hexdigest()


def _named(feedback: Feedback, table: pd.DataFrame) -> pd.DataFrame:
    """As categories, each id is hashed once."""
    ids = {"user": feedback.users} | dict.fromkeys(item_roles(table), feedback.items)
    return widened(table).assign(**{r: pd.Categorical.from_codes(table[r], ids[r]) for r in ids})
