"""Every method, by the name that the command line and saved models use."""

from typing import Any

from jaxrec.errors import InputError
from jaxrec.methods.baselines.config import (
    ALS,
    EASE,
    NNGK,
    BradleyTerry,
    ContentKNN,
    ItemKNN,
    PersonalRank,
    Popularity,
    RatingBiases,
)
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
        *(BradleyTerry, ContentKNN, RatingBiases),
    )
}


def imported_configs(base: type[Config] = Config) -> dict[str, type[Config]]:
    """Every config that is imported, by name. Ours stand, and of others the latest defined."""
    found: dict[str, type[Config]] = {}
    for cls in base.__subclasses__():
        found |= ({cls.name: cls} if hasattr(cls, "method") else {}) | imported_configs(cls)
    return found | METHODS


def config_named(name: str, **settings: Any) -> Config:
    """The config for a name such as "jpr", or "jpr:paper" for the published form."""
    method, _, preset = name.partition(":")
    if (cls := imported_configs().get(method)) is None:
        raise InputError(f"No method is called {method!r}. Choose from {', '.join(METHODS)}.")
    if preset not in ("", "default", "paper"):
        raise InputError(f"A preset is default or paper, not {preset!r}.")
    return cls.paper(**settings) if preset == "paper" else cls(**settings)


def as_config(given: object, function: str) -> Config:
    """A config, from itself or from its name. Anything else is refused for this function."""
    if isinstance(given, type) and issubclass(given, Config):
        raise InputError(f"{function} takes a config, and not its class: write {given.__name__}().")
    if not isinstance(given, Config | str):
        raise InputError(
            f"{function} takes a config such as JPR(), or its name, and not {type(given).__name__}."
        )
    return config_named(given) if isinstance(given, str) else given
