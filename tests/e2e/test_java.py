"""Java frames of real HotSpot VMs. The JDK on PATH always; others under `-m slow`."""

import functools
import os
import platform
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from conda import conda_prefix
from harness import WORKLOADS, Stacks, needs, needs_root, scorch
from margins import assert_enough, assert_share, measured
from recording import (
    AS_USER,
    OWN_PID_NAMESPACE,
    Recorder,
    as_root_and_as_user,
    needs_user_profiling,
    public_folder,
    record,
    start_ready,
)
from test_doctor import findings

pytestmark = [
    needs("javac"),
    pytest.mark.skipif(
        platform.machine() != "x86_64", reason="aarch64 is in test_emulated_java.py"
    ),
]
SOURCES = WORKLOADS / "java"
DEBIAN_JDK = Path("/usr/lib/jvm/default-java")
EXACT_PLACES = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
# Enough samples however busy the machine is: workloads count their own CPU time.
RATE = ("-F", 1999)


def home_of(version):
    if version:
        prefix = conda_prefix(f"openjdk={version}")
        return prefix if version == 8 else prefix / "lib" / "jvm"
    if (DEBIAN_JDK / "bin" / "javac").exists():
        return DEBIAN_JDK
    return Path(shutil.which("javac")).resolve().parents[1]


def slow(*versions):
    return [pytest.param(version, marks=pytest.mark.slow) for version in versions]


NEWEST = pytest.param(25, marks=[pytest.mark.slow, pytest.mark.newest])


@functools.cache
def classes():
    folder = public_folder()
    command = [home_of(None) / "bin" / "javac", "--release", "8", "-d", folder]
    subprocess.run([*command, *SOURCES.glob("*.java")], check=True)
    return folder


def java_command(version, *arguments):
    if version == 8 and "-XX:+UseZGC" in arguments:
        pytest.skip("JDK 8 has no ZGC")
    if version == 11:
        arguments = ("-XX:+UnlockExperimentalVMOptions", *arguments)
    return (home_of(version) / "bin" / "java", "-cp", classes(), *arguments)


@pytest.fixture(params=[pytest.param(None, id="system"), *slow(8, 11, 21), NEWEST])
def java(request):
    return functools.partial(java_command, request.param)


def short(name):
    return re.sub(r"^demo\.(Mixed|Split)[.$]|_\[[ji]\]$", "", name)


def plain(stacks):
    """Without kinds, the workload's own class and kernel frames."""
    result = Stacks()
    for stack, weight in stacks.items():
        result[tuple(short(name) for name in stack if not name.endswith("_[k]"))] += weight
    return result


def having(stacks, *names):
    return stacks.where(lambda stack: any(name in stack for name in names))


def check_split(spawn, command, user=(), find=lambda process: process.pid):
    process = start_ready(spawn, *command, "demo.Split", "1.2", "timed", stdin=subprocess.PIPE)
    recorder = Recorder(*RATE, "-p", find(process), prefix=user).wait_until_sampling()
    process.stdin.close()
    work = plain(recorder.finish().stacks).through("work")
    assert_enough(work, 1, RATE[1])
    assert work.whole_share() >= 0.95
    whole = work.through("JavaCalls::call_helper", "main")
    assert whole + work.through("[truncated]") == work
    for name, truth in measured(process.stdout.read().decode()).items():
        assert_share(whole.through("main", "timedTurn", name, "work"), whole, truth)


def test_attached_with_default_flags(java, spawn):
    check_split(spawn, java())


@needs_user_profiling
def test_an_ordinary_user_and_their_own_vm(spawn):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()):
        pytest.skip("Yama lets users read only their descendants")
    check_split(spawn, (*AS_USER, *java_command(None)), AS_USER)


