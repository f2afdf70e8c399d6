"""Writing tables to standard output or to a file."""

import logging
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from jaxrec.errors import InputError
from jaxrec.files import replacing

_log = logging.getLogger(__name__)
_FORMULA = re.compile(r"\s*(=|[-+@].*[(|!])", re.DOTALL)


def write_text(text: str, out: str | None) -> None:
    if out is None:
        print(text)
        return
    with replacing(out) as path:
        path.write_text(text + "\n", "utf-8")


def write_table(table: pd.DataFrame, out: str | None) -> None:
    """CSV, or JSON Lines or Parquet if `out` ends that way."""
    if out is None:
        _guarded(table).to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    suffix = Path(out.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".npz"):
        raise InputError(f"--out must be a .csv, .jsonl or .parquet file, not {suffix}.")
    with replacing(out) as path:
        if suffix == ".parquet":
            _write_parquet(table, path)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table.to_json(path, orient="records", lines=suffix != ".json", double_precision=15)
        else:
            _guarded(table).to_csv(path, index=False, sep="\t" if suffix == ".tsv" else ",")


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    import duckdb

    text = {name: object for name in table if pd.api.types.is_string_dtype(table[name].dtype)}
    try:
        with duckdb.connect() as database:
            database.from_df(table.astype(text)).write_parquet(str(path))
    except duckdb.IOException as error:
        raise OSError(str(error)) from error


def _guarded(table: pd.DataFrame) -> pd.DataFrame:
    """Puts ' before text that a spreadsheet would run as a formula."""
    for name in table.select_dtypes(exclude=np.number):
        risky = [cell for cell in table[name].unique() if _FORMULA.match(str(cell))]
        if risky:
            _log.warning(
                "A spreadsheet would run the %s %r, so the CSV puts ' before it and its like. "
                "For exact text, write --out=FILE.jsonl or .parquet.", name, risky[0],
            )  # fmt: skip
            cells = table[name].astype(str)
            table = table.assign(**{name: cells.mask(cells.isin(risky), "'" + cells)})
    return table
