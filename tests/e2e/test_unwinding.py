"""Stacks of programs whose right answer is known."""

import os

import pytest
from harness import needs, needs_root
from margins import assert_enough, assert_samples, assert_share
from recording import AS_USER, as_root_and_as_user, assert_adds_up, needs_user_profiling, record

FRAME_POINTERS = ("-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")
IN_THREAD = {**os.environ, "IN_THREAD": "1"}


def run_shape(program, shape, *numbers, seconds=0.25, flags=(), **options):
    return record("-F", 999, *flags, "--", program, shape, seconds, *numbers, **options)


def assert_called_through(stacks, *names, seconds=0.25):
    """The last name has this much time, all in whole stacks that have the others above it."""
    inside = stacks.through(names[-1])
    assert_enough(inside, seconds, 999)
    assert inside.through(*names) == inside
    assert inside.whole_share() == 1


@as_root_and_as_user
def test_time_splits_60_30_10(build, user):
    recording = record("-F", 1999, "--", build("split.c"), 3, prefix=user)
    working = recording.stacks.through("work")
    for caller, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        assert_share(working.through("main", caller, "work"), working, share)
    assert_samples(working.total() + recording.stats["lost"], 3, 1999)
    assert working.whole_share() == 1
    assert_adds_up(recording)


@pytest.mark.parametrize(
    "flags",
    [
        pytest.param(("-no-pie",), id="no-pie"),
        pytest.param(("-static",), id="static"),
        pytest.param(("-static-pie",), id="static-pie"),
        pytest.param(("-fuse-ld=gold",), id="gold", marks=needs("ld.gold")),
        pytest.param(("-fuse-ld=lld",), id="lld", marks=needs("ld.lld")),
        pytest.param(("-fuse-ld=lld", "-no-pie"), id="lld-no-pie", marks=needs("ld.lld")),
        pytest.param(("-fuse-ld=mold",), id="mold", marks=needs("ld.mold")),
        pytest.param(
            ("-g", "-gz", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), id="debug_frame"
        ),
    ],
)
def test_however_it_is_linked(build, flags):
    stacks = record("-F", 999, "--", build("split.c", *flags), 0.2).stacks
    assert_called_through(stacks, "main", "sixty", seconds=0.12)
    assert_samples(stacks.through("work"), 0.2, 999)


@pytest.mark.parametrize(
    "shape, names",
    [
        ("leaf", ("main", "leaf", "frameless")),
        ("ends_in_call", ("main", "ends_in_call", "never_returns", "work")),
        ("epilogue", ("main", "epilogue", "saves_registers")),
        ("expression", ("main", "expression", "realigned", "work")),
    ],
)
def test_awkward_frames(build, shape, names):
    # The loop of `epilogue` takes about as long as what it calls.
    seconds = 0.06 if shape == "epilogue" else 0.24
    assert_called_through(run_shape(build("shapes.c"), shape).stacks, *names, seconds=seconds)


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_a_signal_handler_stands_on_what_it_interrupted(build, flags):
    stacks = run_shape(build("shapes.c", *flags), "interrupted").stacks.through("handler", "work")
    assert_samples(stacks, 0.25, 999)
    assert stacks.through("main", "interrupted") == stacks
    assert stacks.whole_share() == 1


@needs_root
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_the_return_from_a_signal_stands_on_what_it_interrupted(build, flags):
    stacks = run_shape(build("shapes.c", *flags), "signals", seconds=1).stacks
    returning = stacks.where(lambda stack: any("rt_sigreturn" in name for name in stack))
    assert returning.total() > 20
    assert returning.share("main", "signals") > 0.9


@needs_root
def test_vfork_holds_its_return_address_in_a_register(build):
    stacks = run_shape(build("shapes.c"), "forks").stacks
    inside = stacks.where(lambda stack: {"vfork", "__vfork", "__libc_vfork"} & set(stack))
    assert inside.total() > 20
    assert inside.share("main", "forks") > 0.98


def test_plt_stubs_are_walked_through_and_named(build):
    program = build("stub.c", "-fno-pie", "-no-pie", "-Wl,-z,norelro")
    stacks = record("-F", 999, "--", program).stacks
    assert_called_through(stacks, "main", "getppid@plt", seconds=0.19)


def test_the_vdso_is_walked_through(build):
    stacks = run_shape(build("shapes.c"), "clocks").stacks
    inside = stacks.where(lambda stack: "vdso" in stack[-1] or "__kernel_" in stack[-1])
    assert inside.total() > 20
    assert inside.through("main", "clocks") == inside


@needs_root
def test_kernel_frames_stand_on_user_frames(build):
    stacks = record("-F", 999, "--", "dd", "if=/dev/zero", "of=/dev/null", "count=400k").stacks
    reads = stacks.through("vfs_read_[k]")
    assert reads.total() > 5
    assert reads.whole_share() > 0.95
    for stack in reads:
        in_kernel = [name.endswith("_[k]") for name in stack]
        assert in_kernel == sorted(in_kernel) and not in_kernel[1]


