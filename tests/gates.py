"""Code with a fault in it, and what the gate says of a change."""

import shlex

from harness import found

SAFE = "def total(prices):\n    return sum(prices)\n"
BUG = SAFE + "\n\ndef run(text):\n    return eval(text + ' or nothing')\n"
MENDED = SAFE + "\n\ndef run(text):\n    return int(text.strip() or 0)\n"
EVAL = "Input from the user reaches eval"
HIGH = found(("H", EVAL, "app.py:6"))
LONG = "".join(f"value_{number} = {number}\n" for number in range(100))
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def branch_from(project, files, name="feature"):
    """Put files on the present branch, and leave it for a new one."""
    project.commit(files)
    project.git("switch", "-qc", name)


def with_remote(project):
    project.git("init", "-q", "--bare", "-b", "main", project.folder / "remote.git")
    project.git("remote", "add", "origin", project.folder / "remote.git")
    project.git("push", "-qu", "origin", "main")


def gate(project, *options, **how):
    result = project.run("gate", *options, "--json", **how)
    assert result.code == (0 if result.json.get("open") else 1), result.text
    assert result.json["open"] or result.json["next"], "a closed gate names no command"
    return result.json


def reasons(project, *options, **how):
    return {file["path"]: file["reason"] for file in gate(project, *options, **how)["files"]}


def closed(project, *options, **how):
    return {file["path"]: file["reason"] for file in gate(project, *options, **how)["files"] if not file["open"]}


def follow(project, *options, **how):
    """Do what a closed gate says, and see it open."""
    verdict = gate(project, *options, **how)
    assert not verdict["open"]
    for program, *arguments in map(shlex.split, verdict["next"]):
        if program == "git":
            project.git(*arguments, cwd=how.get("cwd"))
        else:
            project.run(*arguments, code=0, cwd=how.get("cwd"))
    assert closed(project, *options, **how) == {}
    return verdict["next"]


def prompt(project, role="qa"):
    return project.calls(role)[-1].prompt


def raise_issue(project, *options, reply=HIGH, files=None, **how):
    """Have a review object to the fault. From then on the reviewers find nothing."""
    project.write({"app.py": BUG} if files is None else files)
    project.script(qa=reply)
    run = project.review(*options, "--no-fix", code=1, **how)
    project.script()
    return run
