"""A Node that has no flags, named from its heap."""

import base64
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, Stacks, needs, needs_root, scorch
from margins import assert_enough, assert_rare, assert_share, measured
from nodes import BETWEEN, NEWEST, function, node_of, of_scripts, with_refused_node
from recording import AS_USER, as_root_and_as_user, public_folder, record, start_ready

pytestmark = needs("node")

SPLIT, SCENES, WASM = WORKLOADS / "split.js", WORKLOADS / "scenes.cjs", WORKLOADS / "wasm.cjs"
TSC = ROOT / "node_modules" / "typescript" / "lib" / "tsc.js"
# Of samples, at most, as docs/node.md says. The second is for functions that are often gone before
# they are first read: without privilege, or where every collection moves them.
FAULTY, FAULTY_IF_FLEETING = 0.01, 0.05


@pytest.fixture(params=["node", *BETWEEN, NEWEST])
def node(request):
    return node_of(request.param)


def assert_whole(recording, most=FAULTY):
    """Threads that run no script count too."""
    faulty = recording.stacks.where(
        lambda stack: any(
            name.startswith(("[unknown", "[truncated]", "Builtins_InterpreterEntry"))
            for name in stack
        )
    )
    assert_rare(faulty, recording.stacks, most)


def callers_of(stacks, callee):
    """Those that are named: a marker claims nothing."""
    pairs = (pair for stack in stacks for pair in zip(stack, stack[1:]))
    return {caller for caller, one in pairs if one == callee and not caller.startswith("[")}


def attach(spawn, *command, seconds, user=()):
    process = start_ready(spawn, *user, *command, 600)
    return record("-F", 1999, "-p", process.pid, "-d", seconds, prefix=user)


def assert_reloaded_code_is_named(recording, script=SCENES, most=FAULTY):
    stacks, reload = of_scripts(recording.stacks), function(script, "reload")
    for stack in stacks:
        loaded = [name for name in stack if "(/load/" in name]
        found = [re.fullmatch(r"([a-z]+)_(\d+) \(/load/\2\.js:\d+\)", name) for name in loaded]
        if any(name.startswith("[") for name in stack) or not any(found):
            continue
        assert all(found) and len({one[2] for one in found}) == 1, stack
        assert stack[stack.index(loaded[0]) - 1] == reload, stack
        calls = tuple(one[1] for one in found)
        assert calls in [
            chain[:depth]
            for chain in (("heavy", "again", "work"), ("light", "once", "work"))
            for depth in (1, 2, 3)
        ], stack
    searches = recording.stacks.where(lambda stack: any("PrototypeIndexOf" in one for one in stack))
    in_heavy = searches.where(lambda stack: any(one.startswith("heavy_") for one in stack))
    in_light = searches.where(lambda stack: any(one.startswith("light_") for one in stack))
    assert_share(in_heavy, in_heavy.total() + in_light.total(), 0.75)
    assert len({name for stack in stacks for name in stack if name.startswith("heavy_")}) > 1
    assert_whole(recording, most)


@as_root_and_as_user
def test_attached_while_code_is_reloaded_and_collected(spawn, user):
    script = Path(shutil.copy(SCENES, public_folder()))
    recording = attach(spawn, "node", script, "reload", seconds=1, user=user)
    assert_reloaded_code_is_named(recording, script, FAULTY_IF_FLEETING if user else FAULTY)


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["--opt", "--max-opt=1", "--jitless", "--stress-compaction"])
def test_reloading_in_every_tier(node, spawn, tier):
    recording = attach(spawn, node, tier, SCENES, "reload", seconds=2)
    assert_reloaded_code_is_named(
        recording, most=FAULTY_IF_FLEETING if "stress" in tier else FAULTY
    )


def test_a_launch_adds_nothing_for_node(node):
    folder = public_folder()
    program = f"console.log(process.env.NODE_OPTIONS); import('{SPLIT}')"
    recording = record("-F", 1999, "--", node, "-e", program, "_", 0.7, cwd=folder)
    assert recording.stdout.startswith("undefined\n") and not list(folder.iterdir())
    stacks = of_scripts(recording.stacks)
    main, heavy, light = (function(SPLIT, name) for name in ("main", "heavy", "light"))
    both = stacks.where(lambda stack: heavy in stack or light in stack)
    assert_share(both.through(main, heavy), both, measured(recording.stderr)["heavy"])
    assert callers_of(stacks, function(SPLIT, "work")) == {heavy, light}
    assert not any(re.fullmatch(r"Builtins_\w+Handler", stack[-1]) for stack in recording.stacks)
    assert "node_options_added" not in recording.kinds
    assert_whole(recording)


