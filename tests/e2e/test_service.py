"""The systemd unit: its command line, run as an ordinary user with its capabilities."""

import re
import shlex
import shutil
import subprocess

from harness import ROOT, SCORCH, Stacks, needs, needs_root, scorch
from recording import AS_USER, OWN_PID_NAMESPACE, public_folder, public_scorch

UNIT = (ROOT / "packaging" / "scorch.service").read_text()


def setting(name):
    return re.search(f"^{name}=(.*)", UNIT, re.MULTILINE)[1]


@needs_root
def test_its_capabilities_name_a_strangers_private_deleted_program(build, tmp_path):
    folder, program = public_folder(), shutil.copy(build("split.c"), tmp_path)
    flags = shlex.split(setting("Environment"))[0].removeprefix("SCORCH_FLAGS=").replace("%%", "%")
    arguments = setting("ExecStart").removeprefix("scorch").replace("$SCORCH_FLAGS", flags)
    names = setting("AmbientCapabilities").lower().replace("cap_", "+").replace(" ", ",")
    user = f"{shlex.join(AS_USER)} --inh-caps={names} --ambient-caps={names}"
    script = f"""{program} 60 & until grep -q split /proc/$!/comm; do sleep .01; done; rm {program}
        {user} {public_scorch()} {arguments} -d 1"""
    subprocess.run([*OWN_PID_NAMESPACE, "sh", "-c", script], cwd=folder, check=True, timeout=60)
    stacks = Stacks.parse(scorch("collapse", *folder.glob("*.pb.gz")).stdout).through("split")
    assert stacks.through("work") and stacks.whole_share() > 0.9


@needs("systemd-analyze")
def test_systemd_accepts_it(tmp_path):
    unit = tmp_path / "scorch.service"
    unit.write_text(UNIT.replace("ExecStart=scorch", f"ExecStart={SCORCH}"))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True)
    assert result.returncode == 0 and b"scorch.service" not in result.stderr, result.stderr