def test_frame_pointer_mode_keeps_the_caller_of_a_frameless_leaf(build):
    program = build("shapes.c", *FRAME_POINTERS)
    stacks = run_shape(program, "leaf", flags=("--call-graph", "fp")).stacks
    assert_called_through(stacks, "main", "leaf", "frameless")


def test_frame_pointer_mode_admits_what_it_cannot_reach(build):
    recording = run_shape(build("shapes.c"), "deep", 300, flags=("--call-graph", "fp"))
    assert recording.stacks.through("work").whole_share() == 0
    assert "shapes is where the frame pointers end" in recording.stderr


def test_code_without_cfi_is_walked_by_frame_pointer(build):
    no_cfi = ("-fno-omit-frame-pointer", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    stacks = run_shape(build("shapes.c", *no_cfi), "deep", 3).stacks
    assert_called_through(stacks, "main", "deep", "recurse", "recurse", "recurse", "work")


def test_code_with_neither_is_walked_by_reading_it(build):
    no_cfi = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    stacks = run_shape(build("shapes.c", *no_cfi), "deep", 3).stacks
    assert_called_through(stacks, "main", "deep", "recurse", "recurse", "recurse", "work")


@as_root_and_as_user
@pytest.mark.parametrize("depth, environment", [(300, None), (5000, None), (5000, IN_THREAD)])
def test_deep_recursion_is_whole(build, user, depth, environment):
    """5,000 of these frames take 240 KB or more."""
    program = build("shapes.c")
    # Samples still queued when the thread ends cannot be joined. Under ASan, 5,000 frames at 299 Hz
    # take a whole core, and the queue grows.
    rate, seconds = (99, 3) if depth > 1000 else (299, 0.6)
    recording = record(
        "-F", rate, "--", program, "deep", seconds, depth, prefix=user, env=environment
    )
    stacks = recording.stacks.through("work")
    assert stacks.whole_share() >= 0.95
    for stack in stacks.where(lambda stack: "[truncated]" not in stack):
        assert stack.count("recurse") == depth
        assert stack[stack.index("recurse") - 1] == "deep"


@needs_user_profiling
def test_joined_stacks_are_counted_apart_and_can_be_refused(build):
    joined = run_shape(build("shapes.c"), "deep", 5000, flags=("-F", 199), prefix=AS_USER)
    assert joined.stats["joined"] > 0.8 * joined.stats["samples"]
    assert "% joined)" in joined.stderr
    refused = run_shape(build("shapes.c"), "deep", 5000, flags=("--no-join",), prefix=AS_USER)
    assert refused.stats["joined"] == 0
    assert refused.stacks.through("work").whole_share() == 0
    assert "leave out --no-join" in refused.stderr


@as_root_and_as_user
@pytest.mark.parametrize("shape", ["large_local", "untouched_local"])
def test_large_locals(build, user, shape):
    stacks = run_shape(build("shapes.c"), shape, seconds=0.5, flags=("-F", 299), prefix=user).stacks
    whole = stacks.through("work").where(lambda stack: "[truncated]" not in stack)
    assert whole.through("main", shape) == whole
    assert_enough(whole, 0.45, 299)


@as_root_and_as_user
@pytest.mark.parametrize("turn", [0.00005, 0.05])
@pytest.mark.parametrize("environment", [None, IN_THREAD], ids=["main", "thread"])
def test_two_callers_over_one_recursion_are_never_confused(build, user, turn, environment):
    program = build("shapes.c")
    recording = record(
        "-F", 499, "--", program, "alternate", 0.6, turn, prefix=user, env=environment
    )
    stacks = recording.stacks
    right = 0
    for caller, other in ("first", "second"), ("second", "first"):
        leaves = stacks.through(f"leaf_of_{caller}")
        assert_enough(leaves.total() + recording.stats["lost"], 0.25, 499)
        assert not leaves.through(other)
        assert leaves.through(caller) + leaves.through("[truncated]") == leaves
        right += leaves.through(caller).total()
    if not user:
        assert_enough(right, 0.5, 499)


@needs_root
@pytest.mark.skipif(not os.path.exists("/sys/kernel/btf/vmlinux"), reason="needs a kernel with BTF")
def test_with_privilege_deep_stacks_are_copied_at_the_sample(build):
    recording = record("-F", 499, "--", build("shapes.c"), "alternate", 0.5, 0.00005)
    assert recording.stacks.whole_share() > 0.95
    assert recording.stats["joined"] <= 0.02 * recording.stats["samples"]


@needs_root
@pytest.mark.skipif(not os.path.exists("/sys/kernel/btf/vmlinux"), reason="needs a kernel with BTF")
def test_advice_on_a_stack_beyond_every_copy_goes_by_what_was_copying(build):
    """100,000 frames take over 4 MiB."""
    command = ("--", build("shapes.c"), "deep", 0.3, 100_000)
    assert "deep_at_high_rate" in record(*command).kinds
