"""Carries out a section of the docs in the working directory."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from support import ENV, ROOT, write

SHELL = ENV | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def sections(page):
    """The text under each heading of a page, up to the next heading."""
    _, *pieces = re.split(r"\n##+ (.*)\n", (ROOT / "docs" / page).read_text())
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def blocks(title, page):
    """Write the section's files, and return the language and text of its other blocks."""
    others = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", sections(page)[title], re.DOTALL):
        if name := re.match(r"[#%] (\S+\.\w+)\n", text):
            write(name[1], text)
        else:
            others.append((language, text))
    return others


def steps(title):
    """Write a recipe's files, and return its other blocks as commands."""
    programs = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    return [[*programs[language], text] for language, text in blocks(title, "recipes.md")]


def arguments_of(command):
    """The words after `python -m pipeline`, for running a command in this process."""
    return shlex.split(command.removeprefix("python -m pipeline "), comments=True)


def do(command, **variables):
    done = subprocess.run(command, env=SHELL | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
