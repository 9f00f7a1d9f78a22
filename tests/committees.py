"""A branch for the committee, and its members' replies."""

import json

FOLDER = ".filid/review/feature--x"
ARCHITECT, SRE, BROKER = "engineering-architect", "operations-sre", "business-driver"
# Four files make it MEDIUM, and so elect business-driver.
MEDIUM = {f"app/notes{number}.txt": "A note.\n" for number in range(3)}
ITEM = {"title": "Close the connection on failure", "severity": "HIGH", "path": "app/main.py"}


def says(position="SYNTHESIS", *items, **fields):
    return json.dumps({"position": position, "fix_items": items, **fields})


def convene(project, *options, code=0, **members):
    """Members go by the last word of their names."""
    project.script(**{"others": says(), **members})
    return project.json("committee", "review", *options, code=code)


def complex_function(name="tangled"):
    return f"def {name}(x):\n" + "".join(f"    if x == {n}:\n        return {n}\n" for n in range(16))


def debt_files(*touches, path="other/old.py", rule="observability"):
    front = "---\nid: old-{n}\nfractal_path: {module}\nfile_path: {path}\nweight: {weight}\ntouch_count: {touches}\n"
    front += "last_review_commit: null\nrule_violated: {rule}\n---\n\n# Debt: an old one\n"
    module = path.rpartition("/")[0]
    return {
        f".filid/debt/old-{n}.md": front.format(n=n, module=module, path=path, weight=2**each, touches=each, rule=rule)
        for n, each in enumerate(touches)
    }


def owing(project, files):
    """On the default branch, from which the branch starts again."""
    project.git("stash", "-qu")
    project.git("switch", "-q", "main")
    project.commit({**files, ".filid/no-conventions": ""})
    project.git("switch", "-qC", "feature/x")
    project.git("stash", "pop", "-q")
