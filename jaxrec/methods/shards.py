"""The part of the feedback that each of several processes keeps."""

import dataclasses

from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.data.pairs import select_rows
from jaxrec.sharding import Layout


class Shard(Feedback):
    """Feedback over all the ids, with only the rows of this process's users."""


def own_feedback(feedback: Feedback, mesh: Mesh | None) -> Feedback:
    """A `Shard` if the mesh spans processes, and otherwise the same feedback."""
    users = Layout.of(feedback.shape, mesh).rows
    if isinstance(feedback, Shard) or not users.devices.span_processes:
        return feedback
    feedback, is_own = feedback.settled(), users.is_own
    tables = {kind: select_rows(t, is_own[t.user]) for kind, t in feedback.tables.items()}
    fields = {field.name: getattr(feedback, field.name) for field in dataclasses.fields(Feedback)}
    return dataclasses.replace(Shard(**fields), tables=tables)
