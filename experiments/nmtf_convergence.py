"""The convergence plot of Chen, Zhang and Yu (2022): the published loss under each solver.

python experiments/nmtf_convergence.py [--ratings=F --aspects=F | --reviews=F] --plot=F
python experiments/nmtf_convergence.py --images=FOLDER  # as zero_shot.py's --data
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from absl import app, flags, logging

import jaxrec
from jaxrec.linalg.rows import unit_rows
from jaxrec.methods.nmtf import factorize

if __package__:
    from experiments import zero_shot
    from experiments.nmtf import VARIANTS, define_sources, read
else:  # Run as a file, whose folder is on the path.
    import zero_shot
    from nmtf import VARIANTS, define_sources, read

SOLVERS = ("multiplicative", "coordinate", "optax")


def losses(feedback: jaxrec.Feedback, epochs: int, names: Sequence[str]) -> pd.DataFrame:
    """A row for each epoch, and a column for each variant and solver."""
    curves = {}
    for name in names:
        for solver in SOLVERS:
            model = jaxrec.fit(VARIANTS[name].paper(solver=solver, epochs=epochs), feedback)
            curves[name, solver] = model.loss_history.set_index("epoch").loss
    return pd.DataFrame(curves)


def image_losses(task: zero_shot.Task, epochs: int, names: Sequence[str]) -> pd.DataFrame:
    """The same for X = features x seen images, where V1 holds each image's class attributes."""
    is_seen, curves = ~np.isin(task.labels, task.unseen), {}
    matrix = unit_rows(np.sqrt(np.float32(task.features[is_seen]))).T
    known = unit_rows(np.float32(task.attributes))[task.labels[is_seen]]
    for name in names:
        for solver in SOLVERS:
            config = VARIANTS[name].paper(solver=solver, epochs=epochs)
            frozen = known if hasattr(config, "prior_side") else None
            curves[name, solver] = factorize(config, matrix, frozen)[1]
    return pd.DataFrame(curves, index=range(1, epochs + 1))


def plot(table: pd.DataFrame) -> Any:
    from matplotlib.figure import Figure

    names = table.columns.unique(0)
    figure = Figure(figsize=(3 * len(names), 3.6), layout="constrained")
    row = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes, name in zip(row, names, strict=True):
        for solver, style in zip(SOLVERS, ("-", "--", ":"), strict=True):
            axes.plot(table[name, solver], style, label=solver)
        axes.set(title=name.upper().replace("_", "-"), xlabel="Epoch", xscale="log")
        axes.grid(alpha=0.3)
    low, high = table.min().min(), table.xs("multiplicative", axis=1, level=1).max().max()
    margin = 0.1 * (high - low)  # An optimizer's first steps may lie far above the rest.
    row[0].set(ylabel="Squared error", ylim=(low - margin, high + margin))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    logging.set_verbosity(logging.WARNING)
    try:
        if given.images:
            table = image_losses(zero_shot.read(Path(given.images)), given.epochs, list(VARIANTS))
        else:
            table = losses(read(given), given.epochs, list(VARIANTS))
    except jaxrec.JaxrecError as error:
        raise SystemExit(str(error)) from None
    print(table.iloc[[0, len(table) // 10, -1]].T.round(1).to_string())
    plot(table).savefig(given.plot, dpi=150)


if __name__ == "__main__":
    define_sources()
    flags.DEFINE_string("images", None, "A folder of features or images, in place of feedback.")
    flags.DEFINE_integer("epochs", 200, "Epochs for each solver.", lower_bound=1)
    flags.DEFINE_string("plot", "nmtf_convergence.png", "Where to save the plot.")
    app.run(main)
