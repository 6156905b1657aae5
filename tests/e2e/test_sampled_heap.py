"""-e heap, on native programs."""

import glob
import os
import shutil
import signal
import subprocess

import pytest
from harness import WORKLOADS, Stacks, needs, needs_root, scorch
from heaps import INTERVAL, MIB, assert_bytes, record_attached, record_heap
from recording import (
    AS_USER,
    Recorder,
    as_root_and_as_user,
    needs_user_profiling,
    public_folder,
    wait_until,
)
from test_heap import ALLOCATED, LEAKED, by_function, own_output

BY_PROBES = pytest.param(("--no-preload",), id="probes", marks=needs_root)
both_ways = pytest.mark.parametrize("way", [pytest.param((), id="library"), BY_PROBES])


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.fixture
def scenes(build):
    return build("heap/scenes.c")


def with_allocator(name):
    """Through a shell, since a scorch that is built with a sanitizer allows no other allocator."""
    paths = glob.glob(f"/usr/lib/*/lib{name}.so.[0-9]") or pytest.skip(f"needs lib{name}")
    return "sh", "-c", f'export LD_PRELOAD="$LD_PRELOAD {paths[0]}"; exec "$0" "$@"'


def assert_split(heap, rounds, interval):
    """A sample stands for one interval, so the shares can be judged as counts of samples."""
    allocated = heap.stacks.through("split")
    assert abs(allocated.total() - 1024 * rounds) <= 2 * interval
    assert_bytes(allocated.through("three_quarters"), allocated, 0.75, interval)
    kept = allocated.through("one_eighth_kept")
    assert_bytes(kept, allocated, 0.125, interval)
    assert heap.value("inuse_space").through("split") == kept
    objects = heap.value("alloc_objects").through("one_eighth_kept").total()
    assert objects == kept.total() / 128
    assert heap.stacks.whole_share() == 1 and not heap.stats["lost"]


def assert_mappings(heap):
    allocated = {"large_block": 3 * MIB + 1, "mapping_trimmed": 8 * MIB, "mapping_grown": 4 * MIB}
    held = allocated | {"mapping_trimmed": 5 * MIB}
    allocated["mapping_released"] = 2 * MIB
    for stacks, truth in (heap.stacks, allocated), (heap.value("inuse_space"), held):
        stacks = stacks.through("mappings")
        assert {name: stacks.through(name).total() for name in truth} == truth
        assert stacks.total() == sum(truth.values())
    assert heap.stacks.through("mapping_grown", "map", "[anonymous mapping]")


@as_root_and_as_user
def test_a_launched_loop_has_true_totals_and_shares(scenes, user):
    heap = record_heap("--", scenes, "split", 600_000, prefix=user)
    assert_split(heap, 600_000, INTERVAL)
    assert heap.kinds == {"heap_totals"}
    assert [*heap.stats["values"]] == "alloc_space alloc_objects inuse_space inuse_objects".split()


@needs_root
def test_so_has_a_running_one(scenes, spawn):
    heap = record_attached(spawn, (scenes, "split", 20_000), "-c", "24K")
    assert_split(heap, 20_000, 24 << 10)


@needs_root
@pytest.mark.slow
def test_without_frees_nothing_is_said_to_be_in_use(scenes, spawn):
    heap = record_attached(spawn, (scenes, "split", 100_000), "--no-inuse")
    assert [*heap.stats["values"]] == ["alloc_space", "alloc_objects"]
    assert abs(heap.stacks.total() - 1024 * 100_000) <= INTERVAL


def test_a_flood_is_thinned_without_bias(scenes):
    heap = record_heap("-c", "1K", "--", scenes, "split", 2_000_000)
    assert "heap_thinned" in heap.kinds and heap.stats["samples"] < 100_000
    assert heap.stacks.total() == pytest.approx(1024 * 2_000_000, rel=0.05)


@both_ways
def test_large_blocks_and_mappings_are_exact_and_count_once(scenes, way):
    assert_mappings(record_heap(*way, "--", scenes, "mappings"))


