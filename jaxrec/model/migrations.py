"""Bringing the header and arrays of an earlier format up to the present one."""

from typing import Any

import numpy as np
from scipy import sparse

from jaxrec.linalg.rows import from_table
from jaxrec.model.archive import under
from jaxrec.model.flattening import flatten
from jaxrec.padding import pad_to

_Arrays = dict[str, np.ndarray]
# By name, each block's class and fields.
_Blocks = dict[str, tuple[str, dict[str, Any]]]
_PAIRWISE = "jpr", "cpr", "push", "bpr"


def from_version_1(header: dict[str, Any], arrays: _Arrays) -> tuple[dict[str, Any], _Arrays]:
    """Version 2 names the blocks of JPR and its kin, and gives HOSVD's levels a bias."""
    if header["scorer"] == "LevelFactors":
        biases = np.zeros(len(arrays["scorer/item_factors"]), np.float32)
        return header, arrays | {"scorer/item_biases": biases}
    if header["method"] not in _PAIRWISE:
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


def from_version_2(header: dict[str, Any], arrays: _Arrays) -> tuple[dict[str, Any], _Arrays]:
    """Version 3 makes every scorer a sum of blocks, and moves the extras into those."""
    method, config, shape = (
        header["method"],
        header["config"],
        (len(header["users"]), len(header["items"])),
    )
    old, extras = under("scorer/", arrays), under("extras/", arrays)
    kind, fields = "Blocks", dict[str, Any]()
    blocks: _Blocks
    if method in _PAIRWISE:
        blocks = _pairwise_blocks(header, old, extras, shape)
    elif method in ("nmf", "nmtf", "fe_nmtf", "pe_nmtf"):
        kind = "Ratings" if header["scorer"] == "Ratings" else "Factorization"
        blocks, fields = _factorization(config, old, extras, shape)
    elif method == "hosvd":
        blocks = _hosvd_blocks(header, old, extras, shape)
    elif method == "popularity":
        blocks = {"popularity": _biases(old["item_biases"], shape)}
    elif method == "als":
        scales = _renamed(extras, "confidence", seen_noise="noise", interest_noise="extra_noise")
        blocks = {"factors": ("Alternated", old | {"scales": scales})}
    elif method == "external":
        blocks = {"factors": ("FactorBlock", old)}
    else:
        product = _history_product(old, shape) | {"activity_power": method == "personal_rank"}
        blocks = {"neighbours": ("PastItems", product)}
        if method == "nn_gk":
            blocks = {"similar_users": ("Votes", product | {"preferences": extras})}
        blocks["item_bias"] = _biases(old["item_biases"], shape)
    kept = {name.replace("marks", "grades"): a for name, a in arrays.items() if "/" not in name}
    scorer = fields | {"blocks": {name: own for name, (_, own) in blocks.items()}}
    kinds = {"scorer": kind, "blocks": {name: own for name, (own, _) in blocks.items()}}
    reading = dict(header["rubric"])
    if reading["counts"]:  # A count of 0 was relevant too.
        reading["relevant_from"] = reading["relevant_from"] or -1e300
        reading["scale"] = None
    return header | kinds | {"rating_scale": reading}, kept | flatten("scorer", scorer)


def _pairwise_blocks(
    header: dict[str, Any], old: _Arrays, extras: _Arrays, shape: tuple[int, int]
) -> _Blocks:
    config, blocks = header["config"], _Blocks()

    def regression(penalty: np.ndarray, average: str) -> dict[str, Any]:
        return {"penalty": penalty} | _renamed(extras, "item_scales", average_user=average)

    for name in ("aspects", "neighbours", "popularity", "liking", "catalogue", "least_squares"):
        if not (own := dict[str, Any](under(f"{name}/", old))):
            continue
        own["weight"] = extras.get(f"{name}_weight", 1.0)
        if name == "aspects":
            own |= _frozen(extras) | {"encoding": {"degree_power": 0.5}}
            penalty = config["aspect_shrinkage"] * extras["unit"]
            blocks[name] = "Aspects", own | {"regression": regression(penalty, "average_reader")}
        elif name == "neighbours":
            reading = {"activity_power": 0.5, "least_interest": config["dislike_weight"]}
            blocks[name] = "PastItems", _history_product(own, shape) | reading | {"most_listed": 5}
        elif name == "catalogue":
            tables = (n for n in ("chances", "unsmoothed") if n in extras)
            blocks[name] = "Choice", own | {n: pad_to(extras[n], shape[1]) for n in tables}
        elif name == "least_squares":
            penalty = config["choice_shrinkage"] * extras["noise"]
            blocks[name] = "LeastSquares", own | {"regression": regression(penalty, "average_user")}
        else:
            blocks[name] = "Liking" if name == "liking" else "Biases", own
    return blocks