@needs_root
def test_attached_in_a_mount_and_pid_namespace(java, spawn):
    """The JDK is where only the VM can see it."""
    program, *arguments = java()
    home, hidden = program.resolve().parents[1], public_folder()
    inside = hidden / home.relative_to("/")
    script = f'mount -t tmpfs none {hidden} && for top in "$1" /etc; do mkdir -p {hidden}$top'
    script += f' && mount --rbind $top {hidden}$top; done && shift && exec {inside}/bin/java "$@"'
    top = home.parents[1]
    command = (*OWN_PID_NAMESPACE, "sh", "-c", script, "sh", top, *arguments)

    def find(process):
        pid = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
        assert str(hidden) in Path(f"/proc/{pid}/maps").read_text()
        assert not list(hidden.iterdir())
        return pid

    check_split(spawn, command, find=find)


@pytest.mark.parametrize("version", slow(20, 22, 23, 24))
def test_versions_between(version):
    recording = record(*RATE, "--", *java_command(version, "demo.Mixed", "runtime", 1.5))
    check_runtime(recording)
    assert any(name.endswith("reflected_[i]") for stack in recording.stacks for name in stack)


CALLEES = {
    "main": {"calls"},
    "calls": {"first"},
    "first": {"A.apply", "B.apply", "C.apply"},
    **{f"{letter}.apply": {"second"} for letter in "ABC"},
    "second": {"third"},
    "third": set(),
}


def check_callers(stacks):
    assert stacks.share("second", "third") > 0
    for stack in stacks.where(lambda stack: "[truncated]" not in stack):
        ours = [name for name in stack if name in CALLEES]
        assert ours[0] == "main"
        assert all(callee in CALLEES[caller] for caller, callee in zip(ours, ours[1:])), stack


@pytest.mark.parametrize(
    "flags",
    [
        "-XX:-Inline",
        "-XX:-Inline -XX:TieredStopAtLevel=3",
        "-XX:-Inline -XX:CompileCommand=exclude,*::second -XX:CompileCommand=exclude,*::first",
        *slow("-Xint", "-XX:-Inline -XX:+PreserveFramePointer", "-XX:-Inline -XX:+UseZGC"),
    ],
)
def test_no_caller_is_wrong_in_prologues_stubs_and_adapters(java, flags):
    recording = record(*RATE, "--", *java(*flags.split(), "demo.Mixed", "calls", 1.2))
    stacks = having(plain(recording.stacks), *list(CALLEES)[2:])
    assert_enough(stacks, 0.6, RATE[1])
    check_callers(stacks)
    assert stacks.whole_share() >= 0.99
    assert plain(recording.stacks).whole_share() >= 0.97


def check_runtime(recording):
    stacks = plain(recording.stacks)
    assert stacks.whole_share() >= 0.97
    whole = stacks.where(lambda stack: "[truncated]" not in stack)
    for name in ("copy", "fail"):
        assert whole.through(name).share("main", "runtime", name) > 0.98
    assert whole.through("reflected").share("runtime", "java.lang.reflect.Method.invoke") > 0.95
    # On aarch64, that stub leaves the bulk to another, whose name depends on the JDK.
    assert whole.where(
        lambda stack: "copy" in stack and re.search("arraycopy|copy_byte|copy_longs", stack[-1])
    )


@pytest.mark.parametrize("collector", ["G1", *slow("Serial", "Parallel", "Z")])
def test_allocation_exceptions_and_reflection(java, collector):
    command = java(f"-XX:+Use{collector}GC", "-Xmx64m", "demo.Mixed", "runtime", 0.7)
    check_runtime(record(*RATE, "--", *command))


def test_java_calls_c_which_calls_java(java, build):
    library = build("java/through_c.c", "-shared", "-fPIC")
    command = java(f"-Dlibrary={library}", "demo.Mixed", "jni", 0.3)
    stacks = plain(record(*RATE, "--", *command).stacks)
    into_c = ("main", "jni", "throughC", "Java_demo_Mixed_throughC")
    assert stacks.through("spin_in_c").share(*into_c, "spin_in_c") > 0.95
    back = stacks.through("JavaCalls::call_helper", "calledBack", "spin")
    assert back.total() > 0.95 * stacks.through("spin").total()
    assert back.share(*into_c, "jni_CallStaticVoidMethod") > 0.95


