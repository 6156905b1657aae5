"""report, diff, and standing in for the FlameGraph scripts."""

import random
import re
import subprocess
import unicodedata
from collections import Counter

import pytest
from harness import SCORCH, scorch

STACKS = "app;main;walk;walk;read_[k] 50\napp;main;walk 30\napp;main;load;read_[k] 20\n"


def report(*flags, text=STACKS, **options):
    result = scorch("report", *flags, input=text, **options)
    return [" ".join(line.split()) for line in (result.stdout + result.stderr).splitlines()]


def test_top_counts_recursion_once():
    assert report("--top", 2)[3:5] == ["70.0% 70 70.0% 70 read_[k]", "30.0% 30 80.0% 80 walk"]


def test_callers_and_callees():
    lines = report("--function", "wal")
    assert lines[lines.index("Called by") + 1 :] == [
        *("100.0% 80 main", "62.5% 50 walk", ""),
        *("Calls", "62.5% 50 read_[k]", "62.5% 50 walk"),
    ]
    assert "give one of them" in report("--function", "a", status=1)[0]


def test_flame_graph_in_the_terminal():
    assert scorch("report", "--flame", "--columns", 20, input=STACKS).stdout.splitlines()[2:] == [
        "|all----------------",
        "|app----------------",
        "|main---------------",
        "|loa|walk-----------",
        "|rea|walk-----",
        "    |read-----",
    ]


def test_wide_and_hostile_names_stay_text():
    output = scorch("report", "--flame", "--top=5", "--columns=10", input="中" * 9 + ";\x1b[2J 1\n")
    assert "\x1b" not in output.stdout
    for line in output.stdout.splitlines()[-3:]:
        assert sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) == 10


@pytest.fixture
def pair(tmp_path):
    def write(before, after):
        for name, text in (("before", before), ("after", after)):
            (tmp_path / name).write_text(text)
        return tmp_path / "before", tmp_path / "after"

    return write


def test_diff_ranks_normalises_and_keeps_what_vanished(pair):
    files = pair("m;gone 200\nm;p;a 300\nm;same 500\n", "m;p;a 1010\nm;same 990\n")
    rows = [line.split() for line in scorch("diff", *files).stdout.splitlines()[5:]]
    assert [" ".join(row) for row in rows[:4]] == [
        "30.0% 50.5% +20.5 * 30.0% 50.5% +20.5 * a",
        "20.0% 0.0% -20.0 * 20.0% 0.0% -20.0 * gone",
        "0.0% 0.0% +0.0 30.0% 50.5% +20.5 * p",
        "50.0% 49.5% -0.5 50.0% 49.5% -0.5 same",
    ]
    folded = scorch("diff", "--format=folded", *files).stdout
    assert folded == "m;gone 400 0\nm;p;a 600 1010\nm;same 1000 990\n"
    assert "m;gone 200 0\n" in scorch("diff", "--format=folded", "--absolute", *files).stdout
    assert "gone" in scorch("diff", "--format=svg", *files).stdout


def test_gate_needs_both_size_and_significance(pair):
    few = pair("a 10\nb 10\n", "a 13\nb 7\n")
    assert "noise can hide" in scorch("diff", "--fail-above=2%", *few).stderr
    scorch("diff", "--fail-above=2%", "--exact", *few, status=3)
    many = pair("a 500000\nb 500000\n", "a 515000\nb 485000\n")
    scorch("diff", "--fail-above=2%", *many)
    assert "a grew by 1.5 points" in scorch("diff", "--fail-above=1", *many, status=3).stderr
    scorch("diff", "--fail-above=lots", *many, status=2)
    scorch("diff", many[0], status=2)


def test_a_renamed_program_is_no_change(pair):
    scorch("diff", "--fail-above=2%", *pair("old;main 900\n", "new;main 900\n"))
    files = pair(*(f"{name} 7 1.5: cycles:\n\t10 main (/a)\n" for name in ("old", "new")))
    assert scorch("diff", "--format=folded", *files).stdout == "new;main 1 1\n"


def test_gate_on_drawn_samples(pair):
    chance = random.Random(1)

    def recording(first):
        weights = [first, 50 - first, 20, 10, *[1] * 20]
        drawn = Counter(chance.choices(range(len(weights)), weights, k=3000))
        return "".join(f"main;f{name} {count}\n" for name, count in drawn.items())

    def statuses(after):
        return [
            scorch("diff", "--fail-above=2%", *pair(recording(30), recording(after)), status=None)
            for _ in range(20)
        ]

    assert sum(result.returncode == 0 for result in statuses(30)) >= 19
    assert all(result.returncode == 3 for result in statuses(40))


@pytest.fixture
def script(tmp_path):
    def run(name, *arguments, text=None):
        link = tmp_path / name
        if not link.exists():
            link.symlink_to(SCORCH)
        command = [link, *arguments]
        return subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout

    return run


def test_scripts_stand_in(script, pair):
    perf = "my app 7/8 1.5: 250 cycles:\n\t10 f(int)+0x1 ([kernel.kallsyms])\n\n"
    assert script("stackcollapse-perf.pl", text=perf) == "my_app;f 250\n"
    folded = script("stackcollapse-perf.pl", "-tid", "--kern", text=perf)
    assert folded == "my_app-7/8;f_[k] 250\n"
    assert re.search(">Mine<", script("flamegraph.pl", "-title=Mine", "--color=java", text=folded))
    files = pair("a;0x1f 1\nb 2\n", "a;0x2e 10\n")
    assert script("difffolded.pl", *files) == "a;0x1f 1 0\na;0x2e 0 10\nb 2 0\n"
    assert script("difffolded.pl", "-ns", *files) == "a;0x... 3 10\nb 6 0\n"


def test_folded_lines_keep_their_order_in_time():
    output = scorch("render", "--format=speedscope", input="a 1\nb 2\na 3\n").stdout
    assert '"weights":[1,2,3]' in output
