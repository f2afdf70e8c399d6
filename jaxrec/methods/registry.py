"""Every method, by the name that the command line and saved models use."""

from jaxrec.methods.baselines.config import Popularity
from jaxrec.methods.config import Config
from jaxrec.methods.jpr.config import BPR, CPR, JPR, PUSH

METHODS: dict[str, type[Config]] = {
    config.name: config
    for config in (
        JPR,
        CPR,
        PUSH,
        BPR,
        Popularity,
    )
}