@as_root_and_as_user
def test_a_deep_stack_is_never_given_the_wrong_caller(user):
    command = java_command(None, "-Xint", "demo.Mixed", "deep", 0.5)
    stacks = plain(record("-F", 499, "--", *command, prefix=user).stacks).through("recurse", "spin")
    assert stacks.total() > 50
    for stack in having(stacks, "left", "right"):
        assert stack.count("recurse") == (1501 if "left" in stack else 1502)
    assert stacks.through("[truncated]").total() + having(stacks, "main").total() == stacks.total()


def test_a_class_does_not_get_the_name_of_the_one_it_replaced(java):
    stacks = plain(record(*RATE, "--", *java("demo.Mixed", "unload", 0.6)).stacks).through("burn")
    even, odd = stacks.share("even", "Even.run"), stacks.share("odd", "Oddd.run")
    wrong = stacks.share("even", "Oddd.run") + stacks.share("odd", "Even.run")
    assert min(even, odd) > 0.1
    # Until the first replacement is seen, a late sample cannot be told from a later one.
    assert wrong < 0.02


def test_names_of_a_vm_that_ends_at_once(java):
    stacks = record(*RATE, "--", *java("demo.Mixed", "names", 0.15)).stacks
    spinning = plain(stacks).through("spin")
    assert spinning.total() > 100
    assert spinning.share("lambda$names$0", "größe𝑥", "spin") > 0.9
    assert not any("0x" in name for stack in spinning for name in stack if "Lambda" in name)


def test_a_vm_is_not_judged_while_it_is_being_loaded():
    """This flag ends it before it has generated any code."""
    script = 'for run in $(seq 30); do "$0" -Xinternalversion; done'
    recording = record(*RATE, "--", "sh", "-c", script, home_of(None) / "bin" / "java")
    assert recording.stacks.through("LoadJavaVM")
    assert "the JVM of" not in recording.stderr


def split_with(java, *flags, vm=()):
    return record(*RATE, *flags, "--", *java(*vm, "demo.Split", 0.3), stdin=subprocess.DEVNULL)


INLINE_AT_ONCE = (
    *("-Xcomp", "-XX:-TieredCompilation"),
    # JDK 8 inlines only what it may compile.
    *(
        f"-XX:CompileCommand=compileonly,demo.Split::{name}"
        for name in ("turn", "heavy", "light", "work")
    ),
    "-XX:CompileCommand=inline,demo.Split::*",
)


def test_inlined_frames_and_how_far_to_trust_them(java):
    recording = split_with(java, vm=INLINE_AT_ONCE)
    turns = recording.stacks.through("demo.Split.turn_[j]")
    assert turns.share("demo.Split.turn_[j]", "demo.Split.heavy_[i]", "demo.Split.work_[i]") > 0.5
    assert "-XX:+DebugNonSafepoints" in recording.stderr

    recording = split_with(java, "--no-inline", vm=INLINE_AT_ONCE)
    assert recording.stacks.through("demo.Split.turn_[j]")
    assert not having(recording.stacks, "demo.Split.heavy_[i]", "demo.Split.work_[i]")
    assert "DebugNonSafepoints" not in recording.stderr


@pytest.mark.parametrize("vm", [("-Xint",), (*INLINE_AT_ONCE, *EXACT_PLACES)], ids=["int", "c2"])
def test_lines(java, vm):
    recording = split_with(java, "--lines", vm=vm)
    lines = (SOURCES / "Split.java").read_text().splitlines()
    heavy = recording.stacks.where(lambda stack: "heavy" in stack[-2] and "work" in stack[-1])
    for name, least in (("turn", 0.99), ("heavy", 0.99), ("work", 0.3)):
        line = 1 + next(at for at, text in enumerate(lines) if f"{name}'s line" in text)
        if name == "work" and java.args in ((8,), (11,)) and "-Xcomp" in vm:
            line = f"({line - 1}|{line})"  # their C2 gives most of the body the loop's own line
        pattern = re.compile(rf"demo\.Split\.{name} \(Split\.java:{line}\)")
        right = heavy.where(lambda stack: any(map(pattern.match, stack)))
        assert right.total() > least * heavy.total(), heavy
    assert "DebugNonSafepoints" not in recording.stderr