def test_an_inlined_call_in_code_that_v8_has_given_up(node):
    recording = record("-F", 999, "--", node, SCENES, "abandon", 0.5)
    first, second, linger = (function(SCENES, name) for name in ("first", "second", "linger"))
    lingering = of_scripts(recording.stacks).through(linger)
    assert_enough(lingering.through(first, second, linger), 0.15, 999)
    assert callers_of(lingering, linger) == {second}


def test_stacks_that_v8_has_taken_apart_are_not_blamed_on_its_cfi():
    command = ("node", "--allow-natives-syntax", SCENES, "deoptimise", 0.5)
    recording = record("-F", 999, "--", *command)
    assert "cut_unconfirmed" in recording.kinds and "cut_without_cfi" not in recording.kinds


def test_inlined_functions_have_their_own_files_and_lines(node):
    command = (node, "--no-maglev", WORKLOADS / "inlining.cjs", 0.4)
    stacks = record("-F", 999, "--lines", "--", *command).stacks
    inlined = stacks.where(lambda stack: re.fullmatch(r"scramble .*_\[i\]", stack[-1]))
    assert_enough(inlined, 0.04, 999)
    for *_, caller, callee in inlined:
        assert "inlining.cjs:7)" in caller and re.search(r"inlined\.cjs:1[67]\)", callee)


def test_webassembly_between_javascript(node):
    recording = record("-F", 999, "--", node, WASM, 0.5)
    stacks = Stacks()
    for stack, weight in of_scripts(recording.stacks).items():
        stacks[tuple(re.sub(r"wasm://wasm/\w+", "", name) for name in stack)] += weight
    chain = (function(WASM, "main"), "outer (:3)", "wasm-function[2] (:2)")
    assert_enough(stacks.through(*chain, function(WASM, "back")), 0.05, 999)
    assert stacks.through(*chain, "spin (:1)")
    assert callers_of(stacks, function(WASM, "back")) == {chain[-1]}
    assert_whole(recording)


def test_a_worker(node):
    stacks = of_scripts(record("-F", 999, "--", node, SCENES, "threads", 0.35).stacks)
    assert_enough(
        stacks.through(*(function(SCENES, one) for one in ("threads", "inWorker"))), 0.05, 999
    )


def test_a_regular_expression_has_its_pattern(node):
    stacks = record("-F", 999, "--", node, SCENES, "match", 0.3).stacks
    assert_enough(stacks.through("RegExp:(a|b)*c$_[j]"), 0.05, 999)


def test_a_thread_that_sleeps_since_before_the_recording(spawn):
    nap = "console.log(); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0)"
    process = start_ready(spawn, "node", "-e", f"(function nap() {{ {nap} }})()")
    stacks = record("-e", "offcpu", "-p", process.pid, "-d", 0.2).stacks
    assert stacks.through("nap ([eval]:1)_[j]").total() > 100_000


@pytest.mark.slow
def test_a_stripped_node_under_another_name(spawn):
    program = public_folder() / "app"
    subprocess.run(["strip", "-o", program, shutil.which("node")], check=True)
    assert_reloaded_code_is_named(attach(spawn, program, SCENES, "reload", seconds=2))


def test_a_build_that_cannot_be_read_is_named_with_the_cure(spawn):
    process = start_ready(spawn, "node", SPLIT, 600, env=with_refused_node())
    recording = record("-F", 999, "-p", process.pid, "-d", 0.2)
    assert "node_build_unknown" in recording.kinds
    assert "start node with --perf-basic-prof" in recording.stderr
    assert not any(str(SPLIT) in name for stack in recording.stacks for name in stack)
    assert "cannot read" in scorch("doctor", "-p", process.pid, status=None).stdout


@pytest.mark.slow
def test_the_typescript_compiler_as_nodes_own_profiler_sees_it():
    """Both watch one run. Own times are too close together to be ranked."""
    folder = public_folder()
    own = ("--cpu-prof", "--cpu-prof-name=a.cpuprofile")
    recording = record("-F", 999, "--", "node", *own, WORKLOADS / "compiles.cjs", 6, cwd=folder)
    assert_whole(recording)
    theirs = Stacks.parse(scorch("collapse", folder / "a.cpuprofile").stdout)
    ours = recording.stacks.where(lambda stack: not any("CollectGarb" in one for one in stack))

    def having(stacks, pattern):
        return stacks.where(lambda stack: any(re.search(pattern, one) for one in stack))

    ours, theirs = (having(stacks, r"typescript\.js") for stacks in (ours, theirs))
    for phase in r"^parseSourceFile\b", r"^checkSourceFile\b":
        assert_share(having(ours, phase), ours, having(theirs, phase).total() / theirs.total())


