"""Under floods, samples are thinned, and the picture stays right. tools/bench has the cost."""

import os

import pytest
from harness import needs_root
from margins import assert_samples, assert_share
from recording import as_root_and_as_user, assert_adds_up, record, truth_of

ONE_CPU = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
needs_bpf = pytest.mark.skipif(
    not os.path.exists("/sys/kernel/btf/vmlinux"), reason="needs a kernel with BTF"
)


@pytest.fixture
def floods(build):
    return build("floods.c", "-pthread")


def taken(recording):
    return recording.stats["samples"] - recording.stats["thinned"]


def assert_weighted_share(part, whole, truth, draws):
    """A weight stands for many events, but only what was taken tells anything."""
    assert_share(round(draws * part.total() / whole.total()), draws, truth)


@needs_root
@needs_bpf
def test_a_deep_stack_at_a_high_rate_is_thinned_and_whole(floods):
    recording = record("-F", 1999, "--no-join", "--", floods, "deep", 900, 1)
    looping = recording.stacks.through("loop_for")
    assert_adds_up(recording)
    assert recording.notes("thinned") and recording.stats["lost"] == 0
    assert_samples(looping, 1, 1999)
    assert looping.whole_share() == 1
    assert {stack.count("descend") for stack in looping} == {901}


@needs_root
@needs_bpf
def test_deep_stacks_are_thinned_and_not_cut_while_scorch_stalls(floods):
    """These 40 samples are four times what the ring of copies holds."""
    script = 'kill -STOP $PPID; "$0" deep 900 0.02; kill -CONT $PPID'
    recording = record("-F", 1999, "--no-join", "--", "sh", "-c", script, floods)
    looping = recording.stacks.through("loop_for")
    assert {stack.count("descend") for stack in looping} == {901}


@needs_root
@needs_bpf
def test_the_depth_does_not_depend_on_the_rate(floods):
    looping = record("-F", 9, "--no-join", "--", floods, "deep", 600, 0.6).stacks.through(
        "loop_for"
    )
    assert looping.total() and looping.whole_share() == 1


@needs_root
@needs_bpf
def test_thinning_only_the_deep_samples_leaves_shares_alone(floods):
    recording = record("-F", 1999, "--", floods, "mixed", 900, 2)
    looping = recording.stacks.through("loop_for")
    deep = looping.through("descend")
    assert recording.stats["thinned"]
    assert_share(deep, looping, 0.25)


@needs_root
@needs_bpf
@pytest.mark.parametrize("event", ["offcpu", "wall"])
def test_a_flood_of_short_waits_keeps_its_shares_and_its_long_wait(floods, event):
    """About one stack is picked for each millisecond of waiting. The margin needs thousands."""
    recording = record("-e", event, "--", *ONE_CPU, floods, "ping_pong", 1, 5)
    truth, stacks = truth_of(recording), recording.stacks
    slept = stacks.through("long_sleep").total() / 1e6
    assert 1 - 0.005 <= slept <= truth["slept"] + 0.005
    assert taken(recording) < truth["trips"], "each trip has two waits"
    waits = stacks.where(lambda stack: stack[-1] in ("[blocked]", "[waiting for CPU]"))
    often, seldom = (waits.through("ping_pong", name).total() for name in ("often", "seldom"))
    running = truth["cpu"]
    true_share = (truth["often"] - 0.75 * running) / (truth["often"] + truth["seldom"] - running)
    assert often / (often + seldom) == pytest.approx(true_share, abs=0.03)


@as_root_and_as_user
def test_a_flood_of_page_faults_is_thinned_and_adds_up(floods, user):
    recording = record("-e", "page-faults", "--", floods, "faults", 200_000, 0, prefix=user)
    provoked = recording.stacks.through("provoke")
    assert recording.stats["thinned"] and recording.notes("thinned")
    # A user's rings are small.
    missing = recording.stats["lost"] if user else 0
    assert 0.98 * 200_000 - missing <= provoked.total() <= 1.02 * 200_000
    assert bool(recording.stats["lost"]) == ("this graph is lossy" in recording.stderr)
    assert_weighted_share(provoked.through("thrice"), provoked, 0.75, taken(recording) // 8)


@needs_root
@needs_bpf
def test_a_flood_of_system_calls_is_thinned_and_adds_up(floods):
    recording = record("-e", "syscalls:sys_enter_getppid", "--", floods, "calls", 2_000_000, 0)
    provoked = recording.stacks.through("provoke")
    assert taken(recording) < 500_000
    assert provoked.total() == pytest.approx(2_000_000, rel=0.01)
    assert_weighted_share(provoked.through("thrice"), provoked, 0.75, taken(recording) // 8)


@needs_root
@needs_bpf
@pytest.mark.parametrize("event", ["alloc", "offcpu"])
@pytest.mark.parametrize("mode", ["brief", "brief_in_thread"])
def test_a_deep_stack_is_copied_at_the_event(floods, event, mode):
    stacks = record("-e", event, "--no-join", "--", floods, mode, 40, 0.2).stacks
    leaf, caller = ("allocate", "compute") if event == "alloc" else ("nap", "idle")
    reached = stacks.through(leaf)
    assert reached.through("brief", caller).total() == reached.total() > 0
