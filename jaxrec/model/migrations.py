"""Bringing the header and arrays of an earlier format up to the present one."""

from typing import Any

import numpy as np

_Arrays = dict[str, np.ndarray]


def from_version_1(header: dict[str, Any], arrays: _Arrays) -> tuple[dict[str, Any], _Arrays]:
    """Version 2 names the blocks of JPR and its kin, and gives HOSVD's levels a bias."""
    if header["scorer"] == "LevelFactors":
        biases = np.zeros(len(arrays["scorer/item_factors"]), np.float32)
        return header, arrays | {"scorer/item_biases": biases}
    if header["method"] not in ("jpr", "cpr", "push", "bpr"):
        return header, arrays

    arrays, config = dict(arrays), dict(header["config"])
    users, items, biases = (
        arrays.pop(f"scorer/{name}") for name in ("user_factors", "item_factors", "item_biases")
    )
    # The blocks stood side by side, and an average user had one number more than its block.
    n_aspects, n_fitted = (
        len(arrays.get(f"extras/{name}", [0])) - 1 for name in ("average_reader", "average_user")
    )
    end = items.shape[1] - n_fitted
    columns = {"liking": slice(n_aspects, end)}
    if header["method"] != "bpr":
        columns["popularity"] = slice(0)
        config |= {"loss": "squared_push", "dislike_weight": 0.04, "least_squares_weight": 1.0}
        config |= dict.fromkeys(["catalogue_weight", "neighbour_weight", "popularity_weight"], 0.0)
        if n_aspects:
            columns["aspects"] = slice(n_aspects)
        if n_fitted:
            columns["least_squares"] = slice(end, None)
            arrays["extras/least_squares_weight"] = np.array(config["choice_weight"])
        elif config["pair_weight"] or config["push_weight"]:
            config["choice_weight"] = 0.0
    for name, own in columns.items():
        arrays[f"scorer/{name}/user_factors"] = users[:, own]
        arrays[f"scorer/{name}/item_factors"] = items[:, own]
        arrays[f"scorer/{name}/item_biases"] = biases * (name == "liking")
    blocks = dict.fromkeys(columns, "Factors")
    return header | {"config": config, "scorer": "Blocks", "blocks": blocks}, arrays