BUNDLE = "function a(){console.log();for(;;);}a();\n"
# The word at column 9 was `spinAround`, on line 12; its body starts line 13, and the call line 20.
MAP = {
    "version": 3,
    "sourceRoot": "../src",
    "sources": ["app.ts"],
    "names": ["spinAround"],
    "mappings": "AAWA,SAAAA,IACA,uBAOA",
}

TYPESCRIPT = """interface Limit {
  microseconds: number;
}
declare const process: any;
class Top {
  spin(limit: Limit): void {
    while (process.cpuUsage().user < limit.microseconds) for (let at = 0; at < 1e5; at++);
  }
}
new Top().spin({ microseconds: 4e5 });
"""


def start_bundle(spawn, text, url="app.js.map", user=()):
    script = public_folder() / "dist" / "app.js"
    script.parent.mkdir()
    script.write_text(f"{BUNDLE}//# sourceMappingURL={url}\n")
    script.with_suffix(".js.map").write_text(text)
    return script, start_ready(spawn, *user, "node", script).pid


@pytest.mark.parametrize("form", ["windows", "inline", "sections"])
def test_a_source_map_gives_the_written_names_and_lines(spawn, form):
    text, url = json.dumps(MAP, indent=1), "app.js.map"
    if form == "windows":
        text = "\ufeff" + text.replace("\n", "\r\n")
    if form == "inline":
        text, url = "", f"data:application/json;base64,{base64.b64encode(text.encode()).decode()}"
    if form == "sections":
        parts = [(0, 0, "AAAA"), (0, 9, "AAWAA"), (1, 0, "AAAA")]
        sections = [
            {"offset": {"line": line, "column": column}, "map": {**MAP, "mappings": mappings}}
            for line, column, mappings in parts
        ]
        text = json.dumps({"version": 3, "sections": sections})
    script, pid = start_bundle(spawn, text, url)
    written = script.parent.parent / "src" / "app.ts"
    stacks = record("-F", 999, "-p", pid, "-d", 0.1).stacks
    assert stacks.share(f"spinAround ({written}:12)_[j]") > 0.5


@needs_root
def test_a_source_map_that_only_the_target_can_see(spawn):
    folder = public_folder()
    (folder / "app.js").write_text(f"{BUNDLE}//# sourceMappingURL=app.js.map\n")
    (folder / "app.js.map").write_text(json.dumps(MAP))
    (folder / "dist").mkdir()
    script = "mount -t tmpfs none dist; cp app.* dist; exec node dist/app.js"
    process = start_ready(spawn, "unshare", "--mount", "sh", "-ec", script, cwd=folder)
    stacks = record("-F", 999, "-p", process.pid, "-d", 0.1).stacks
    assert stacks.share(f"spinAround ({folder}/src/app.ts:12)_[j]") > 0.5


@pytest.mark.parametrize("fault", ["damaged", "stale", pytest.param("unread", marks=needs_root)])
def test_a_source_map_that_may_not_be_followed(spawn, fault):
    text = json.dumps({**MAP, "mappings": "AAWA,S!"} if fault == "damaged" else MAP)
    script, pid = start_bundle(spawn, text, user=AS_USER)
    if fault == "stale":
        script.write_text(f"\n{script.read_text()}")
    if fault == "unread":
        script.with_suffix(".js.map").chmod(0o600)
    recording = record("-F", 999, "-p", pid, "-d", 0.1)
    assert f"source_map_{fault}" in recording.kinds
    assert recording.stacks.share(f"a ({script}:1)_[j]") > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["--max-opt=0", "--max-opt=1"])
def test_the_current_line_of_code_that_is_not_optimised(node, tier):
    """V8 works out the lines of `churn` at once, as it would for its first exception."""
    command = (node, tier, "--no-enable-lazy-source-positions", WORKLOADS / "inlining.cjs", 0.3)
    stacks = record("-F", 999, "--lines", "--", *command).stacks
    # Baseline code spends most of its time in builtins, so the function is seldom the leaf.
    callers = Stacks()
    for stack, weight in stacks.items():
        for caller, callee in zip(stack, stack[1:]):
            if callee.startswith("scramble "):
                callers[caller] += weight
    assert_enough(callers, 0.03, 999)
    assert all("inlining.cjs:7)" in caller for caller in callers)


@pytest.mark.slow
def test_the_lines_that_were_written_in_typescript(node):
    folder = public_folder()
    (folder / "a.ts").write_text(TYPESCRIPT)
    options = ("--sourceMap", "--outDir", "out", "--target", "es2020", "--noCheck")
    subprocess.run(["node", TSC, *options, "a.ts"], cwd=folder, check=True)
    stacks = of_scripts(record("-F", 999, "--", node, "out/a.js", cwd=folder).stacks)
    assert_enough(stacks.through(f"spin ({folder}/a.ts:6)"), 0.1, 999)
