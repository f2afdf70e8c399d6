"""The commands that ask something of a saved model."""

import json
from typing import Any

import pandas as pd
from absl.flags import FlagValues

import jaxrec
from jaxrec.cli import options
from jaxrec.cli.devices import mesh_of, writes_output
from jaxrec.cli.extractor import extractor_of
from jaxrec.cli.inputs import check_out, feedback_from
from jaxrec.cli.output import write_table, write_text
from jaxrec.data.io.reading import read_any_kind, read_candidates, read_pairs
from jaxrec.model.item_table import read_item_table


def recommend(flags: FlagValues) -> None:
    check_out(flags)
    mesh = mesh_of(flags)
    model, layout = jaxrec.load(flags.model_file), options.layout_of(flags)
    lists = model.recommend(
        flags.users,
        flags.k,
        history=_history(flags, model),
        candidates=_read(flags.candidates, read_candidates, layout),
        exclude=_read(flags.exclude, read_pairs, layout),
        include_seen=flags.include_seen,
        item_table=_item_table(flags, model),
        explain=flags.language or flags.explain,
        mesh=mesh,
    )
    if writes_output():
        write_table(lists, flags.out)


def predict(flags: FlagValues) -> None:
    check_out(flags)
    pairs = read_pairs(flags.pairs, **options.layout_of(flags))
    write_table(jaxrec.load(flags.model_file).predict(pairs), flags.out)


def evaluate(flags: FlagValues) -> None:
    check_out(flags)
    mesh = mesh_of(flags)
    exclude = _read(flags.exclude, read_pairs, options.layout_of(flags))
    model = jaxrec.load(flags.model_file)
    test = feedback_from(options.sources_of(flags) | _reading(flags, model))
    figures = jaxrec.evaluate(
        model,
        test,
        k=options.whole_numbers(flags, "k"),
        exclude=exclude,
        history=_history(flags, model),
        candidates=_read(flags.candidates, read_candidates, options.layout_of(flags)),
        mesh=mesh,
        **{name: getattr(flags, name) for name in ("negatives", "seen_comparisons", "per", "seed")},
    )
    if not writes_output():
        return
    if flags.per is not None:
        table = pd.DataFrame(figures).reset_index()
        if flags.json:
            write_text(table.to_json(orient="records", double_precision=15), flags.out)
        else:
            write_table(table, flags.out)
    elif not flags.json:
        values = pd.Series([round(value, 6) for value in figures.values()], dtype=object)
        write_table(pd.DataFrame({"metric": list(figures), "value": values}), flags.out)
    else:
        write_text(json.dumps(figures), flags.out)


def explain(flags: FlagValues) -> None:
    check_out(flags)
    model = jaxrec.load(flags.model_file)
    parts = model.explain(flags.user, flags.item, item_table=_item_table(flags, model))
    write_table(parts, flags.out)


def _history(flags: FlagValues, model: "jaxrec.Model") -> "jaxrec.Feedback | None":
    return _read(flags.history, read_any_kind, _reading(flags, model) | {"trained_on": model.kinds})


def _item_table(flags: FlagValues, model: "jaxrec.Model") -> pd.DataFrame | None:
    return _read(
        flags.item_table, read_item_table, options.layout_of(flags) | {"items": model.items}
    )


def _reading(flags: FlagValues, model: "jaxrec.Model") -> dict[str, Any]:
    """The options of reading. Unless they say otherwise, repeats add up if they did in training."""
    given = options.reading_of(flags) | {"extractor": extractor_of(flags)}
    is_open = all(given[name] is None for name in ("counts", "scale"))
    return given | {"counts": model.rating_scale.counts} if is_open else given


def _read(path: str | None, reader: Any, how: dict[str, Any]) -> Any:
    return None if path is None else reader(path, **how)