def _factorization(
    config: dict[str, Any], old: _Arrays, extras: _Arrays, shape: tuple[int, int]
) -> tuple[_Blocks, dict[str, Any]]:
    """The frozen columns stood first, and the free ones after them."""
    blocks, n_frozen = _Blocks(), 0

    def factors(columns: slice) -> dict[str, Any]:
        sides = {name: old[name][:, columns] for name in ("user_factors", "item_factors")}
        return sides | {"item_biases": np.zeros(shape[1], np.float32)}

    if "aspects" in extras:
        encoding = {
            "pooled": config["polarity"] == "pooled",
            "plain": config["profile"] == "plain",
            "complaint_weight": config["complaint_weight"],
            "degree_power": config["prior_power"] * (config["target"] == "ranking"),
        }
        n_frozen = (2 - encoding["pooled"]) * len(extras["aspects"]) + len(extras["attributes"])
        form = {"encoding": encoding, "describes_users": config["prior_side"] == "user"}
        blocks["aspects"] = "Frozen", factors(slice(n_frozen)) | _frozen(extras) | form
    blocks["biases"] = _biases(old["item_biases"], shape)
    blocks["free"] = "FactorBlock", factors(slice(n_frozen, None))
    scaling = _renamed(extras, "mean", "spread", "frozen_unit", "frozen_weight")
    scaling |= _renamed(extras, item_degrees="item_counts", free_unit="noise")
    fields = _renamed(extras, "middle", "average_user") | {"scaling": scaling}
    return blocks, fields | _renamed(old, "user_biases", rating_range="scale")


def _hosvd_blocks(
    header: dict[str, Any], old: _Arrays, extras: _Arrays, shape: tuple[int, int]
) -> _Blocks:
    own = old | {
        "item_biases": np.zeros(shape[1], np.float32),
        "tensor": _renamed(extras, "users", "levels", "items", "values"),
        "axes": _renamed(extras, "item_scales", "level_grades", "categories", "category_starts"),
        "projection": _renamed(extras, "item_vectors", "level_mix", "columns", "loadings", "core"),
    }
    kind = "LevelByLevel" if header["scorer"] == "LevelFactors" else "Reconstruction"
    return {"reconstruction": (kind, own), "popularity": _biases(old["item_biases"], shape)}


def _history_product(old: _Arrays, shape: tuple[int, int]) -> dict[str, Any]:
    """The weights were dense, or a table for each past item, scored item or piece of a row."""
    weights: Any = old["weights"]
    size = old["starts"][-1]
    entries = old["values"][:size], old["columns"][:size], old["starts"]
    history = sparse.csr_array(entries, (shape[0], len(weights)))
    if "sources" in old:
        weights = from_table(old["sources"], weights, shape[1]).T.tocsr()
    elif "targets" in old:
        weights = from_table(old["targets"], weights, shape[1])
    if "owners" in old:
        _, firsts = np.unique(old["owners"], return_index=True)
        starts = weights.indptr[np.append(firsts, len(old["owners"]))]
        weights = sparse.csr_array((weights.data, weights.indices, starts), (len(firsts), shape[1]))
        history = history[:, firsts]
    return {"history": history, "weights": weights}


def _frozen(extras: _Arrays) -> dict[str, Any]:
    vocabulary = _renamed(extras, "aspects", "attributes", idf="rarity")
    return _renamed(extras, "praise", "complaints") | {"vocabulary": vocabulary}


def _biases(biases: np.ndarray, shape: tuple[int, int]) -> tuple[str, dict[str, Any]]:
    users, items = (np.zeros((size, 0), np.float32) for size in shape)
    return "Biases", {"user_factors": users, "item_factors": items, "item_biases": biases}


def _renamed(arrays: _Arrays, *kept: str, **renamed: str) -> dict[str, Any]:
    """Those of the named arrays that there are, each under its own name or under a new one."""
    names = {name: name for name in kept} | renamed
    return {new: arrays[old] for new, old in names.items() if old in arrays}


STEPS = from_version_1, from_version_2
