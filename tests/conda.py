"""Runtimes that the distribution lacks, from conda-forge, where micromamba is installed."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "scorch-tests"


def conda_prefix(package):
    """The folder that holds bin/ for a package such as "python=3.13"; skips the test without it."""
    prefix = CACHE / re.sub(r"[^\w.]+", "-", package)
    if not (prefix / "bin").is_dir():
        if not shutil.which("micromamba"):
            pytest.skip(f"needs micromamba, to install {package}")
        command = ["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            pytest.skip(f"conda-forge has no {package} for this machine: {result.stderr[-200:]}")
    return prefix
