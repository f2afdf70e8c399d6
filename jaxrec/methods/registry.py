"""Every method, by the name that the command line and saved models use."""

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
