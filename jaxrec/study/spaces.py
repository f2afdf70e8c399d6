"""Where tuning looks. Nearly all of these settings are traced, so trials compile nothing."""

from jaxrec.methods.baselines.config import ALS, EASE, NNGK, ItemKNN, PersonalRank
from jaxrec.methods.config import Config
from jaxrec.methods.hosvd.config import HOSVD
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.nmtf.config import FactorizationConfig, PriorConfig

Range = tuple[float, float]

# A number n stands for the range from the config's own value divided by n, to n times that value.
_SPACES: dict[type[Config], dict[str, Range | float]] = {
    PairwiseConfig: {"learning_rate": 5, "regularization": 8},
    JPR: {
        "pair_weight": 4,
        "push_weight": 4,
        "choice_weight": 5,
        "choice_shrinkage": 2,
        "temperature": 2,
        "dislike_weight": (0.02, 1),
    },
    FactorizationConfig: {
        "regularization": 3,
        "degree_power": (0, 0.5),
        "dislike_target": (0, 1),
        "bias_regularization": 5,
    },
    PriorConfig: {"prior_regularization": 20, "prior_power": (0, 1), "prior_share": (0.1, 0.7)},
    HOSVD: {
        "shrinkage": 5,
        "level_sharing": (0, 1),
        "dislike_weight": (0.05, 1),
        "degree_power": (0, 0.5),
    },
    ALS: {"confidence": 10, "regularization": 10},
    EASE: {"regularization": 20},
    ItemKNN: {"shrinkage": (0.1, 1000), "popularity_discount": (0, 1), "activity_discount": (0, 1)},
    NNGK: {"assumed_agreements": 10, "overlap_power": (0, 5), "unseen_weight": 10},
    PersonalRank: {"restart": (0.05, 0.95), "shrinkage": 10, "popularity_discount": (0, 1)},
}


def space_of(config: Config) -> dict[str, Range]:
    """A range for each setting worth searching. One that the config switches off stays off."""
    spaces = (space for family, space in _SPACES.items() if isinstance(config, family))
    ranges = {}
    for name, span in (entry for space in spaces for entry in space.items()):
        if value := getattr(config, name, 0):
            ranges[name] = span if isinstance(span, tuple) else (value / span, value * span)
    return ranges
