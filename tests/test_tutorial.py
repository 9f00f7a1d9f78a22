"""The tutorial's commands, run in one shell, exit and print as it says."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import CHECKOUT, Project

END = "\x1e"


def steps():
    """Each is (command, exit code, what it prints)."""
    blocks = re.findall(r"(?s)```console\n(.*?)```", (CHECKOUT / "docs/tutorial.md").read_text())
    for command, printed in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks)):
        yield command, int(command.partition("# exits ")[2] or 0), printed


def pattern(printed):
    """A run's ID stands for any. An ellipsis stands for any lines or, within a line, for any text."""
    lines = (
        r"(?:.*\n)*"
        if line == "…"
        else re.sub(r"\b[0-9a-f]{12}\b", r"\\w{12}", re.escape(line)).replace("…", ".*") + "\n"
        for line in printed.splitlines()
    )
    return "".join(lines)


def test_the_tutorial(tmp_path):
    project = Project(tmp_path, git=False)
    for tool in (shutil.which("seq"), shutil.which("echo"), Path(sys.executable).with_name("relook")):
        (project.bin / Path(tool).name).symlink_to(tool)
    script = "".join(f'{command}\necho "{END}$?{END}"\n' for command, _, _ in steps())
    output = subprocess.run(
        ["sh", "-c", f"exec 2>&1\n{script}"],
        cwd=project.root,
        env=project.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    ).stdout
    results = re.findall(rf"(?s)(.*?){END}(\d+){END}\n", output)
    assert len(results) > 20
    for (command, code, printed), (text, exited) in zip(steps(), results, strict=True):
        assert int(exited) == code and re.fullmatch(pattern(printed), text), f"$ {command}\n{text}"