def test_the_interpreter_is_shown_on_request(java):
    stacks = plain(split_with(java, "--show-interpreter", vm=["-Xint"]).stacks).through("work")
    assert stacks.share("call_stub", "main", "Interpreter", "turn", "Interpreter") > 0.95


@pytest.mark.parametrize("keeps", "+-")
def test_the_kernels_chain_is_followed_only_where_the_vm_keeps_frame_pointers(keeps):
    vm = ("-Xcomp", "-XX:CompileCommand=compileonly,*::recurse", "-XX:-Inline")
    command = java_command(None, *vm, f"-XX:{keeps}PreserveFramePointer", "demo.Mixed", "deep", 0.2)
    stacks = plain(record(*RATE, "--call-graph", "fp", "--", *command).stacks)
    stacks = stacks.through("recurse", "spin")
    assert stacks.share("[truncated]", "recurse") == 1
    followed = stacks.where(lambda stack: stack.count("recurse") > 100).total() / stacks.total()
    assert followed > 0.9 if keeps == "+" else followed == 0


@needs_root
@pytest.mark.parametrize("event", ["offcpu", "wall"])
def test_waiting_threads(java, spawn, event):
    process = start_ready(spawn, *java("demo.Mixed", "sleep", 600))
    assert process.stdout.readline() == b"asleep\n"
    stacks = plain(record("-e", event, "-p", process.pid, "-d", 0.5).stacks)
    assert stacks.through("main", "sleep", "nap", "java.lang.Thread.sleep").total() > 300_000
    parked = stacks.through("waitForever", "java.util.concurrent.locks.LockSupport.park")
    assert parked.total() > 400_000
    assert parked.whole_share() == 1


def test_the_doctor_finds_java(spawn):
    process = start_ready(spawn, *java_command(None, "demo.Split", 0), stdin=subprocess.PIPE)
    found = findings(scorch("doctor", "-p", process.pid).stdout)
    assert found["Java frames"] == ("ok", "") and "generated code" not in found


def check_thread_names(process):
    stacks = record(*RATE, "--by", "thread", "-p", process, "-d", 0.3).stacks

    def threads_in(method):
        return {stack[1].rsplit("-", 1)[0] for stack in stacks.through(f"demo.Named.{method}_[j]")}

    assert threads_in("first") == {"http-nio-8080-exec-7"}
    others = {"http-nio-8080-exec-12", "größe-in-latin-1-é", "a-name-in-utf-16-世𝑥"}
    assert threads_in("others") == others


@pytest.mark.parametrize(
    "flags", ["", *slow("-XX:-UseCompressedOops -XX:-UseCompressedClassPointers", "-XX:+UseZGC")]
)
def test_threads_have_their_whole_names(java, spawn, flags):
    command = java("-XX:-PrintWarnings", *flags.split(), "demo.Named")
    check_thread_names(start_ready(spawn, *command, stdin=subprocess.PIPE).pid)


@needs_root
@pytest.mark.slow
def test_whole_names_in_a_pid_namespace_and_with_compact_headers(spawn):
    command = java_command(25, "-XX:+UseCompactObjectHeaders", "demo.Named")
    pid = start_ready(spawn, *OWN_PID_NAMESPACE, *command, stdin=subprocess.PIPE).pid
    check_thread_names(Path(f"/proc/{pid}/task/{pid}/children").read_text().strip())


