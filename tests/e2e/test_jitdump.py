"""jit-PID.dump, from a program that really generates code."""

import platform
import tempfile
from pathlib import Path

import pytest
from harness import Stacks, needs_root, scorch

BOTH = ("run_generated", "outer_[j]", "inner_[j]")


@pytest.fixture
def play(build, tmp_path):
    def record(scene, *flags):
        command = (build("dump_writer.c"), scene, tmp_path)
        result = scorch("-F", 999, "-o", "-", "--format", "folded", *flags, "--", *command)
        assert [file.suffix for file in tmp_path.iterdir()] == [".dump"]
        return Stacks.parse(result.stdout), result.stderr

    return record


@pytest.mark.parametrize("scene", ["plain", "at_exit", "forked"])
def test_generated_code_is_named(play, scene):
    stacks, _ = play(scene)
    assert stacks.through("run_generated").share(*BOTH) > 0.9


def test_each_sample_has_the_name_of_its_moment(play):
    stacks, _ = play("reuse")
    for name, other in ("first", "second"), ("second", "first"):
        assert stacks.through(f"as_{name}").share(f"{name}_[j]") > 0.8
        assert stacks.through(f"as_{name}").share(f"{other}_[j]") == 0


def test_moved_code_takes_its_name_along(play):
    stacks, _ = play("move")
    assert stacks.share(*BOTH) > 0.3
    assert stacks.share("outer_[j]", "[unknown]_[j]") > 0.3


def test_lines(play):
    stacks, _ = play("lines", "--lines")
    inner = stacks.where(lambda stack: any("inner" in name for name in stack))
    assert inner.where(lambda stack: "loop.toy:11" in ";".join(stack)).total() > 0.9 * inner.total()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="its code is for x86-64")
def test_unwind_records_lead_through_code_without_frame_pointers(play):
    stacks, _ = play("unwinding")
    assert stacks.through("main").share(*BOTH) > 0.8


def test_damage_ends_the_reading_and_is_reported(play):
    stacks, said = play("damaged")
    assert stacks.share("outer_[j]", "[unknown]_[j]") > 0.8
    assert ".dump is damaged" in said


@needs_root
def test_an_ordinary_user_reads_a_growing_dump(build):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        nobody = ("setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups")
        result = scorch(
            *("-F", 999, "-o", "-", "--format", "folded"),
            *("--", build("dump_writer.c"), "reuse", folder),
            prefix=nobody,
        )
    assert Stacks.parse(result.stdout).share("outer_[j]", "second_[j]") > 0.3
