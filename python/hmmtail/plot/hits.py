"""A scan's scores, beside what noise would give."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.calibration.calibration import calibrate
from hmmtail.errors import counted
from hmmtail.models.base import Model
from hmmtail.output.figure import OutputPath, check_path, gathering_cutoff, mark_cutoff, new_axes, save, score_label
from hmmtail.search.database import Database
from hmmtail.search.scan import scan
from hmmtail.search.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST, _FEWEST = 1000, 1e-4  # chance hits between which noise is drawn
_MARKED = 0.01
_LENGTHS = 24  # quantiles that stand for the targets' lengths


def scores(
    model: Model,
    sequences: Any,
    path: OutputPath = None,
    *,
    null: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> "Figure":
    """How many of the sequences reach each score, less its bias, and how many would if they were all noise.

    The score at which noise is expected to give 0.01 hits is marked, as is a profile's GA. The options are `kind`,
    `temperature`, `background` and `seed`, as for `scan`.
    """
    from matplotlib.ticker import MaxNLocator

    check_path(path)
    calibration, view = calibrate(model, **options), View.of(model)
    with Database.of(sequences, view.target_alphabet, threads) as targets:
        trials, lengths = view.trials(targets, None), np.array([view.window or 0])
        if not view.window:
            lengths = np.concatenate([slab.batch.lengths for slab in targets.slabs])
            lengths = np.quantile(lengths[lengths > 0], (np.arange(_LENGTHS) + 0.5) / _LENGTHS, method="nearest")
        ends = [calibration.threshold(min(n / trials, 0.5), lengths, threads=threads) for n in (_MOST, _FEWEST)]
        grid = np.linspace(np.median(ends[0]), ends[1][np.isfinite(ends[1])].max(), 200)
        found = scan(model, targets, score=grid[0], null=null, domains=False, threads=threads, **options)
        seen = np.sort([hit.score - hit.bias for hit in found])
    expected = trials * np.mean(10 ** calibration.log10_p(grid[:, None], lengths, threads=threads)[0], axis=1)

    rows = "locations" if view.window else "targets"
    x_label = score_label(model, "score less bias" if "composition" in found.summary.nulls else "score")
    figure, (axes,) = new_axes(
        f"{model.name} in {counted(targets.count, 'sequence')}",
        x_label,
        f"{rows} with at least this score",
    )
    counts = np.arange(len(seen), 0, -1)
    axes.step(
        np.append(grid[0], seen), np.append(counts[:1], counts)[: len(seen) + 1] if len(seen) else [0], label="found"
    )
    axes.plot(seen[-200:], counts[-200:], ".", color="C0", markersize=4)
    axes.plot(grid, expected, "--", color="C3", label="expected from noise")
    if (expected <= _MARKED).any():
        safe = grid[np.argmax(expected <= _MARKED)]
        axes.axvline(
            safe, color="C3", linewidth=0.8, label=f"{safe:.1f}: {np.sum(seen >= safe):,} found, {_MARKED} expected"
        )
    if (ga := gathering_cutoff(model, options.get("kind"))) is not None:
        mark_cutoff(axes, ga, f"GA {ga:g}")
    axes.set(yscale="log", ylim=(_FEWEST, None))
    axes.yaxis.set_major_formatter("{x:g}")
    # Strong hits lie far to the right. They must not squeeze the part where a cut-off is chosen.
    edge = 1.5 * max(abs(grid[-1]), abs(grid[0]), abs(ga or 0))
    if len(seen) and seen[-1] > 2 * edge:
        axes.set_xscale("symlog", linthresh=edge, linscale=2)
        near = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(grid[0], edge))
        far = [m * 10.0**e for e in range(10) for m in (1, 2, 5)]
        axes.set_xticks([*near[(near >= grid[0]) & (near <= edge)], *(x for x in far if 1.3 * edge < x <= seen[-1])])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.axvspan(edge, 1.1 * seen[-1], color="0.5", alpha=0.08, linewidth=0, label="scores on a log scale")
        axes.set_xlim(grid[0], 1.1 * seen[-1])
    axes.legend(frameon=False, loc="lower right")
    return save(figure, path)
