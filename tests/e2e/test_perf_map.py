"""/tmp/perf-PID.map, as a program that really generates code writes it."""

import platform
import subprocess
from pathlib import Path

import pytest
from harness import Stacks, needs_root, scorch

BOTH = ("run_generated", "outer_[j]", "inner_[j]")
NEITHER = ("run_generated", "[unknown]_[j]", "[unknown]_[j]")
AS_NOBODY = ("setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups")
IN_CONTAINER = ("unshare", "-pfm", "--kill-child", "--mount-proc")
WITH_OWN_TMP = ("sh", "-c", 'exec 3<"$0"; mount -t tmpfs none /tmp; exec /dev/fd/3 "$@"')


@pytest.fixture
def play(build, tmp_path):
    def record(*scene, through=()):
        output = tmp_path / "out.folded"
        command = (*through, build("map_writer.c"), *scene)
        result = scorch("-F", 999, "-o", output, "--", *command)
        if "unshare" not in through:
            path = Path(result.stdout.strip())
            path.unlink()  # it is the program's own, so it must still be there
            Path(f"{path}.real").unlink(missing_ok=True)
        return Stacks.parse(output.read_text()).through("main"), result.stderr

    return record


@pytest.mark.parametrize("scene", ["plain", "overlap", "half_line", "at_exit", "forked"])
def test_generated_code_is_named(play, scene):
    stacks, said = play(scene)
    assert stacks.share(*BOTH) > 0.9
    assert stacks.whole_share() == 1
    assert "JIT code" not in said


@pytest.mark.parametrize(
    "scene, second", [("reuse", "second_[j]"), ("rewrite", "second, in a longer file_[j]")]
)
def test_an_address_has_the_name_of_its_time(play, scene, second):
    stacks, _ = play(scene)
    assert stacks.share(*BOTH) > 0.3
    assert stacks.share("outer_[j]", second) > 0.3


@pytest.mark.parametrize(
    "scene, reason",
    [
        ("symbolic_link", "is a symbolic link"),
        ("fifo", "is not a regular file"),
        ("stale", "is older than its process"),
        pytest.param("stranger", "belongs to another user", marks=needs_root),
    ],
)
def test_a_doubtful_map_is_refused_with_the_reason(play, scene, reason):
    stacks, said = play(scene)
    assert stacks.share(*NEITHER) > 0.9
    assert f".map was not used, as it {reason}" in said


def test_only_what_is_added_to_a_stale_map_counts(play):
    stacks, _ = play("stale_then_appended")
    assert stacks.share("fresh_[j]", "[unknown]_[j]") > 0.9


@pytest.mark.parametrize(
    "scene, cause", [("huge", "only its end was used"), ("damaged", "not START SIZE NAME")]
)
def test_the_usable_part_of_a_map_is_used(play, scene, cause):
    stacks, said = play(scene)
    assert stacks.share("[unknown]_[j]", "inner_[j]") > 0.9
    assert cause in said


@needs_root
def test_root_accepts_the_map_of_the_targets_user(play):
    stacks, _ = play("plain", 0.8, through=AS_NOBODY)
    assert stacks.share(*BOTH) > 0.9


@needs_root
def test_a_map_written_as_its_container_ends(play):
    stacks, _ = play("at_exit", through=IN_CONTAINER + WITH_OWN_TMP)
    assert stacks.share(*BOTH) > 0.9


@needs_root
def test_attaching_to_a_container(build, spawn):
    command = (*IN_CONTAINER, *WITH_OWN_TMP, build("map_writer.c"), "ready", 60)
    container = spawn(*command, stdout=subprocess.PIPE, text=True)
    assert container.stdout.readline() == "/tmp/perf-1.map\n"
    result = scorch("-p", container.pid, "-F", 999, "-d", 0.4, "-o", "-", "--format", "folded")
    assert Stacks.parse(result.stdout).share(*BOTH) > 0.9


@pytest.mark.skipif(platform.machine() != "x86_64", reason="its code is for x86-64")
@pytest.mark.parametrize("scene", ["bare_leaf", "tiny_calls"])
def test_code_without_a_frame_keeps_its_caller(play, scene):
    stacks, _ = play(scene, 0.6)
    inner = stacks.through("inner_[j]")
    assert inner.total() > 30
    assert inner.share(*BOTH) > 0.97
    assert stacks.through("outer_[j]").share("run_generated", "outer_[j]") > 0.97
    assert stacks.whole_share() == 1
