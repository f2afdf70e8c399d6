import pytest

import jaxrec
from experiments import protocols


@pytest.mark.parametrize("by", protocols.METHODS)
def test_the_plain_figures_agree(by):
    tables = jaxrec.synthetic_tables(80, 40, items_per_user=12, kinds=protocols.KINDS)
    method = {"new_users": "item_knn", "new_items": "content_knn"}.get(by, "bradley_terry")
    if by != "comparison":
        del tables["comparisons"]
    assert protocols.table(jaxrec.read_feedback(**tables), by, [method]).gap.max() < 1e-5
