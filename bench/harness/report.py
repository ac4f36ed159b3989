"""The results as Markdown tables, and as a chart."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

from harness.loaders import LOADERS, OURS
from harness.measure import Figures
from harness.workloads import Workload


@dataclass
class Result:
    workload: Workload
    threads: int
    figures: dict[str, Figures]
    operations: float  # In the first timed request, if every product were computed directly.

    def best_peer(self, figure: Callable[[Figures], float]) -> float:
        return min(figure(figures) for name, figures in self.figures.items() if name != OURS)

    @property
    def ratio(self) -> float:
        return self.best_peer(lambda figures: figures.mean) / self.figures[OURS].mean


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table(header: list[str], rows: Iterable[str]) -> str:
    return "\n".join([row(*header), row("---", *["---:"] * (len(header) - 1)), *rows])


def ms(seconds: float) -> str:
    return f"{float(f'{seconds * 1e3:.3g}'):g}"


def speed_table(results: list[Result], peak_gflops: float) -> str:
    """The share of the peak is shown only where the operations have been counted."""
    peers = list(dict.fromkeys(name for result in results for name in result.figures))[1:]
    counted = all(result.operations for result in results)
    rows = []
    for result in results:
        ours = result.figures[OURS]
        times = [
            ms(result.figures[name].mean) if name in result.figures else "fails" for name in peers
        ]
        share = result.operations / ours.latencies[0] / (peak_gflops * 1e9 * result.threads)
        tails = ms(ours.p99), ms(result.best_peer(lambda figures: figures.p99))
        rows.append(
            row(
                result.workload.name,
                ms(ours.mean),
                *times,
                f"**{result.ratio:.2f}**",
                *tails,
                *[f"{share:.0%}"] * counted,
            )
        )
    groups = list(dict.fromkeys(result.workload.group for result in results))
    for group in [*groups * (len(groups) > 1), "All"]:
        mean = geometric_mean(
            result.ratio for result in results if group in (result.workload.group, "All")
        )
        rows.append(
            row(f"*{group}*", *[""] * (1 + len(peers)), f"**{mean:.2f}**", *[""] * (2 + counted))
        )
    titles = [LOADERS[name].title for name in [OURS, *peers]]
    return table(["Workload", *titles, "Ratio", "p99", "Peer's p99", *["Of peak"] * counted], rows)


def footprint_table(results: list[Result]) -> str:
    rows = []
    for result in results:
        ours = result.figures[OURS]
        loads = ms(ours.load), ms(result.best_peer(lambda figures: figures.load))
        firsts = ms(ours.first), ms(result.best_peer(lambda figures: figures.first))
        sizes = ours.private_bytes, result.best_peer(lambda figures: figures.private_bytes)
        measured = (f"{size / 2**20:.1f}" if size else "" for size in sizes)
        rows.append(row(result.workload.name, *loads, *firsts, *measured))
    return table(
        ["Workload", "Load", "Peer's", "First result", "Peer's", "Private MiB", "Peer's"], rows
    )


def draw_chart(results: list[Result], path: Path) -> None:
    figure, axes = import_module("matplotlib.pyplot").subplots(figsize=(8, 6), layout="constrained")
    counts = sorted({result.threads for result in results})
    names = list(dict.fromkeys(result.workload.name for result in results))
    height = 0.8 / len(counts)
    for place, threads in enumerate(counts):
        ratios = [result.ratio for result in results if result.threads == threads]
        places = [i - 0.4 + (place + 0.5) * height for i in range(len(names))]
        bars = axes.barh(places, ratios, height, label=f"{threads} thread{'s' * (threads > 1)}")
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(names)), names)
    axes.set_xlabel("The faster peer's time over vmexe's")
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(path, dpi=100)
