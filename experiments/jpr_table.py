"""The table of Kalloori, Li and Ricci (2019), in the paper's form and by default.

python experiments/jpr_table.py                        # on synthetic feedback
python experiments/jpr_table.py --ratings=u.data [--comparisons=F]
python experiments/jpr_table.py --events=votes.csv --positive=1 --negative=-1
python experiments/jpr_table.py --xing=interactions.csv
"""

from collections.abc import Sequence

from absl import app, flags

import jaxrec
from jaxrec import BPR, CPR, JPR, NNGK, PUSH

FLAGS = flags.FLAGS
METHODS = {
    "Popularity": jaxrec.Popularity(),
    "BPR": BPR(),
    "NN-GK, paper": NNGK.paper(),
    "CPR, paper": CPR.paper(),
    "PUSH, paper": PUSH.paper(),
    "JPR, paper": JPR.paper(),
    "NN-GK": NNGK(),
    "CPR": CPR(),
    "PUSH": PUSH(),
    "JPR": JPR(),
}


def read_xing(path: str) -> jaxrec.Feedback:
    """The RecSys Challenge 2016 layout, where interaction_type 3 is apply and 4 is delete."""
    return jaxrec.read_feedback(events=path, positive=3, negative=4)


def read_flags() -> jaxrec.Feedback:
    if FLAGS.xing:
        return read_xing(FLAGS.xing)
    sources = {kind: FLAGS[kind].value for kind in ("ratings", "comparisons", "events")}
    if not any(sources.values()):
        return jaxrec.read_feedback(**jaxrec.synthetic_tables())
    return jaxrec.read_feedback(**sources, positive=FLAGS.positive, negative=FLAGS.negative)


def main(_: Sequence[str]) -> None:
    how = {"folds": FLAGS.folds} if FLAGS.folds > 1 else {"by": "random"}
    print(jaxrec.compare(METHODS, read_flags(), **how).to_markdown())


if __name__ == "__main__":
    flags.DEFINE_string("ratings", None, "File of user, item, rating.")
    flags.DEFINE_string("comparisons", None, "File of user, winner, loser.")
    flags.DEFINE_string("events", None, "File of user, item, action.")
    flags.DEFINE_list("positive", None, "The events' positive actions.")
    flags.DEFINE_list("negative", None, "The events' negative actions.")
    flags.DEFINE_string("xing", None, "XING's interactions.csv of 2016.")
    flags.DEFINE_integer("folds", 1, "Folds; 1 means a single 80/20 split.")
    app.run(main)
