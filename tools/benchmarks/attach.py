"""Attaching to a C++ program for 15 s at 999 Hz, to an SVG; and to Node, with inlined frames."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from measure import SCORCH, Cost, compile_service, measure, missing, running, scratch, table

SECONDS, NODE_SECONDS = 15, 4
NODE_WORK = """
for (;;) {
    const rows = Array.from({length: 2000}, (_, id) => ({id, name: "n" + Math.random()}));
    JSON.parse(JSON.stringify(rows)).sort((left, right) => left.name.localeCompare(right.name));
}
"""


def row(label: str, costs: Sequence[Cost], seconds: int, files: Sequence[Path]) -> list[str]:
    return [
        label,
        f"{sum(cost.cpu for cost in costs):.3f} s",
        f"{max(cost.mib for cost in costs):.0f} MiB",
        f"{sum(cost.wall for cost in costs) - seconds:.2f} s",
        f"{sum(file.stat().st_size for file in files) / 2**20:.1f} MiB",
    ]


def with_scorch(folder: Path, pid: int, seconds: int, *flags: str) -> tuple[Cost, Sequence[Path]]:
    picture = folder / "scorch.svg"
    return measure(SCORCH, "-p", pid, "-d", seconds, "-F", 999, "-o", picture, *flags), [picture]


def with_perf(folder: Path, pid: int, seconds: int, *flags: str) -> tuple[list[Cost], list[Path]]:
    files = [folder / name for name in ("perf.data", "perf.txt", "perf.folded", "perf.svg")]
    data, text, folded, picture = files
    sampling = ("-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf", "--no-buildid-cache")
    costs = [
        measure("perf", "record", *sampling, "-p", pid, "-o", data, "--", "sleep", seconds),
        measure("perf", "script", *flags, "-i", data, output=text),
    ]
    if not missing("stackcollapse-perf.pl", "flamegraph.pl"):
        costs.append(measure("stackcollapse-perf.pl", text, output=folded))
        costs.append(measure("flamegraph.pl", folded, output=picture))
    return costs, [file for file in files if file.exists()]


def compare(label: str, folder: Path, pid: int, seconds: int, *flags: str) -> list[list[str]]:
    ours, files = with_scorch(folder, pid, seconds, *flags)
    rows = [row(f"{label}: scorch", [ours], seconds, files)]
    if missing("perf"):
        return rows
    theirs, files = with_perf(folder, pid, seconds, *flags)
    rows.append(row(f"{label}: perf record, perf script", theirs[:2], seconds, files[:2]))
    if len(theirs) > 2:
        rows.append(row(f"{label}: the same with FlameGraph", theirs, seconds, files))
    rows[0].append("1")
    for peer, costs in zip(rows[1:], (theirs[:2], theirs)):
        peer.append(f"{sum(cost.cpu for cost in costs) / ours.cpu:.1f}")
    return rows


def run() -> str:
    rows = [["Profiler", "CPU", "Peak memory", "Beyond the length", "On disk", "CPU ratio"]]
    with scratch() as folder:
        with running(compile_service(folder), 600) as pid:
            rows += compare("C++, no inlines", folder, pid, SECONDS, "--no-inline")
            cost, files = with_scorch(folder, pid, SECONDS)
            rows.append([*row("C++, inlines: scorch", [cost], SECONDS, files), ""])
        if shutil.which("node"):
            with running("node", "--perf-basic-prof", "-e", NODE_WORK, cwd=folder) as pid:
                time.sleep(1)
                rows += compare("Node, inlines", folder, pid, NODE_SECONDS)
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    skipped = missing("perf", "flamegraph.pl", "node")
    return table(*rows) + (f"\n\nSkipped, not on PATH: {', '.join(skipped)}." if skipped else "")
