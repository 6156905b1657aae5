"""What the tests of names share."""

import re
import shutil
import subprocess
from collections import namedtuple

from harness import BUILD, WORKLOADS, Stacks, scorch

SOURCES = WORKLOADS / "names"
INLINED = ("main", "outer", "middle_[i]", "leaf_[i]")

Frame = namedtuple("Frame", "name file line")


def run(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def record(*command, flags=(), **options):
    """The stacks, and what the user is told."""
    result = scorch("-F", 1999, *flags, "--format", "folded", "-o", "-", "--", *command, **options)
    return Stacks.parse(result.stdout), result.stderr


def resolve(file, addresses):
    """The frames of each address, and the diagnosis."""
    text = "".join(f"{address:x}\n" for address in addresses)
    output = run(BUILD / "tests" / "resolve", file, input=text, errors="replace", timeout=60)
    *rows, cause = (line.split("\t") for line in output.rstrip("\n").split("\n"))
    frames = [list(map(Frame, row[::3], row[1::3], map(int, row[2::3]))) for row in rows]
    return frames, cause[0]


def functions(file):
    """The addresses of each function, by its symbol."""
    found = re.findall(r"^(\w+) (\w+) [tTwW] (.+)$", run("nm", "-S", file), re.MULTILINE)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in found}


def copy_into(folder, program):
    folder.mkdir(parents=True, exist_ok=True)
    return folder / shutil.copy(program, folder)


def move_debug_information(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("strip", program)


def build_id_of(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program))[1]


def build_id_path(program):
    build_id = build_id_of(program)
    return f".build-id/{build_id[:2]}/{build_id[2:]}.debug"


def marked_line(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark}" in line)
