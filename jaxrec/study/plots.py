"""Plots. Each draws on `ax`, or else on a new pyplot figure, and returns the axes.

Ids, aspects and labels are shown literally: `$x$` is not mathematics.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.evaluation.held_out import evaluate
from jaxrec.model.model import Model
from jaxrec.study.comparison import Comparison

Models = Model | Mapping[str, Model]

_MAIN, _AGAINST, _MUTED = "tab:blue", "tab:red", "tab:gray"


def convergence(models: Models, column: str = "loss", *, ax: Any = None) -> Any:
    """A column of each model's `loss_history` against the epoch."""
    curves = {}
    for label, model in _labelled(models).items():
        if column not in model.loss_history:
            raise InputError(
                f"The history of {label} has no {column!r}: {list(model.loss_history)}."
            )
        curves[label] = model.loss_history.epoch, model.loss_history[column]
    return _curves(curves, ax, "epoch", column)


def metric_against_k(
    models: Models,
    test: Feedback,
    metric: str = "recall",
    ks: Iterable[int] = (1, 2, 5, 10, 20),
    *,
    ax: Any = None,
) -> Any:
    """A metric, named without its `@k`, as lists grow."""
    ks, curves = list(ks), {}
    for label, model in _labelled(models).items():
        figures = evaluate(model, test, k=ks)
        values = [figures.get(f"{metric}@{k}") for k in ks]
        if None in values:
            raise InputError(f"`evaluate` gives no {metric}@k for this test feedback.")
        curves[label] = ks, values
    ax = _curves(curves, ax, "k", f"{metric}@k")
    ax.set(xticks=ks, ylim=(0, None))
    return ax


def comparison(result: Comparison, metric: str | None = None, *, ax: Any = None) -> Any:
    """Each method's mean with its 95% interval. The leaders are in colour."""
    metric = metric or result.record["options"]["metrics"][0]
    rows = result.summary[result.summary.metric == metric]
    if rows.empty:
        raise InputError(f"The comparison has no metric {metric!r}.")
    ax, leaders = _axes(ax, len(rows)), result.leaders(metric)
    for n, row in enumerate(rows.itertuples()):
        colour = _MAIN if row.method in leaders else _MUTED
        ax.errorbar(row.mean, n, xerr=row.margin, fmt="o", color=colour, capsize=3)
    return _rows(ax, rows.method, f"{metric}, with 95% intervals")


def aspect_profile(model: Model, user: Any, n: int = 12, *, ax: Any = None) -> Any:
    """The `n` aspects and attributes that weigh most in a user's scores."""
    weights = model.aspect_profile(user).head(n)
    ax = _axes(ax, len(weights))
    ax.barh(range(len(weights)), weights.weight, color=_MAIN)
    ax.set_title(f"What {user} cares about", parse_math=False)
    return _rows(ax, weights.aspect, "weight")


def explanation(model: Model, user: Any, item: Any, n: int = 18, *, ax: Any = None) -> Any:
    """The parts of one score. Those past the first `n` are added together."""
    parts = model.explain(user, item)
    labels, kinds, values = list(parts.part), list(parts.kind), parts.contribution.to_numpy(float)
    for row in parts[parts.praise.notna()].itertuples():
        labels[row.Index] += f" (+{row.praise}, -{row.complaints})"
    if len(parts) > n:
        labels, kinds = [*labels[:n], f"{len(parts) - n} more"], [*kinds[:n], "rest"]
        values = np.append(values[:n], values[n:].sum())
    ax = _axes(ax, len(values))
    colours = [
        _MUTED if kind == "rest" else _AGAINST if value < 0 or kind == "drawback" else _MAIN
        for kind, value in zip(kinds, values, strict=True)
    ]
    bars = ax.barh(range(len(values)), values, color=colours)
    notes = [k if k == "drawback" else f"{v:.2g}" for k, v in zip(kinds, values, strict=True)]
    ax.bar_label(bars, notes, padding=3, fontsize="small")
    ax.margins(x=0.15)
    ax.set_title(f"Why {item} for {user}", parse_math=False)
    return _rows(ax, labels, f"contribution to the score of {values.sum():.3g}")


def singular_values(values: ArrayLike, threshold: float = 0.5, *, ax: Any = None) -> Any:
    """All of a mode's singular values, and the fewest that reach `threshold` of their sum."""
    values = np.sort(np.asarray(values, float))[::-1]
    kept = int(np.searchsorted(np.cumsum(values), threshold * values.sum() * (1 - 1e-6))) + 1
    ax, places = _axes(ax), np.arange(1, len(values) + 1)
    ax.plot(places[:kept], values[:kept], ".", color=_MAIN, label=f"{kept} kept")
    ax.plot(places[kept:], values[kept:], ".", color=_MUTED, label="cut")
    ax.axvline(kept + 0.5, color=_AGAINST, linestyle="--", label=f"{threshold:.0%} of the sum")
    ax.set(xlabel="place", ylabel="singular value", ylim=(0, None))
    ax.legend()
    return ax


def _labelled(models: Models) -> Mapping[str, Model]:
    return {models.config.name: models} if isinstance(models, Model) else models


def _axes(ax: Any, rows: int = 10) -> Any:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise InputError("Plots need Matplotlib: pip install matplotlib") from error
    return pyplot.subplots(figsize=(6.4, 1.2 + 0.28 * rows), layout="constrained")[1]


def _curves(curves: Mapping[str, tuple], ax: Any, x_label: str, y_label: str) -> Any:
    ax = _axes(ax)
    lines = [ax.plot(*curve, marker=".")[0] for curve in curves.values()]
    for text in ax.legend(lines, list(curves)).get_texts():
        text.set_parse_math(False)
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.locator_params("x", integer=True)
    ax.grid(alpha=0.3)
    return ax


def _rows(ax: Any, labels: Iterable[str], x_label: str) -> Any:
    """Names the rows, with the first on top."""
    labels = list(labels)
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set(xlabel=x_label, ylim=(len(labels) - 0.4, -0.6), axisbelow=True)
    ax.grid(axis="x", alpha=0.3)
    return ax
