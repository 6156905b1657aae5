"""Debug information is found in all its usual places, or reported as unreadable."""

import lzma
import os
import shutil
import subprocess
import time
from subprocess import DEVNULL, PIPE

import pytest
from harness import SCORCH, needs, needs_root
from naming import (
    INLINED,
    SOURCES,
    build_id_of,
    build_id_path,
    copy_into,
    move_debug_information,
    record,
    run,
)


@pytest.fixture
def program(build, tmp_path):
    return copy_into(tmp_path / "bin", build("names/inlined.c", "-g"))


def assert_inlined(*command, **options):
    stacks, told = record(*command, **options)
    assert stacks.share(*INLINED) > 0.6, told
    assert "inlined has" not in told and "inlined lacks" not in told


def assert_nameless(*command, **options):
    stacks, told = record(*command, **options)
    assert stacks.where(lambda stack: stack[-1].startswith("inlined+0x")).total()
    assert stacks.share("outer") == 0
    return told


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["bin", "bin/.debug", "elsewhere"])
def test_debug_link(build, tmp_path, place, build_id):
    program = copy_into(
        tmp_path / "bin", build("names/inlined.c", "-g", f"-Wl,--build-id={build_id}")
    )
    debug_file = tmp_path / place / "linked.dbg"
    move_debug_information(program, debug_file)
    run("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    assert_inlined(program, flags=["--debug-dir", debug_file.parent] * (place == "elsewhere"))


def test_build_id_folder(program, tmp_path):
    move_debug_information(program, tmp_path / "debug" / build_id_path(program))
    assert_nameless(program)
    assert_inlined(program, flags=["--debug-dir", tmp_path / "debug"])


def test_cfi_that_is_only_in_the_debug_file(build, tmp_path):
    program = copy_into(tmp_path, build("names/inlined.c", "-g", "-fno-asynchronous-unwind-tables"))
    move_debug_information(program, tmp_path / "inlined.debug")
    run("objcopy", "--compress-debug-sections=zlib", tmp_path / "inlined.debug")
    assert_inlined(program)


@needs_root
def test_build_id_folder_inside_a_container(build, tmp_path):
    program = copy_into(tmp_path, build("names/inlined.c", "-g", "-static"))
    link = tmp_path / "usr/lib/debug" / build_id_path(program)
    link.parent.mkdir(parents=True)
    link.symlink_to("/symbols/absolute.debug")
    move_debug_information(program, tmp_path / "symbols/absolute.debug")
    assert_inlined("chroot", tmp_path, "/inlined")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_of_another_build_is_refused(build, tmp_path, build_id):
    flags = ["-g", f"-Wl,--build-id={build_id}"]
    program = copy_into(tmp_path, build("names/inlined.c", *flags))
    debug_file = tmp_path / "linked.dbg"
    move_debug_information(program, debug_file)
    run("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    shutil.copy(build("names/inlined.c", *flags, "-O1"), debug_file)
    assert f"from another build, {debug_file}" in assert_nameless(program)


def test_a_fifo_in_place_of_the_debug_file_is_not_opened(program):
    run("strip", program)
    os.mkfifo(f"{program}.debug")
    assert "inlined.debug" in assert_nameless(program, timeout=30)


def test_a_truncated_debug_file_is_reported(program):
    debug_file = program.with_suffix(".debug")
    move_debug_information(program, debug_file)
    os.truncate(debug_file, debug_file.stat().st_size // 2)
    assert "unreadable" in assert_nameless(program)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(program, method):
    if method not in run("objcopy", "--help"):
        pytest.skip(f"needs an objcopy with {method}")
    run("objcopy", f"--compress-debug-sections={method}", program)
    assert_inlined(program)


def test_no_address_table(program):
    run("objcopy", "--remove-section=.debug_aranges", program)
    assert_inlined(program)


def test_dwarf_without_a_symbol_table(program):
    run("objcopy", "--strip-all", "--keep-section=.debug_*", program)
    assert ".symtab" not in run("readelf", "-S", program)
    assert record(program)[0].share(*INLINED) > 0.6


@needs("llvm-objcopy")
def test_no_section_table(build, tmp_path):
    program = copy_into(tmp_path, build("names/neighbours.c", "-rdynamic", "-fno-toplevel-reorder"))
    run("llvm-objcopy", "--strip-sections", program)
    stacks, _ = record(program)
    assert stacks.share("main", "exported") > 0.1 and stacks.whole_share() > 0.9


def test_mini_debug_info(program, tmp_path):
    symbols = tmp_path / "symbols"
    move_debug_information(program, symbols)
    run("objcopy", "--strip-debug", symbols)
    symbols.write_bytes(lzma.compress(symbols.read_bytes()))
    run("objcopy", f"--add-section=.gnu_debugdata={symbols}", program)
    assert record(program)[0].share("main", "outer") > 0.6


@needs("dwz")
@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(program, tmp_path, flags):
    shared = tmp_path / "shared.debug"
    run("dwz", *flags, "-m", shared, program, copy_into(tmp_path / "twin", program))
    assert_inlined(program)
    shared.unlink()
    stacks, told = record(program)
    assert stacks.share("main", "outer") > 0.6
    assert "shared.debug is missing" in told


def build_split(folder, compiler, version):
    """Returns the program and its .dwo files."""
    sources = [SOURCES / "second_unit.c", SOURCES / "inlined.c"]
    run(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", *sources, cwd=folder)
    run(compiler, "second_unit.o", "inlined.o", "-o", "inlined", cwd=folder)
    return folder / "inlined", [folder / "second_unit.dwo", folder / "inlined.dwo"]


@pytest.mark.parametrize(
    "compiler, version, packager",
    [
        pytest.param("gcc", 4, "dwp", marks=needs("dwp")),
        pytest.param("clang", 5, "llvm-dwp", marks=needs("clang", "llvm-dwp")),
    ],
)
def test_split_dwarf_loose_and_packaged(tmp_path, compiler, version, packager):
    program, pieces = build_split(tmp_path, compiler, version)
    assert_inlined(program)
    run(packager, *pieces, "-o", f"{program}.dwp")
    for piece in pieces:
        piece.unlink()
    assert_inlined(program)


def test_split_dwarf_that_moved(tmp_path):
    program, (_, piece) = build_split(tmp_path, "gcc", 5)
    moved = copy_into(tmp_path / "moved", piece)
    piece.unlink()
    os.mkfifo(piece)
    stacks, told = record(program, timeout=30)
    assert stacks.share("main", "outer") > 0.6
    assert "inlined.dwo is missing" in told and "--debug-dir" in told
    assert_inlined(program, flags=["--debug-dir", moved.parent])


PORT = 8002


@pytest.fixture
def network(spawn, tmp_path):
    """Options that run scorch with only loopback, since debuginfod listens on every address."""
    script = "ip link set lo up && echo ready && exec cat"
    holder = spawn("unshare", "--net", "sh", "-c", script, stdin=PIPE, stdout=PIPE)
    assert holder.stdout.readline() == b"ready\n"
    environment = {
        "PATH": os.environ["PATH"],
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{PORT}",
        "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
    }
    return {"prefix": ["nsenter", f"--net=/proc/{holder.pid}/ns/net"], "env": environment}


def wait_until_served(build_id, network, cache):
    command = [*network["prefix"], "debuginfod-find", "debuginfo", build_id]
    deadline = time.monotonic() + 60
    while subprocess.run(command, env=network["env"], capture_output=True).returncode:
        assert time.monotonic() < deadline
        shutil.rmtree(cache, ignore_errors=True)
        time.sleep(0.05)
    shutil.rmtree(cache)


@needs_root
@needs("debuginfod", "ip")
def test_debuginfod_is_asked_only_on_request(program, tmp_path, spawn, network):
    move_debug_information(program, tmp_path / "served" / "inlined.debug")
    told = assert_nameless(program, flags=["--debuginfod"], **network)
    if "no debuginfod client" in told:
        pytest.skip("needs a build with debuginfod")
    assert "debuginfod could not be reached" in told

    options = ["--port", PORT, "--database", tmp_path / "index", "-F", tmp_path / "served"]
    spawn(
        *network["prefix"], "debuginfod", *options, env={"PATH": os.environ["PATH"]}, stderr=DEVNULL
    )
    wait_until_served(build_id_of(program), network, tmp_path / "cache")
    assert "pass --debuginfod" in assert_nameless(program, **network)
    assert not (tmp_path / "cache").exists()
    assert_inlined(program, flags=["--debuginfod"], **network)


def test_debuginfod_without_a_server_says_so(program):
    run("strip", program)
    told = assert_nameless(program, flags=["--debuginfod"], env={"PATH": os.environ["PATH"]})
    assert "DEBUGINFOD_URLS is not set" in told or "no debuginfod client" in told


def test_libdebuginfod_is_not_loaded_at_start_up():
    assert "libdebuginfod" not in run("readelf", "--dynamic", SCORCH)