@both_ways
@pytest.mark.parametrize("name", [None, *slow("tcmalloc_minimal", "jemalloc")])
def test_every_function_of_the_family_is_counted_once(build, way, name):
    program = build("leaks.cpp")
    heap = record_heap(*way, "-c", 1, "--", *(with_allocator(name) if name else ()), program)
    assert by_function(heap.stacks) == ALLOCATED
    assert by_function(heap.value("inuse_space")) == LEAKED
    assert heap.stdout == own_output(program)
    assert not [name for stack in heap.stacks for name in stack if "libscorch" in name]


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize("name", ["jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_what_an_allocator_maps_for_itself_is_not_counted_again(scenes, way, name):
    assert_mappings(record_heap(*way, "--", *with_allocator(name), scenes, "mappings"))
    heap = record_heap(*way, "-c", "24K", "--", *with_allocator(name), scenes, "split", 20_000)
    assert_split(heap, 20_000, 24 << 10)


@needs_root
@pytest.mark.slow
def test_a_static_program_gets_probes(build):
    heap = record_heap("-c", 1, "--", build("leaks.cpp", "-static"))
    assert by_function(heap.value("inuse_space")) == LEAKED
    assert_mappings(record_heap("--", build("heap/scenes.c", "-static"), "mappings"))


@needs("musl-gcc")
@pytest.mark.parametrize(
    "way", [(), pytest.param(("--no-preload",), marks=[needs_root, pytest.mark.slow])]
)
def test_musl(build, way):
    heap = record_heap(*way, "-c", 1, "--", build("few_blocks.c", compiler="musl-gcc"))
    assert heap.value("inuse_space").total() == 1000 + 300000 + 640
    assert heap.stacks.total() == 1000 + 300000 + 640 + 20 + 4


@needs("rustc")
@pytest.mark.slow
@both_ways
def test_rust(way):
    program = public_folder() / "boxes"
    subprocess.run(["rustc", "-O", WORKLOADS / "heap/boxes.rs", "-o", program], check=True)
    heap = record_heap(*way, "--", program)
    held = heap.value("inuse_space")
    assert held.through("boxes::kept").total() == 3 * MIB and not held.through("boxes::dropped")
    assert heap.stacks.through("boxes::dropped").total() == MIB


@pytest.mark.parametrize("interval", ["512K", "1"])
def test_threads_signals_forks_and_execs_leave_the_program_unharmed(scenes, interval):
    heap = record_heap("-c", interval, "--", scenes, "turmoil", 100 if interval == "1" else 5000)
    held = heap.value("inuse_space")
    assert held.through("in_child").total() == 10 * MIB
    assert held.through("after_vfork").total() == 2 * MIB
    assert heap.stacks.through("in_thread") and not held.through("on_alarm")


@pytest.mark.slow
def test_a_plugin_keeps_its_own_operator_new(build, scenes):
    plugin = build("heap/plugin.cpp", "-shared", "-fPIC")
    heap = record_heap("--", scenes, "plugin", env={**os.environ, "PLUGIN": str(plugin)})
    assert heap.stdout == "caught 1\n"
    assert heap.stacks.through("run_plugin").total() >= MIB


@pytest.mark.slow
def test_a_program_built_with_a_sanitizer_runs(build):
    command = ("env", "ASAN_OPTIONS=detect_leaks=0", build("heap/scenes.c", "-fsanitize=address"))
    heap = record_heap("--", *command, "mappings")
    assert heap.stacks.through("large_block").total() == 3 * MIB + 1


def test_a_program_outlives_a_killed_scorch(scenes):
    folder = public_folder()
    options = {"stdin": subprocess.PIPE, "env": {**os.environ, "TMPDIR": str(folder)}}
    recorder = Recorder("-e", "heap", "--", scenes, "outlive", 10_000, **options).process
    assert recorder.stdout.readline() == "allocated\n"
    recorder.send_signal(signal.SIGKILL)
    output, errors = recorder.communicate(timeout=60)
    assert output == "survived\n" and "ld.so" not in errors


def test_the_library_stays_only_while_a_process_may_still_name_it():
    folder = public_folder()
    environment = {**os.environ, "TMPDIR": str(folder)}
    record_heap("--", "true", env=environment)
    assert not [*folder.iterdir()]
    reading, writing = os.pipe()
    script = f"(read line </dev/fd/{reading}; /bin/echo late) >{folder}/out 2>&1 &"
    record_heap("--", "sh", "-c", script, env=environment, pass_fds=[reading])
    assert [path.name for path in folder.glob("scorch-heap-*/*")] == ["libscorch-heap.so"]
    os.write(writing, b"\n")
    wait_until(lambda: (folder / "out").read_text())
    assert (folder / "out").read_text() == "late\n"
    os.close(reading)
    os.close(writing)


@needs_root
@pytest.mark.slow
def test_a_c_library_without_its_small_companions_gets_probes(build):
    folder = public_folder()
    libc = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip()
    shutil.copy(libc, folder)
    program = build("heap/scenes.c", f"-Wl,-rpath,{folder}")
    assert_mappings(record_heap("--", program, "mappings"))
    assert record_heap("--", program, "preload").stdout == "none\n"


def test_a_process_without_the_library_is_named(scenes):
    heap = record_heap("--", "env", "-i", scenes, "mappings")
    assert [note["name"] for note in heap.notes("heap_process_unseen")] == ["scenes"]


@needs_root
def test_so_is_one_that_cannot_reach_scorch(scenes):
    assert record_heap("--", scenes, "hide").notes("heap_process_unreached") == [{"name": "scenes"}]


@pytest.mark.parametrize(
    "filter", ["strict", "allows_only_its_own", "kills_socket", "traps_by_argument", "then_exec"]
)
def test_the_library_stands_back_from_a_filter_that_would_punish_it(build, filter):
    heap = record_heap("--", build("heap/sandboxed.c", "-lseccomp"), filter)
    assert heap.stdout == "survived\n"
    assert heap.stacks.through("before_filter").total() == MIB
    assert not heap.stacks.through("after_filter")
    assert heap.notes("heap_process_sandboxed") == [{"name": "sandboxed"}]
    assert not heap.notes("heap_process_unreached")


@pytest.mark.parametrize("filter", ["allows_the_library", "kills_mount", "fails_getppid"])
def test_it_works_on_under_any_other(build, filter):
    heap = record_heap("--", build("heap/sandboxed.c", "-lseccomp"), filter)
    assert heap.stdout == "survived\n"
    assert heap.stacks.through("after_filter").total() == 2 * MIB
    assert not heap.notes("heap_process_sandboxed")


@needs_user_profiling
@pytest.mark.slow
def test_a_user_is_told_that_a_static_program_needs_root(build):
    heap = record_heap("--", build("leaks.cpp", "-static"), prefix=AS_USER)
    assert "probes need root" in heap.stderr


@pytest.mark.slow
def test_windows_add_up_what_was_allocated_but_not_what_is_in_use(scenes, tmp_path):
    script = f"{scenes} mappings; (sleep 2.2) | {scenes} outlive 100000"
    scorch("-e", "heap", "--every", 1, "-o", tmp_path / "%H%M%S.pb.gz", "--", "sh", "-c", script)
    windows = sorted(tmp_path.iterdir())
    allocated, held = (
        Stacks.parse(scorch("collapse", "-e", value, *windows).stdout)
        for value in ("alloc_space", "inuse_space")
    )
    assert len(windows) >= 2
    for name in "large_block", "one_eighth_kept":
        assert held.through(name).total() == allocated.through(name).total() > 0


def test_refusals_name_their_cause():
    assert "every process" in scorch("-e", "heap", "-a", status=2).stderr
    assert "at most 4G" in scorch("-e", "heap", "-c", "5G", "true", status=2).stderr
    assert "go with -e heap" in scorch("--no-inuse", "true", status=2).stderr
