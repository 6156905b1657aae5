"""Python stacks and their cost, against py-spy, both attached to the same workloads at 99 Hz."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from measure import SCORCH, WORKLOADS, measure, running, scratch, table

SECONDS = 8
PYTHON = os.environ.get("SCORCH_PYTHON", "/usr/bin/python3")
KNOWN = WORKLOADS / "python" / "known.py"
NO_PRIVILEGE = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
PY_SPY_MODES: list[list[str]] = [[], ["--nonblocking"], ["--native"]]
CALLERS = {"left": "brief", "right": "brief", "left_leaf": "left", "right_leaf": "right"}
GAP = "[unknown Python frames]"

Stack = tuple[str, ...]
Profiler = Callable[[int, Path], list[object]]


def scorch(*prefix: str) -> Profiler:
    return lambda pid, output: [*prefix, SCORCH, "-p", pid, "-d", SECONDS, "-o", output]


def py_spy(*flags: str) -> Profiler:
    command = ["py-spy", "record", "-r", 99, "-d", SECONDS, "-f", "raw", *flags]
    return lambda pid, output: [*command, "-p", pid, "-o", output]


def python_stacks(folded: Path) -> Counter[Stack]:
    stacks: Counter[Stack] = Counter()
    for line in folded.read_text().splitlines():
        stack, weight = line.rsplit(" ", 1)
        frames = [
            name for name in stack.split(";") if re.search(r"\.py:\d+\)", name) or name == GAP
        ]
        stacks[tuple(name.split(" (")[0] for name in frames)] += int(weight)
    return stacks


def share(stacks: Counter[Stack], holds: Callable[[Stack], bool]) -> str:
    return f"{sum(weight for stack, weight in stacks.items() if holds(stack)) / stacks.total():.1%}"


def has_wrong_caller(stack: Stack) -> bool:
    pairs = zip(("", *stack), stack)
    return any(callee in CALLERS and one not in (CALLERS[callee], GAP) for one, callee in pairs)


def is_incomplete(stack: Stack) -> bool:
    return GAP in stack or stack[:1] != ("<module>",)


def seconds_stopped(pid: int, profile: Callable[[], float]) -> tuple[float, float]:
    """The profiler's CPU time, and how long the busy target neither ran nor waited for a CPU."""

    def off_duty() -> float:
        ran, waited, _ = Path(f"/proc/{pid}/schedstat").read_text().split()
        return time.monotonic() - (int(ran) + int(waited)) / 1e9

    before = off_duty()
    return profile(), off_duty() - before


def observe(
    profiler: Profiler, rights: list[str], *workload: object
) -> tuple[Counter[Stack], float, float]:
    with scratch() as folder, running(*rights, PYTHON, *workload) as pid:
        time.sleep(0.5)
        output = folder / "a.folded"
        cpu, stopped = seconds_stopped(pid, lambda: measure(*profiler(pid, output)).cpu)
        return python_stacks(output), cpu, stopped


def row(name: str, profiler: Profiler, rights: list[str]) -> list[str]:
    split, alternate, brief = (
        observe(profiler, rights, KNOWN, scene, 600)[0] for scene in ("split", "alternate", "brief")
    )
    library, cpu, stopped = observe(profiler, rights, WORKLOADS / "python" / "library.py", 10000)
    return [
        name,
        share(split, lambda stack: "heavy" in stack),
        share(alternate, lambda stack: "rest" in stack),
        share(brief, has_wrong_caller),
        share(library, is_incomplete),
        f"{library.total()}",
        f"{cpu / SECONDS:.1%}",
        f"{max(stopped, 0) / SECONDS:.1%}",
    ]


def run() -> str:
    is_root = os.geteuid() == 0
    rights = NO_PRIVILEGE if is_root else []
    rows = [row("scorch, root", scorch(), [])] if is_root else []
    rows.append(row("scorch, no privilege", scorch(*rights), rights))
    has_peer = shutil.which("py-spy")
    for flags in PY_SPY_MODES if has_peer else []:
        rows.append(row(" ".join(["py-spy", *flags]), py_spy(*flags), []))
    heading = [
        "",
        "75% caller",
        "Sleeper",
        "Wrong caller",
        "Incomplete",
        "Samples",
        "Profiler's CPU",
        "Target stopped",
    ]
    version = subprocess.check_output([PYTHON, "-V"], text=True).strip()
    skipped = "" if has_peer else "\n\nSkipped: py-spy is not on PATH."
    return f"{version}, {SECONDS} s at 99 Hz.\n\n{table(heading, *rows)}{skipped}"


if __name__ == "__main__":
    print(run())
