"""A folder of src/ includes only the folders before it."""

import re

from harness import ROOT

SOURCE = ROOT / "src"


def test_folders_depend_one_way():
    listed = re.search(r"folders = \[(.*?)\]", (SOURCE / "meson.build").read_text(), re.DOTALL)
    order = re.findall(r"'(\w+)'", listed[1])
    order += sorted({path.name for path in SOURCE.iterdir() if path.is_dir()} - {*order})
    includes = [
        (path, path.relative_to(SOURCE).parts[0], included)
        for path in SOURCE.rglob("*.[ch]")
        for included in re.findall(r'#include "(\w+)/', path.read_text())
        if included in order
    ]
    assert len(includes) > 100
    assert [
        (path, included)
        for path, folder, included in includes
        if order.index(included) > order.index(folder)
    ] == []
