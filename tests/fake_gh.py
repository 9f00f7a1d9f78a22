"""Stands in for the GitHub CLI: one pull request, whose comments are kept in a JSON file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

URL = "https://github.example/acme/shop/pull/7"
PAGE = 2


class Hub:
    """Puts `gh` on a project's PATH."""

    def __init__(self, project, **state):
        self.file = project.folder / "hub.json"
        self.file.write_text(json.dumps({"comments": [], "writes": 0, "jq": shutil.which("jq"), **state}))
        (project.bin / "gh").write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" "{self.file}" "$@"\n')
        (project.bin / "gh").chmod(0o755)

    def __getitem__(self, key):
        return json.loads(self.file.read_text())[key]


def graphql(state, query, variables):
    comments = state["comments"]
    if query.startswith("query"):
        start = int(variables["after"] or 0)
        nodes = [
            {"id": f"C{n}", "url": f"{URL}#{n}", "body": each["body"], "viewerDidAuthor": each["author"] == "me"}
            for n, each in enumerate(comments)
        ]
        info = {"hasNextPage": start + PAGE < len(nodes), "endCursor": str(start + PAGE)}
        return {"node": {"comments": {"nodes": nodes[start : start + PAGE], "pageInfo": info}}}
    if len(variables["body"]) > 65_536:
        sys.exit("gh: Body is too long (maximum is 65536 characters)")
    state["writes"] += 1
    if "addComment" in query:
        assert variables["id"] == "PR7"
        comments.append({"author": "me", "body": variables["body"]})
        return {"addComment": {"commentEdge": {"node": {"url": f"{URL}#{len(comments) - 1}"}}}}
    # As on GitHub, a token that can write can edit anyone's comment.
    number = int(variables["id"].removeprefix("C"))
    comments[number]["body"] = variables["body"]
    return {"updateIssueComment": {"issueComment": {"url": f"{URL}#{number}"}}}


def jq(state, program, answer):
    subprocess.run([state["jq"], "-r", program], input=json.dumps(answer), text=True, check=True)


def main(file, *arguments):
    state = json.loads(Path(file).read_text())
    if failure := state.get("failure"):
        print(failure[1], file=sys.stderr)
        sys.exit(failure[0])
    match arguments:
        case ["pr", "view", "--json", _] | ["pr", "view", "7", "--json", _]:
            answer = {"id": "PR7", "number": 7, "url": URL, "baseRefName": state.get("base", "main")}
        case ["pr", "view", number, "--json", _]:
            sys.exit(f"GraphQL: Could not resolve to a PullRequest with the number of {number}.")
        case ["api", "--method", "GET", "repos/acme/shop/actions/artifacts", "-f", name, "--jq", program]:
            runs = [1] if Path(file).with_name(name.removeprefix("name=")).exists() else []
            listed = [{"id": run, "expired": False, "workflow_run": {"id": run}} for run in runs]
            return jq(state, program, {"artifacts": listed})
        case ["api", "--method", "GET", "repos/acme/shop/actions/runs/1", "--jq", program]:
            run = {"event": "pull_request", "repository": {"id": 1}, "head_repository": {"id": 1}}
            return jq(state, program, run | state.get("run", {}))
        case ["run", "download", "1", "--repo", "acme/shop", "--name", name, "--dir", folder]:
            return Path(folder, "review.relook").write_bytes(Path(file).with_name(name).read_bytes())
        case ["api", "graphql", "--hostname", "github.example", "--input", "-"]:
            answer = {"data": graphql(state, **json.load(sys.stdin))}
        case _:
            sys.exit(f"unknown command {arguments}")
    Path(file).write_text(json.dumps(state))
    return print(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
