"""Lock files, which reviewers get as one line: the packages that changed, and the addresses on new hosts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from posixpath import basename

LONGEST_SUMMARY = 4000
_ROOM_FOR_PACKAGES = 600
_LONGEST_NAME = 120
_LONGEST_ADDRESS = 300

# Each finds (name, version). None can scan past the next place where it could start, so all take linear time.
_NAMED_OBJECT = r'"([^"\n]++)": ?\{[^{}]*?"%s": ?"=*+([^"\n]++)"'
_PACKAGE_PATTERNS = {
    "package-lock.json npm-shrinkwrap.json pipfile.lock": _NAMED_OBJECT % "version",
    "packages.lock.json": _NAMED_OBJECT % "resolved",
    "renv.lock": _NAMED_OBJECT % "Version",
    "composer.lock": r'"name": ?"([^"\n]++)",\s*+"version": ?"([^"\n]++)"',
    "flake.lock": r'"([^"\n]++)": \{[^{}]*?(?:"inputs": \{[^{}]*+\},\s*+)?"locked": \{[^{}]*?"rev": "(\w{1,12})',
    "package.resolved": r'"(?:identity|package)" ?: "([^"\n]++)",[^{}]{0,999}+\{[^{}]{0,999}?"version" ?: "([^"\n]++)"',
    "poetry.lock uv.lock pdm.lock pylock.toml cargo.lock": (
        r"""^name = ["']([^"'\n]++)["']\n(?:version = ["']([^"'\n]++)|(?=source = ))"""
    ),
    "yarn.lock": r'^"?(@?[^@\s"]++)@.*+\n  version:? "?([^"\s]++)',
    "pnpm-lock.yaml": r"^  '?/?((?:@[^@/\s]++/)?[^@/\s']++)[@/]([^\s('_]+?)(?:[(_']|:$|: )",
    "bun.lock": r'": \["(@?[^@"\n]++)@([^"\n]++)"',
    "deno.lock": r'^ ++"(@?[^@":\n]++)@(\d[^"_\n]*+)[^"\n]*+": \{',
    "go.sum go.work.sum": r"^(\S++) (v[^\s/]++)",
    "gemfile.lock gems.locked": r"^    ([^\s(]++) \(([^)\n]++)\)$",
    "podfile.lock": r'^  - "?([^\s(]++) \((\d[^)\n]*+)\)',
    "pubspec.lock": r'^  (\w++):\n(?:    .*+\n)*?    version: "?([^"\s]++)',
    "mix.lock": r'^  "([^"\n]++)": \{:\w++, [^,\n]++, "([^"\n]++)"',
    "gradle.lockfile": r"^([^\s:#]++:[^\s:]++):([^\s=]++)=",
}
_PACKAGES = {name: pattern for names, pattern in _PACKAGE_PATTERNS.items() for name in names.split()}

# A URL, or git's user@host:path. The user and the query are not captured, since either can hold a credential.
_ADDRESS = (
    r"(?<![\w+.-])(?:(?P<scheme>[a-zA-Z][\w+.-]*+://)(?:[^\s/\\\"<>?#@]*+@)*+|git@(?=[\w.-]++:))"
    r"(?P<host>\[[\w:.]++\]|[^\s/\\\"'<>?#@:,]++)(?P<rest>[^\s\\\"'<>?#,]*+)"
)
# Go fetches a module from the host that starts its name.
_GO_MODULE = r"^(?P<scheme>)(?P<host>[^\s/]++)(?P<rest>\S*+)"
_JSON_ESCAPE = r"\\(/)|\\u00([2-7][0-9a-fA-F])"


def is_lock_file(path: str) -> bool:
    return _kind(path) in _PACKAGES


def lock_summary(path: str, before: str, after: str) -> str:
    """Describe a change to a lock file in one line of at most LONGEST_SUMMARY characters, without the file's name.

    Addresses take their room first. Whatever does not fit is counted.
    """
    kind = _kind(path)
    before, after = _unescaped(before), _unescaped(after)
    known = _addresses(kind, before)
    hosts = {host: found for host, found in _addresses(kind, after).items() if host not in known}
    changes = _changes(_packages(kind, before), _packages(kind, after))
    parts = [_new_hosts(hosts, LONGEST_SUMMARY - 100)] if hosts else []
    room = min(_ROOM_FOR_PACKAGES, LONGEST_SUMMARY - 100 - sum(map(len, parts)))
    parts += [f"{label} {_listed(names, room // len(changes))}" for label, names in changes.items()]
    if not changes:
        parts.append("no package was found to be added or removed")
    return "; ".join(parts)


def _kind(path: str) -> str:
    name = basename(path).lower()
    return "pylock.toml" if re.fullmatch(r"pylock\.[^.]+\.toml", name) else name


def _unescaped(text: str) -> str:
    """Undo the escapes of JSON and TOML, behind which an address could hide."""
    return re.sub(_JSON_ESCAPE, lambda found: found[1] or chr(int(found[2], 16)), text.replace("\r\n", "\n"))


def _packages(kind: str, text: str) -> dict[str, set[str]]:
    versions: defaultdict[str, set[str]] = defaultdict(set)
    for name, version in re.findall(_PACKAGES[kind], text, re.M) if kind in _PACKAGES else ():
        versions[name.rpartition("node_modules/")[2]].add(version)
    return versions


def _changes(old: dict[str, set[str]], new: dict[str, set[str]]) -> dict[str, list[str]]:
    changes: dict[str, list[str]] = {"added": [], "changed": [], "removed": []}
    for name in sorted(old.keys() | new.keys()):
        was, now = (" and ".join(sorted(side.get(name, ()))) for side in (old, new))
        if name not in old:
            changes["added"].append(f"{name} {now}")
        elif name not in new:
            changes["removed"].append(f"{name} {was}")
        elif was != now:
            changes["changed"].append(f"{name} {was} → {now}")
    return {label: [_short(name, _LONGEST_NAME) for name in names] for label, names in changes.items() if names}


def _addresses(kind: str, text: str) -> dict[str, set[str]]:
    by_host: defaultdict[str, set[str]] = defaultdict(set)
    for found in re.finditer(_GO_MODULE if kind.startswith("go.") else _ADDRESS, text, re.M):
        by_host[found["host"].lower()].add(f"{found['scheme'] or ''}{found['host']}{found['rest']}")
    return by_host


def _new_hosts(hosts: dict[str, set[str]], room: int) -> str:
    """Every host comes before any address, so that many addresses on one host cannot hide another."""
    names = _listed([_short(host, _LONGEST_ADDRESS) for host in sorted(hosts)], room - 100)
    rarest_first = sorted(hosts, key=lambda host: (len(hosts[host]), host))
    addresses = [_short(address, _LONGEST_ADDRESS) for host in rarest_first for address in sorted(hosts[host])]
    return f"new hosts {names}; addresses on them {_listed(addresses, room - 100 - len(names))}"


def _listed(items: Sequence[str], room: int) -> str:
    shown = 0
    while shown < len(items) and (room := room - len(items[shown]) - 2) >= 0:
        shown += 1
    more = f" and {len(items) - shown} more" if shown < len(items) else ""
    return ", ".join(items[:shown]) + more if shown else f"({len(items)} not listed)"


def _short(text: str, most: int) -> str:
    shown = "".join(char if char.isprintable() else "?" for char in text[: most + 1]).strip()
    return shown if len(text) <= most else shown[: most - 1] + "…"
