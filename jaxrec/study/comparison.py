"""The result of `compare`, and its tables."""

import dataclasses
import functools
import html
import json
import math
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from jaxrec.evaluation.held_out import merit
from jaxrec.study.statistics import interval, paired_tests

_TIMES = {"fit_seconds": "fit (s)", "recommend_seconds": "recommend (s)"}
_LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Printing it gives the table.

    Attributes:
        runs: a row for each method, fold and seed, with the figures of `evaluate` and the times.
        by_user: a row for each method and user, averaged over the runs that test the user.
        record: the configs, options, versions, device and the data's hash; see `repeat`.
    """

    runs: pd.DataFrame
    by_user: pd.DataFrame
    record: dict[str, Any]

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """Method, metric, mean and margin (of a 95% interval), over users or else over folds."""
        rows = []
        for method, runs in self.runs.drop(columns=["fold", "seed"]).groupby("method", sort=False):
            for metric in runs.drop(columns="method").dropna(axis=1, how="all"):
                over = "users" if metric in self.by_user else "folds"
                values = (self.by_user.loc[method] if over == "users" else runs)[metric].dropna()
                rows.append((method, metric, *interval(values.to_numpy()), over, len(values)))
        return pd.DataFrame(rows, columns=["method", "metric", "mean", "margin", "over", "n"])

    @functools.cached_property
    def by_seed(self) -> pd.DataFrame:
        """A row for each method and seed, with the table's metrics averaged over the folds."""
        metrics = self.record["options"]["metrics"]
        return self.runs.groupby(["method", "seed"], sort=False)[metrics].mean()

    @functools.cached_property
    def tests(self) -> pd.DataFrame:
        """For each metric and pair of methods: the difference, p, and p after Holm's correction."""
        tests = [
            paired_tests(self.by_user[metric].unstack("method")).assign(metric=metric)
            for metric in self.by_user
        ]
        columns = ["metric", "a", "b", "difference", "p", "p_holm"]
        return (
            pd.concat(tests, ignore_index=True)[columns] if tests else pd.DataFrame(columns=columns)
        )

    def leaders(self, metric: str) -> set[str]:
        """The best method, and those that a corrected test cannot tell from it at 5%."""
        means = self.summary[self.summary.metric == metric].set_index("method")["mean"]
        best = merit(metric, means).idxmax()
        close = self.tests[(self.tests.metric == metric) & (self.tests.p_holm >= 0.05)]
        return {best, *close.a[close.b == best], *close.b[close.a == best]}

    def __repr__(self) -> str:
        table = self._table(str, lambda cell: cell + "*", "±")
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
        return "\n".join([*lines, "", *self._notes("*")])

    def to_markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_|\[\]$~])", r"\\\1", html.escape(text, quote=False))

        head, *body = self._table(escape, lambda cell: f"**{cell}**", "±")
        lines = (f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))
        return "\n".join([*lines, "", *self._notes("Bold")])

    _repr_markdown_ = to_markdown

    def to_latex(self) -> str:
        """A table for the booktabs package."""
        head, *body = self._table(_latex, lambda cell: rf"\textbf{{{cell}}}", r"$\pm$")
        # An empty group keeps a label that starts with [ or * from the line break before it.
        head_line, *lines = ("{}" + " & ".join(row) + r" \\" for row in (head, *body))
        *caption, origin = map(_latex, self._notes("Bold"))
        return "\n".join(
            [
                f"% {origin}",
                r"\begin{table*}\centering",
                rf"\begin{{tabular}}{{l{'r' * (len(head) - 1)}}}",
                *(r"\toprule", head_line, r"\midrule", *lines, r"\bottomrule"),
                r"\end{tabular}",
                rf"\caption{{{' '.join(caption)}}}",
                r"\end{table*}",
            ]
        )

    def to_json(self) -> str:
        """The record, with the summary, the tests and every run."""
        frames = {"summary": self.summary, "tests": self.tests, "runs": self.runs}
        results = {
            name: frame.astype(object).where(frame.notna(), None).to_dict("records")
            for name, frame in frames.items()
        }
        return json.dumps(self.record | results, indent=1, default=repr)

    def _table(
        self, escape: Callable[[str], str], stress: Callable[[str], str], plus_minus: str
    ) -> list[list[str]]:
        metrics, figures = (
            self.record["options"]["metrics"],
            self.summary.set_index(["method", "metric"]),
        )

        def cell(method: str, metric: str) -> str:
            if (method, metric) not in figures.index:
                return "-"
            mean, margin = figures.loc[(method, metric), ["mean", "margin"]]
            if metric in _TIMES:
                return f"{mean:.2f}"
            text = f"{mean:.4f}" + ("" if math.isnan(margin) else f" {plus_minus} {margin:.4f}")
            return stress(text) if method in self.leaders(metric) else text

        body = (
            [escape(method), *(cell(method, metric) for metric in (*metrics, *_TIMES))]
            for method in self.record["methods"]
        )
        return [list(map(escape, ["method", *metrics, *_TIMES.values()])), *body]

    def _left_out(self) -> list[str]:
        reasons = {
            "unknown_rows": "test rows with a user or item that training lacks",
            "hidden_pairs": "test pairs that training has too",
            "outside_candidates": "test pairs that are not among the candidates",
        }
        counts = self.runs.groupby("method")[self.runs.columns.intersection(reasons)].sum().max()
        return [f"Left out: {counts[n]:,} {text}." for n, text in reasons.items() if counts.get(n)]

    def _protocol(self) -> list[str]:
        options, notes = self.record["options"], []
        if options["by"]:
            notes.append(f"Split by {options['by']}.")
        settings = [entry["config"] for entry in self.record["methods"].values()]
        targets = {each.get("target") for each in settings if "following_weight" in each}
        if options["by"] in ("last", "latest", "time") and targets == {"ranking"}:
            notes.append('JPR learns from the order of feedback with target="next" (--jpr.target).')
        if options["negatives"]:
            notes.append(f"Test items are ranked among {options['negatives']} sampled others.")
        if self.runs.seed.nunique() > 1:
            spread = self.by_seed.groupby("method").std().max()
            each = ", ".join(f"{value:.4f} for {name}" for name, value in spread.items())
            notes.append(f"The standard deviation over seeds is at most {each}.")
        return notes

    def _notes(self, mark: str) -> list[str]:
        record, n_folds = self.record, self.runs.groupby(["seed", "fold"]).ngroups
        versions = ", ".join(f"{name} {record['versions'][name]}" for name in ("jaxrec", "jax"))
        untested = [name for name in record["options"]["metrics"] if name not in self.by_user]
        return [
            f"Means with 95% intervals over users, on {n_folds} split{'s' * (n_folds > 1)}."
            + (f" For {', '.join(untested)}: over splits, with no test." if untested else ""),
            f"{mark}: the best, and any not told from it (paired t-tests, Holm's correction, 5%).",
            *self._protocol(),
            *self._left_out(),
            "Times are for one split and all users, with compilation.",
            f"Seed {record['options']['seed']}; {versions}; {record['device']}; "
            f"data {record['data_sha256'][:12]}.",
        ]


def _latex(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        word = _LATEX_WORDS.get(match[0])
        return rf"\{word}{{}}" if word else "\\" + match[0]

    return re.sub(r"[\\~^<>|&%$#_{}]", escape, text)
