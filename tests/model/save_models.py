"""Adds a tiny model of each method that has none, with its answers. Old files stay as they are."""

import dataclasses
from pathlib import Path

import jaxrec
from jaxrec.methods.registry import METHODS, config_named
from jaxrec.model.storage import FORMAT_VERSION

FOLDER = Path(__file__).parent / "saved"
NAMES = [*METHODS, "pe_nmtf:paper", "hosvd:paper"]


def answers(model):
    """What a model says of known users and of a new one, as one list of scores."""
    tables = [model.recommend(k=3), model.recommend(history=model.items[:3], k=3)]
    return [float(score) for table in tables for score in table.score]


def main():
    kinds = "ratings", "comparisons", "aspects"
    feedback = jaxrec.read_feedback(
        **jaxrec.synthetic_tables(16, 16, items_per_user=6, kinds=kinds)
    )
    configs = {name.replace(":", "-"): config_named(name) for name in NAMES}
    for name, config in (configs | {"pe_nmtf-rating": jaxrec.PENMTF(target="rating")}).items():
        if not (path := FOLDER / f"{name}.v{FORMAT_VERSION}.npz").exists():
            small = {"rank": 4, "epochs": 5}
            config = dataclasses.replace(
                config, **{n: v for n, v in small.items() if hasattr(config, n)}
            )
            jaxrec.fit(config, feedback).save(path)
            path.with_suffix(".txt").write_text(
                " ".join(f"{x:.5g}" for x in answers(jaxrec.load(path))) + "\n"
            )


if __name__ == "__main__":
    main()
