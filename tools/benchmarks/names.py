"""Inlined frames and lines for 2,000 addresses in a tenth of the units of a large C++ library."""

import random
import re
from pathlib import Path

from measure import BUILD, call, measure, missing, scratch, table

UNITS, HOT_UNITS, ADDRESSES = 250, 25, 2000
SOURCE = """
#include <regex>
bool matches(const char *pattern, const char *text) {
    return std::regex_match(text, std::regex(pattern));
}
"""
TOOLS = {
    "scorch": [str(BUILD / "tests" / "resolve")],
    "llvm-symbolizer": ["llvm-symbolizer", "-e"],
    "addr2line": ["addr2line", "-fiCe"],
}


def build_library(folder: Path) -> Path:
    """One unit many times over, with private symbols so that the linker keeps every copy."""
    unit, library = folder / "unit.o", folder / "large.so"
    call("g++", "-O2", "-g", "-fPIC", "-c", "-xc++", "-", "-o", unit, input=SOURCE)
    call("objcopy", "--remove-section=.group", "-w", "-L", "*", unit)
    call("g++", "-shared", "-Wl,--allow-multiple-definition", *[unit] * UNITS, "-o", library)
    return library


def pick_addresses(library: Path) -> str:
    found = re.findall(r"^(\w+) (\w+) [tW] _Z", call("nm", "-nS", library), re.MULTILINE)
    per_unit, chance = len(found) // UNITS, random.Random(1)
    hot = chance.sample(range(UNITS), HOT_UNITS)
    picks = (
        found[chance.choice(hot) * per_unit + chance.randrange(per_unit)] for _ in range(ADDRESSES)
    )
    return "".join(f"{int(at, 16) + chance.randrange(int(size, 16)):#x}\n" for at, size in picks)


def run() -> str:
    rows = [["File", "Tool", "Time", "Peak memory", "Time ratio"]]
    skipped = missing(*(command[0] for command in TOOLS.values()))
    if TOOLS["scorch"][0] in skipped:
        return "Skipped: needs a build with -Dtests=true."
    with scratch() as folder:
        library, packed, addresses = build_library(folder), folder / "zlib.so", folder / "addresses"
        call("objcopy", "--compress-debug-sections=zlib", library, packed)
        addresses.write_text(pick_addresses(library))
        size = f"{library.stat().st_size / 2**20:.0f} MiB"
        for label, file in ((size, library), ("the same with zlib", packed)):
            costs = {
                name: measure("sh", "-c", 'exec "$@" <"$0"', addresses, *command, file)
                for name, command in TOOLS.items()
                if name not in skipped
            }
            for name, cost in costs.items():
                ratio = f"{cost.wall / costs['scorch'].wall:.1f}"
                rows.append([label, name, f"{cost.wall:.2f} s", f"{cost.mib:.0f} MiB", ratio])
    return table(*rows) + (f"\n\nSkipped, not on PATH: {', '.join(skipped)}." if skipped else "")
