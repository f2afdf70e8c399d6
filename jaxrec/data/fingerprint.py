"""Telling whether two runs had the same feedback."""

import hashlib

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback, item_roles, widened


def fingerprint(feedback: Feedback) -> str:
    """A SHA-256 of the feedback as it was read, whatever the file's layout or order of rows."""
    digest = hashlib.sha256(repr((vars(feedback.rubric), feedback.vocabulary)).encode())
    frames = {kind: _named(feedback, table) for kind, table in feedback.tables.items()}
    for name, frame in sorted((frames | dict(feedback.attributes)).items()):
        digest.update(name.encode())
        digest.update(np.sort(pd.util.hash_pandas_object(frame[sorted(frame)], index=False)).data)
    return digest.hexdigest()


def _named(feedback: Feedback, table: pd.DataFrame) -> pd.DataFrame:
    """As categories, each id is hashed once."""
    ids = {"user": feedback.users} | dict.fromkeys(item_roles(table), feedback.items)
    return widened(table).assign(**{r: pd.Categorical.from_codes(table[r], ids[r]) for r in ids})
