"""One comment on a pull request, kept up to date through the GitHub CLI."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..support.errors import RelookError

Json = dict[str, Any]

# GitHub's limit is in characters. Counting bytes is safe however it counts those.
_LIMIT = 65_536
_CUT = "\n\n**Cut short: the rest does not fit in a comment.**"
_SECONDS = 60
_SIGNED_OUT = 4

# GraphQL says who wrote a comment for any token. REST's /user refuses the token of a workflow.
_COMMENTS = """query($id: ID!, $after: String) { node(id: $id) { ... on PullRequest {
  comments(first: 100, after: $after) { nodes { id url body viewerDidAuthor } pageInfo { hasNextPage endCursor } }
} } }"""
_ADD = """mutation($id: ID!, $body: String!) {
  addComment(input: {subjectId: $id, body: $body}) { commentEdge { node { url } } }
}"""
_UPDATE = """mutation($id: ID!, $body: String!) {
  updateIssueComment(input: {id: $id, body: $body}) { issueComment { url } }
}"""


def upsert_comment(root: Path, marker: str, body: str, pr: int | None = None) -> Json:
    """Posts `body`, or puts it in place of the signed-in account's comment with this marker.

    `marker` is a name such as "relook:loop", and `pr` a number: by default, the branch's pull request.
    Returns {action: created|updated|unchanged, pr, url}.
    """
    if pr is not None and not re.fullmatch("[1-9][0-9]*", str(pr)):
        raise RelookError("usage", f"{pr!r} is not the number of a pull request.")
    heading = f"<!-- {marker} -->"
    text = _fitted(f"{heading}\n{body}".rstrip())
    try:
        pull = _gh(root, ["pr", "view", *([str(pr)] if pr else []), "--json", "id,number,url"])
        ours = _find_ours(root, pull, heading)
        if ours is None:
            added = _graphql(root, pull, _ADD, id=pull["id"], body=text)
            return {"action": "created", "pr": pull["number"], "url": added["addComment"]["commentEdge"]["node"]["url"]}
        if ours["body"] != text:
            _graphql(root, pull, _UPDATE, id=ours["id"], body=text)
        return {"action": "unchanged" if ours["body"] == text else "updated", "pr": pull["number"], "url": ours["url"]}
    except (ValueError, KeyError, TypeError) as error:
        raise RelookError("gh_failed", "gh's answer could not be read. Check that `gh pr view` works here.") from error


def base_branch(root: Path, pr: int | None) -> str | None:
    """Return the branch that a pull request (by default this branch's) targets, if gh can tell."""
    try:
        return str(_gh(root, ["pr", "view", *([str(pr)] if pr else []), "--json", "baseRefName"])["baseRefName"])
    except (RelookError, ValueError, KeyError, TypeError):
        return None


def _find_ours(root: Path, pull: Json, heading: str) -> Json | None:
    after = None
    while True:
        page = _graphql(root, pull, _COMMENTS, id=pull["id"], after=after)["node"]["comments"]
        for comment in filter(None, page["nodes"]):
            # Anyone can write the marker, and a reply can quote it.
            if comment["viewerDidAuthor"] and comment["body"].startswith(heading):
                return comment
        if not page["pageInfo"]["hasNextPage"]:
            return None
        after = page["pageInfo"]["endCursor"]


def _fitted(text: str) -> str:
    """Cut between lines, since half a line could leave a code span open and its content live."""
    data = text.encode(errors="backslashreplace")
    if len(data) <= _LIMIT:
        return data.decode()
    return data[: _LIMIT - len(_CUT)].rpartition(b"\n")[0].decode() + _CUT


def _graphql(root: Path, pull: Json, query: str, **variables: str | None) -> Json:
    arguments = ["api", "graphql", "--hostname", urlsplit(str(pull["url"])).netloc, "--input", "-"]
    return _gh(root, arguments, json.dumps({"query": query, "variables": variables}))["data"]


def _gh(root: Path, arguments: list[str], stdin: str = "") -> Json:
    try:
        done = subprocess.run(["gh", *arguments], cwd=root, input=stdin.encode(), capture_output=True, timeout=_SECONDS)
    except OSError as error:
        message = f"gh could not be started ({error.strerror}). Install the GitHub CLI: https://cli.github.com"
        raise RelookError("gh_missing", message) from error
    except subprocess.TimeoutExpired as error:
        raise RelookError("gh_failed", f"gh gave no answer in {_SECONDS} s. Try again.") from error
    if done.returncode:
        raise _failure(done.returncode, " ".join(done.stderr.decode(errors="replace").split())[:500])
    # A forced terminal or colour setting makes gh colour its JSON.
    return json.loads(re.sub(rb"\x1b\[[0-9;]*m", b"", done.stdout))


def _failure(status: int, said: str) -> RelookError:
    if status == _SIGNED_OUT or "HTTP 401" in said:
        return RelookError("gh_signed_out", "gh is not signed in. Run `gh auth login`, or set GH_TOKEN.")
    if re.search("no pull requests found|resolve to a PullRequest|determine current branch", said):
        return RelookError("no_pull_request", f"there is no pull request ({said}). Open one, or name it with --pr.")
    hint = " The token needs `pull-requests: write`." if "not accessible" in said else ""
    return RelookError("gh_failed", f"gh failed: {said or f'exit {status}'}.{hint}")
