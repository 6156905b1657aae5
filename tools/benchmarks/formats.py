"""render and collapse beside the FlameGraph scripts, on generated files."""

import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCORCH = Path(os.environ.get("SCORCH_BUILD", ROOT / "build")) / "src" / "cli" / "scorch"
STACKS, FUNCTIONS, PERF_BYTES = 200_000, 5_000, 100_000_000
ROUNDS = 5


def name(function: int) -> str:
    return f"space{function % 97}::function{function}"


def stacks() -> Iterator[list[int]]:
    """Stacks of 20 to 44 frames, each leaving an earlier one within its last 8."""
    chance = random.Random(1)
    known = [chance.choices(range(FUNCTIONS), k=32)]
    while True:
        stack = chance.choice(known)[: -chance.randint(1, 8)]
        depth = min(max(len(stack) + chance.randint(1, 8), 20), 44)
        known.append(stack + chance.choices(range(FUNCTIONS), k=depth - len(stack)))
        yield known[-1]


def write_folded(path: Path, count: int, in_order: bool) -> None:
    lines = [
        f"app;{';'.join(map(name, stack))} {1 + stack[-1] % 9}\n"
        for stack in islice(stacks(), count)
    ]
    path.write_text("".join(sorted(lines) if in_order else lines))


def write_perf_script(path: Path) -> None:
    """Samples drawn from 10,000 stacks, with four call sites in each function."""
    chance = random.Random(2)
    bodies = [
        "".join(
            f"\t{f * 256 + at % 4:16x} {name(f)}+{at % 4:#x} (/usr/lib/libapp{f % 9}.so)\n"
            for at, f in reversed(list(enumerate(stack)))
        )
        for stack in islice(stacks(), 10_000)
    ]
    with path.open("w") as out:
        size = sample = 0
        while size < PERF_BYTES:
            sample += 1
            header = f"app {100 + sample % 8} [00{sample % 4}] {sample / 999:.6f}: 1001001 cycles:"
            size += out.write(f"{header} \n{chance.choice(bodies)}\n")


def measure(command: list[str | Path], rounds: int) -> tuple[float, float]:
    """The least CPU seconds, and MiB at peak. GNU time keeps this process's size out of it."""
    results = []
    for _ in range(rounds):
        timed = subprocess.run(
            ["time", "-f", "%U %S %M", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=True,
        )
        user, system, kib = map(float, timed.stderr.split()[-3:])
        results.append((user + system, kib / 1024))
    return min(results)


def row(work: str, path: Path, arguments: list[str], script: str = "") -> str:
    seconds, mib = measure([SCORCH, *arguments, path], ROUNDS)
    peer = f"{script} skipped: not on PATH | " if script else " | "
    if script and shutil.which(script):
        peer_seconds, peer_mib = measure([script, path], 1)
        peer = f"{script}: {peer_seconds:.1f} s, {peer_mib:.0f} MiB | {peer_seconds / seconds:.0f}"
    size = path.stat().st_size / 1e6
    return f"| {work} ({size:.0f} MB) | {seconds:.2f} s, {mib:.0f} MiB | {peer} |"


def run() -> str:
    if not shutil.which("time"):
        return "Skipped: needs GNU time.\n"
    rows = ["| Work | scorch, CPU time | Peer | Times faster |", "|---|---|---|---|"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        write_folded(path, STACKS // 10, True)
        rows.append(row(f"`render`, {STACKS // 10:,} sorted stacks", path, ["render"]))
        for order, in_order in (("sorted", True), ("unsorted", False)):
            write_folded(path, STACKS, in_order)
            work = f"`render`, {STACKS:,} {order} stacks"
            rows.append(row(work, path, ["render"], "flamegraph.pl"))
        write_perf_script(path)
        rows.append(row("`collapse`, perf script", path, ["collapse"], "stackcollapse-perf.pl"))
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    print(run())
