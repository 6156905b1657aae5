"""What Java stacks cost scorch, attached at 99 Hz to a VM on default flags, once both are warm."""

from measure import WORKLOADS, call, missing, running, scratch, table
from overhead import steady_costs

MODES = {
    "runtime": "Allocation, exceptions and reflection",
    "deep": "Recursion 1,500 deep",
    "unload": "Classes that are loaded and unloaded without pause",
}


def run() -> str:
    if missing("javac"):
        return "Skipped: javac is not on PATH."
    rows = [["Workload", "scorch's CPU time, as a share of the VM's"]]
    with scratch() as folder:
        call("javac", "-d", folder, *(WORKLOADS / "java").glob("*.java"))
        for mode, title in MODES.items():
            with running("java", "-cp", folder, "demo.Mixed", mode, 600) as vm:
                ours, theirs = steady_costs(folder, vm)
            rows.append([title, f"{ours / theirs:.2%}"])
    return table(*rows)
