"""A change of several long files, and what reviewers were shown of it."""

import re

from gates import branch_from
from harness import GO

LENGTH = 200
SINCE = "since you last reviewed it"


def source(name):
    return "".join(f"{name}_{number} = lookup('{name}', position={number})\n" for number in range(1, LENGTH + 1))


def edit(project, name, *lines, note="edited"):
    text = project.read(f"{name}.py").split("\n")
    for line in lines:
        text[line - 1] += f"  # {note}"
    project.write({f"{name}.py": "\n".join(text)})


def begin(project, names="ab", lines=(20,)):
    """On a branch, with these lines of each file edited."""
    branch_from(project, {f"{name}.py": source(name) for name in names})
    for name in names:
        edit(project, name, *lines, note="first")


def on_main(project, line, names="ab"):
    """Commit the change, and have the default branch edit a line of its files."""
    project.commit()
    project.git("switch", "-q", "main")
    for name in names:
        edit(project, name, line, note="upstream")
    project.commit()
    project.git("switch", "-q", "feature")


def review(project, *options, code=0, fix=False, **agents):
    project.script(**agents)
    depth = () if "--depth" in options else ("--depth", "light")
    return project.review(*options, *depth, *(() if fix else ["--no-fix"]), code=code)


def hosted(project, *options):
    """Answer a run in step mode. Return the prompts."""
    run = project.json("start", "--depth", "light", "--no-fix", *options)["run"]
    tasks = project.json("next", run)["tasks"]
    for task in tasks:
        project.run("submit", run, task["task"], stdin=GO, code=0)
    assert not tasks or project.json("next", run)["outcome"] == "passed"
    return [task["prompt"] for task in tasks]


def files_in(prompt):
    """By name: "edit" for what is new since a review, and "base" for the diff from the base."""
    return {name: "edit" if SINCE in rest else "base" for name, rest in re.findall(r"(?m)^### (\w+)\.py(.*)", prompt)}


def shown(project, iteration=None):
    """By the last word of each persona that was asked."""
    seen = {}
    for call in project.calls(iteration=iteration):
        if call.agent != "review-fixer":
            seen.setdefault(call.agent.rpartition("-")[2], {}).update(files_in(call.prompt))
    return seen


def shared_prefix(calls):
    first, last = min(call.prompt for call in calls), max(call.prompt for call in calls)
    return first[: next(at for at, character in enumerate(first) if character != last[at])]


def to_both(**files):
    return {"qa": files, "security": files}


def sent(project):
    return sum(len(call.prompt.encode()) for call in project.calls())


WHOLE = {"a": "base", "b": "base"}
