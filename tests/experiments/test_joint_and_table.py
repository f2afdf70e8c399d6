import jaxrec
from experiments import joint, jpr_table


def test_three_losses_by_hand_beat_popularity():
    tables = jaxrec.synthetic_tables(160, 120, items_per_user=25, kinds=joint.KINDS)
    train, test = jaxrec.split(jaxrec.read_feedback(**tables))
    popular = jaxrec.evaluate(jaxrec.fit(jaxrec.Popularity(), train), test)
    assert (
        jaxrec.evaluate(joint.train_by_hand(train, 8, 100), test)["ndcg@10"]
        > 1.5 * popular["ndcg@10"]
    )


def test_xing_layout(tmp_path):
    rows = ["user_id item_id interaction_type created_at", "1 7 3 100", "1 8 4 100", "1 9 1 100"]
    (tmp_path / "interactions.csv").write_text("\n".join(rows).replace(" ", "\t"))
    feedback = jpr_table.read_xing(tmp_path / "interactions.csv")
    assert feedback.rating_scale.judge_actions(feedback.tables["events"].action).tolist() == [
        1,
        -1,
        0,
    ]
