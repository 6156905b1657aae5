"""What each event costs the target and scorch, and what a flood of context switches does."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import SCORCH, WORKLOADS, call, measure, scratch, table

ROUNDS = 3
COUNT = 100_000
FLOOD_SECONDS = 2


@dataclass
class Run:
    printed: list[float]
    cpu: float  # of scorch and the target together
    mib: float
    lost: int
    folded: str


def compile_workload(folder: Path, source: str) -> Path:
    program = folder / Path(source).stem
    compiler = "g++" if source.endswith(".cpp") else "gcc"
    call(compiler, "-O2", "-pthread", "-D_GNU_SOURCE", WORKLOADS / source, "-o", program)
    return program


def record(folder: Path, flags: Sequence[str], command: Sequence[object]) -> Run:
    output, stats, folded = (folder / name for name in ("output", "stats.json", "a.folded"))
    cost = measure(SCORCH, *flags, "-o", folded, "--stats", stats, "--", *command, output=output)
    printed = [float(word) for word in output.read_text().split()]
    lost = json.loads(stats.read_text())["lost"]
    return Run(printed, cost.cpu, cost.mib, lost, folded.read_text())


def per_event(
    folder: Path,
    flags: Sequence[str],
    command: Sequence[object],
    events: Callable[[list[float]], float],
) -> list[str]:
    """The workload prints its own CPU time last. The cheapest run is the least disturbed."""
    alone = [[float(word) for word in call(*command).split()] for _ in range(ROUNDS)]
    bare = min(printed[-1] / events(printed) for printed in alone)
    runs = [record(folder, flags, command) for _ in range(ROUNDS)]
    target = min(run.printed[-1] / events(run.printed) for run in runs)
    ours = min((run.cpu - run.printed[-1]) / events(run.printed) for run in runs)
    times = [f"{seconds * 1e6:.2f}" for seconds in (bare, target - bare, ours)]
    return [*times, f"{max(run.lost for run in runs):,}"]


def flood(folder: Path, ping: Sequence[object]) -> str:
    run = record(folder, ["-e", "wall"], ping)
    trips, seconds, _ = run.printed
    lines = [line for line in run.folded.splitlines() if ";ping" in line]
    reported = sum(int(line.rsplit(" ", 1)[1]) for line in lines) / 1e6
    return (
        f"`-e wall` at {2 * trips / seconds:,.0f} switches a second: {run.mib:.0f} MiB at most, "
        f"{run.lost:,} events lost, and {reported / seconds:.1%} of the thread's time under `ping`."
    )


def run() -> str:
    if os.geteuid():
        return "Skipped: needs root."
    with scratch() as folder:
        waits, leaks, events = (
            compile_workload(folder, source) for source in ("waits.c", "leaks.cpp", "events.cpp")
        )
        one_cpu = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
        ping = (*one_cpu, waits, "ping", FLOOD_SECONDS)
        rows = [["Mode", "Event", "Alone, µs", "Added to the target", "In scorch", "Most lost"]]
        for mode in ("offcpu", "wall", "offcpu --wakers"):
            costs = per_event(folder, ["-e", *mode.split()], ping, lambda printed: 2 * printed[0])
            rows.append([f"`{mode}`", "a context switch", *costs])
        for mode, event, command in (
            ("alloc", "a `malloc` and its `free`", (leaks, "now", COUNT)),
            ("leak", "a `malloc` and its `free`", (leaks, "now", COUNT)),
            ("page-faults", "a fault", (events, COUNT, 0, 0)),
            ("syscalls:*", "a system call", (events, 1, COUNT // 2, 0)),
            (f"uprobe:{events}:shop::price", "a call", (events, 1, 0, COUNT)),
        ):
            costs = per_event(folder, ["-e", mode], command, lambda _: COUNT)
            rows.append([f"`{'uprobe' if 'uprobe' in mode else mode}`", event, *costs])
        return f"{table(*rows)}\n\n{flood(folder, ping)}"
