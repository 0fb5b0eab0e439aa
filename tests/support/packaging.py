"""The Makefile's packaging targets, applied to the program under test."""

import os
import shutil
from pathlib import Path

from support.machine import ROOT, sh, tool
from support.project import IMGBUILD


def make(build, *words):
    """`build` is a scratch folder. It gets a copy of the program, so that nothing is compiled."""
    program = shutil.copy(IMGBUILD, Path(build, "imgbuild"))
    command = [tool("make"), f"BUILD={build}", f"--old-file={program}", *words]
    return sh(*command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, umask=0o077)


def make_deb(build):
    make(build, "deb")
    (deb,) = Path(build).glob("*.deb")
    return deb
