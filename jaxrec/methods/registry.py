"""Every method, by the name that the command line and saved models use."""

from typing import Any

from jaxrec.errors import InputError
from jaxrec.methods.baselines.config import ALS, EASE, NNGK, ItemKNN, PersonalRank, Popularity
from jaxrec.methods.config import Config
from jaxrec.methods.hosvd.config import HOSVD
from jaxrec.methods.jpr.config import BPR, CPR, JPR, PUSH
from jaxrec.methods.nmtf.config import FENMTF, NMF, NMTF, PENMTF

METHODS: dict[str, type[Config]] = {
    config.name: config
    for config in (
        *(JPR, CPR, PUSH),
        *(PENMTF, FENMTF, NMTF, NMF),
        HOSVD,
        *(Popularity, BPR, ALS, EASE, ItemKNN, NNGK, PersonalRank),
    )
}


def config_named(name: str, **settings: Any) -> Config:
    """The config for a name such as "jpr", or "jpr:paper" for the published form."""
    method, _, preset = name.partition(":")
    if method not in METHODS:
        raise InputError(f"No method is called {method!r}. Choose from {', '.join(METHODS)}.")
    if preset not in ("", "default", "paper"):
        raise InputError(f"A preset is default or paper, not {preset!r}.")
    return METHODS[method].paper(**settings) if preset == "paper" else METHODS[method](**settings)