def virtual_work(version, *flags):
    rounds = 60 if "-Xint" in flags else 600
    command = java_command(version, "-Xmx32m", *flags, "demo.Virtual", rounds)
    recording = record(*RATE, "--", *command)
    work = having(plain(recording.stacks), "demo.Virtual.work")
    assert work.total() > 300
    for stack in work.where(lambda stack: "[truncated]" not in stack):
        depth = 150 if "demo.Virtual.deep" in stack else 3
        assert stack.count("demo.Virtual.descend") == depth, stack
        assert stack.count("demo.Virtual.work") == 1, stack
        assert stack.count("jdk.internal.vm.Continuation.enterSpecial") == 1, stack
    return recording, work


@needs_root
@pytest.mark.parametrize(
    "version, flags",
    [
        pytest.param(25, "", marks=NEWEST.marks),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                *((version, "") for version in (21, 22, 23, 24)),
                (21, "-Xint"),
                (21, "-XX:+UseSerialGC -XX:-UseCompressedOops"),
                (25, "-XX:+UseParallelGC -XX:+UseCompactObjectHeaders -XX:HeapBaseMinAddress=64g"),
                (25, "-XX:+PreserveFramePointer"),
            ]
        ),
    ],
)
def test_a_virtual_thread_has_the_callers_that_are_on_the_heap(version, flags):
    _, work = virtual_work(version, *flags.split())
    # The samples that show the need for a frame probe come before it.
    assert work.whole_share() >= 0.9
    assert having(work, "demo.Virtual.deep") and having(work, "demo.Virtual.shallow")


@needs_root
@pytest.mark.slow
def test_virtual_threads_under_zgc_say_where_their_callers_are():
    recording, work = virtual_work(25, "-XX:+UseZGC")
    assert work.through("[truncated]") and "not under ZGC" in recording.stderr


@pytest.mark.parametrize("tables", ["NO_TABLES", "ENDLESS_TABLES"])
def test_a_library_that_only_looks_like_hotspot(build, tables):
    library = public_folder() / "libjvm.so"
    shutil.copy(build("java/false_jvm.c", "-shared", "-fPIC", f"-D{tables}"), library)
    recording = record(*RATE, "--", "env", f"LD_PRELOAD={library}", "true")
    assert "is not HotSpot 17 to 25" in recording.stderr
    assert recording.stacks.through("[unknown]_[j]")


def with_bad_reads(build, *flags):
    return {
        **os.environ,
        "LD_PRELOAD": str(build("java/garble_reads.c", "-shared", "-fPIC", *flags)),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }


def test_forbidden_memory_leaves_native_frames_and_says_so(build):
    command = java_command(None, "demo.Mixed", "names", 0.1)
    recording = record(*RATE, "--", *command, env=with_bad_reads(build, "-DFORBIDS"))
    assert "does not let us read its memory" in recording.stderr
    assert recording.stats["with_gaps"]
    assert recording.stacks.through("JavaMain")


def test_damaged_memory_is_no_crash(java, build, spawn):
    process = start_ready(spawn, *java("demo.Mixed", "unload", 600))
    recording = record(*RATE, "--lines", "-p", process.pid, "-d", 2, env=with_bad_reads(build))
    assert recording.stacks.through("[truncated]")
    assert any("demo.Mixed" in name for stack in recording.stacks for name in stack)


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize("version", [None, 21, 25])
def test_javac_on_a_large_tree(version):
    """The JDK's own XML module: 550,000 lines."""
    folder = public_folder()
    with zipfile.ZipFile(home_of(version or 17) / "lib" / "src.zip") as archive:
        names = [name for name in archive.namelist() if re.match(r"java\.xml/.+/.+\.java$", name)]
        archive.extractall(folder, names)
    flags = ("-nowarn", "-proc:none", "-d", "out", "--patch-module", "java.xml=java.xml")
    recording = record("--", home_of(version) / "bin" / "javac", *flags, *names, cwd=folder)
    in_javac = recording.stacks.where(lambda stack: any("com.sun.tools" in name for name in stack))
    print(f"{recording.stacks.whole_share():.2%} whole; in Java {in_javac.whole_share():.2%}")
    assert in_javac.total() > 200
    assert min(in_javac.whole_share(), recording.stacks.whole_share()) >= 0.95
