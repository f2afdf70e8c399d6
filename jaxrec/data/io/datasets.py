"""Published data sets, downloaded once into the user's cache folder."""

import os
from pathlib import Path
from typing import NamedTuple

from jaxrec.errors import InputError


class Download(NamedTuple):
    url: str
    md5: str
    ratings_file: str


_GROUPLENS = "https://files.grouplens.org/datasets/movielens/"
DATASETS = {
    name: Download(f"{_GROUPLENS}{name}.zip", md5, ratings_file)
    for name, md5, ratings_file in [
        ("ml-100k", "0e33842e24a9c977be4e0107933c0723", "ml-100k/u.data"),
        ("ml-1m", "c4d9eecfca2ab87c1945afe126590906", "ml-1m/ratings.dat"),
        ("ml-10m", "ce571fd55effeba0271552578f2648bd", "ml-10M100K/ratings.dat"),
        ("ml-32m", "d472be332d4daa821edc399621853b57", "ml-32m/ratings.csv"),
    ]
}


def fetch_dataset(name: str, folder: str | os.PathLike[str] | None = None) -> Path:
    """Returns the path of a MovieLens ratings file, downloading and checking it if need be.

    MovieLens is GroupLens's (Harper and Konstan 2015), for research use under its own terms.

    Args:
        name: ml-100k, ml-1m, ml-10m or ml-32m.
        folder: where to keep it; by default $JAXREC_DATA, or else the user's cache folder.
    """
    import pooch  # Slow to import, and seldom needed.

    if name not in DATASETS:
        raise InputError(f"No data set is called {name!r}. Choose from {', '.join(DATASETS)}.")
    url, md5, ratings_file = DATASETS[name]
    try:
        (path,) = pooch.retrieve(
            url,
            known_hash=f"md5:{md5}",
            fname=f"{name}.zip",
            path=folder or os.environ.get("JAXREC_DATA") or pooch.os_cache("jaxrec"),
            processor=pooch.Unzip(members=[ratings_file]),
        )
    except ValueError as error:
        raise InputError(f"{url} does not match its published checksum. Try again.") from error
    except OSError as error:
        raise InputError(
            f"Cannot fetch {url} ({type(error).__name__}). Download it, and pass the path of "
            f"{ratings_file} instead."
        ) from error
    return Path(path)
