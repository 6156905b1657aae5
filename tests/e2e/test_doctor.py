"""scorch doctor says what a recording would meet."""

import os
import re
import shutil
import subprocess

import pytest
from harness import needs_root, scorch
from recording import (
    AS_USER,
    OWN_PID_NAMESPACE,
    PARANOIA,
    needs_user_profiling,
    public_scorch,
    wait_until,
)


def findings(text):
    """(verdict, details) by subject."""
    lines = re.findall(r"^  (ok|partly|no) +(.*?)(?:: (.*))?$", text, re.M)
    return {subject: (verdict, details) for verdict, subject, details in lines}


def doctor_as_user(*arguments):
    command = [str(word) for word in (*AS_USER, public_scorch(), "doctor", *arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def start(spawn, program):
    process = spawn(program, 60)

    def has_started():
        with open(f"/proc/{process.pid}/maps") as maps:
            return "libc.so" in maps.read()

    wait_until(has_started)
    return process


@needs_root
def test_root_may_do_everything_but_see_out_of_a_namespace():
    found = findings(scorch("doctor", prefix=OWN_PID_NAMESPACE).stdout)
    assert found["your own processes"] == found["kernel frames"] == ("ok", "")
    assert found["other containers and the host"][0] == "partly"
    assert {"--debuginfod", "--push", "--call-graph lbr"} <= set(found)


@pytest.mark.skipif(PARANOIA != 2, reason="needs kernel.perf_event_paranoid at 2")
def test_a_user_is_told_the_setting_and_its_value():
    result = doctor_as_user()
    verdict, details = findings(result.stdout)["kernel frames"]
    assert (result.returncode, verdict) == (0, "no")
    assert "kernel.perf_event_paranoid at 1 or below (it is 2)" in details


def test_a_seccomp_filter_is_recognised(build):
    result = scorch("doctor", prefix=[build("without_perf.c")], status=1)
    assert "a seccomp filter blocks" in findings(result.stdout)["your own processes"][1]


@pytest.mark.parametrize(
    "flags, verdict, words",
    [
        ((), "ok", ""),
        (("-s",), "partly", "has no symbols"),
        (("-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), "partly", "no unwind tables"),
    ],
)
def test_each_binary_of_a_process_is_judged(build, spawn, flags, verdict, words):
    program = build("split.c", *flags)
    found = findings(scorch("doctor", "-p", start(spawn, program).pid).stdout)
    assert found["sampling"] == ("ok", "")
    assert found[str(program)][0] == verdict and words in found[str(program)][1]


def test_names_stay_text(build, spawn, tmp_path):
    program = shutil.copy(build("split.c"), tmp_path / "a\x1b[2Jb")
    said = scorch("doctor", "-p", start(spawn, program).pid).stdout
    assert "\x1b" not in said and said.count(r"a\x1b[2Jb") == 2


@needs_root
@needs_user_profiling
def test_another_users_process():
    result = doctor_as_user("-p", os.getpid())
    assert result.returncode == 1
    assert "belongs to another user" in findings(result.stdout)["sampling"][1]


def test_wrong_requests():
    assert "there is no process" in scorch("doctor", "-p", 2**31 - 1, status=1).stdout
    assert "-p PID" in scorch("doctor", 1234, status=2).stderr
    scorch("doctor", "-p", 2**32 + 1, status=2)
