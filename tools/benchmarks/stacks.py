"""Whole stacks and named frames on real programs: scorch with default flags, and perf."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import programs
from measure import SCORCH, call, missing, scratch, table

FREQUENCY = 499
SCENES: list[tuple[str, Callable[[Path], AbstractContextManager[Sequence[object]]], list[str]]] = [
    ("redis", programs.redis, ["redis-server", "redis-benchmark"]),
    ("PostgreSQL", programs.postgres, [str(programs.postgres_programs() / "pgbench")]),
    ("nginx", programs.nginx, ["nginx", "wrk"]),
    ("sqlite3", programs.sqlite, ["sqlite3"]),
    ("g++", programs.compiler, ["g++"]),
    ("CPython", programs.cpython, []),
    ("Rust", programs.rust, ["rustc"]),
    ("Go", programs.go, ["go"]),
    ("Go, stripped", programs.stripped_go, ["go"]),
]
# perf does not say whether a stack is whole. It counts as whole if it has any of these.
ROOTS = re.compile(
    r"main|_start|__libc_start_.*|start_thread|_*(GI_*)?clone3?|_dl_start_user"
    r"|runtime\.(goexit|mstart|mcall|morestack|rt0_go)(\.abi0)?"
)
FRAME = re.compile(r"^\s+([0-9a-f]+) (.*)$", re.MULTILINE)
GO_TEXT_BASE = 0x400000


def shares(whole: int, stacks: int, named: int, frames: int) -> str:
    return f"{whole / stacks:.1%} / {named / frames:.1%}"


def with_scorch(folder: Path, scene: Sequence[object], *flags: str) -> str:
    outputs = ("-o", folder / "a.folded", "--stats", folder / "a.json")
    call(SCORCH, "-F", FREQUENCY, *outputs, *flags, *scene)
    stats = json.loads((folder / "a.json").read_text())
    return shares(stats["whole"], stats["samples"], stats["named_frames"], stats["frames"])


def root_ranges(twin: Path) -> list[range]:
    symbols = (
        [line.split() for line in call("nm", "-S", twin).splitlines()] if twin.exists() else []
    )
    return [
        range(int(start, 16), int(start, 16) + int(size, 16))
        for start, size, _, name in (symbol for symbol in symbols if len(symbol) == 4)
        if ROOTS.fullmatch(name)
    ]


def with_perf(folder: Path, scene: Sequence[object], method: str) -> str:
    data = folder / "perf.data"
    sampling = ("-e", "cpu-clock", "-F", FREQUENCY, "--call-graph", method, "--no-buildid-cache")
    call("perf", "record", *sampling, "-o", data, *scene)
    text = call("perf", "script", "--no-inline", "--max-stack", 4096, "-F", "ip,sym", "-i", data)
    stacks = [stack for stack in map(FRAME.findall, text.split("\n\n")) if stack]
    roots = root_ranges(folder / "twin")

    def is_root(address: str, name: str) -> bool:
        place = int(address, 16)
        return bool(ROOTS.fullmatch(name)) or any(
            place in root or place + GO_TEXT_BASE in root for root in roots
        )

    def is_whole(stack: list[tuple[str, str]]) -> bool:
        is_kernel_only = all(len(address) == 16 and address != "f" * 16 for address, _ in stack)
        return is_kernel_only or any(is_root(*frame) for frame in stack)

    names = [name for stack in stacks for _, name in stack]
    named = len(names) - names.count("[unknown]")
    return shares(sum(map(is_whole, stacks)), len(stacks), named, len(names))


def run() -> str:
    rows = [["Whole / named", "scorch", "perf -g", "perf --call-graph dwarf"]]
    skipped = missing("perf")
    for label, scene, needed in SCENES:
        skipped += missing(*needed)
        if missing(*needed) or not re.search(os.environ.get("SCORCH_SCENES", ""), label):
            continue
        with scratch() as folder, scene(folder) as target:
            row = [label, with_scorch(folder, target)]
            for method in ("fp", "dwarf"):
                row.append("" if missing("perf") else with_perf(folder, target, method))
            rows.append(row)
    return table(*rows) + (f"\n\nSkipped, not on PATH: {', '.join(skipped)}." if skipped else "")
