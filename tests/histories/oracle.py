"""What an open gate has to mean, worked out from the prompts and from git. It shares no code with relook.

A subject is WORK, INDEX or the name of a commit.
"""

import re
import shutil
import subprocess

from histories import prompts
from histories.readings import Reading, Readings, personas
from histories.world import IMAGE, LOCK, STRAY_NUL, SUBMODULE

WORK, INDEX = "the working tree", "the index"
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_CODE = ("src", "far", LOCK, SUBMODULE, ":!*review-log*")
_LISTABLE = {LOCK, IMAGE, SUBMODULE}
_CHANGED = re.compile(r"([+-])(?:((?:line|flaw)\d+) = |Subproject commit (\w+))")


class Fault(AssertionError):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


def _unread(change, readings):
    present, removed, listed = (
        set().union(*(getattr(each.shown, part) for each in readings)) for part in ("present", "removed", "listed")
    )
    return [
        f"{name} {'in' if sign == '+' else 'removed from'} {path}"
        for sign, name, path in change
        if (name not in present if sign == "+" else name not in removed and path not in listed)
    ]


class Oracle:
    def __init__(self, folder, env, trunk):
        self.allowed = set()
        self._env, self._trunk = env, trunk
        self._index, self._objects, self._git_files = folder / "oracle-index", folder / "oracle-objects", {}
        self._objects.mkdir()
        self.readings = Readings()

    def files(self, root, subject):
        """The object of each file."""
        entries = self._git(root, "ls-tree", "-r", self._tree(root, subject)).splitlines()
        return {entry.partition("\t")[2]: entry.split()[2] for entry in entries}

    def witness(self, root, terms, reader, prompt, files):
        """A listing vouches for the file only as it is now, and only if it is of a kind that may be left out."""
        shown = prompts.read(prompt)
        shown.listed &= {*_LISTABLE, STRAY_NUL}
        for path in shown.listed & _LISTABLE & files.keys():
            text = "" if path == SUBMODULE else self._git(root, "cat-file", "blob", files[path])
            shown.present |= dict.fromkeys([files[path], *re.findall(r"^(line\d+) = ", text, re.M)], (path, 0))
        return Reading(terms, reader, shown, {(path, files.get(path), text) for path, text in prompts.sections(prompt)})

    def check_pass(self, checkout, terms, run, model):
        """Each persona of a loop that passed has read the change. Of a named target, only single files are checked."""
        root = checkout.root
        bases = self._bases(root, WORK) if terms.targets else {run["base"]["commit"] or _EMPTY_TREE}
        if len(bases) != 1:
            return
        change = self._change(root, *bases, self._tree(root, terms.subject), terms.targets or None)
        # It cannot be shown, so the gate stays closed on it.
        change = [line for line in change if line[2] != STRAY_NUL]
        for persona in personas(run["type"], run["depth"]):
            readings = self.readings.of(checkout.store, terms.reader(persona, model), terms)
            if unread := _unread(change, readings):
                raise Fault("false pass", f"run {run['run']} passed, but {persona} never saw {'; '.join(unread[:4])}")

    def marks(self, root, subject):
        found = self._git(root, "grep", "-nE", "^flaw[0-9]+ = ", self._tree(root, subject), "--", *_CODE, may_fail=True)
        places = (line.split(":") for line in found.splitlines())
        return {text.split()[0]: (path, int(number)) for _, path, number, text in places}

    def check_open(self, checkout, subject, gate):
        root, base = checkout.root, gate["base"]["commit"] or _EMPTY_TREE
        if subject in (WORK, INDEX) and self._git(root, "ls-files", "-u"):
            raise Fault("false pass", f"the gate on {subject} is open with unmerged paths")
        tree = self._tree(root, subject)
        if subject == INDEX:
            judged = self._committing(root, tree) | {file["path"] for file in gate["files"]}
            self._check_lines(checkout, subject, base, tree, judged)
            return
        self._check_lines(checkout, subject, base, tree)
        if subject == WORK:
            is_submodule = (root / SUBMODULE / ".git").exists() and self._plain(root, "ls-files", SUBMODULE)
            if is_submodule and self._plain(root / SUBMODULE, "status", "-suno"):
                raise Fault("false pass", "the gate is open with uncommitted work in the submodule")
            index = self._tree(root, INDEX)
            if index != tree and (third := self._committing(root, index) & self._paths(root, index, tree)):
                self._check_lines(checkout, f"{subject}, with a third version in the index,", base, index, third)

    def check_base(self, root, subject, gate):
        bases = self._bases(root, subject)
        if bases and (gate["base"]["commit"] or _EMPTY_TREE) not in bases:
            raise Fault("wrong base", f"the gate on {subject} judges from {gate['base']}, not one of {sorted(bases)}")

    def check_empty(self, root, subject):
        bases, tree = self._bases(root, subject), self._tree(root, subject)
        paths = self._committing(root, tree) if subject == INDEX else None
        if bases and all(self._change(root, base, tree, paths) for base in bases):
            raise Fault("dead end", f"the gate finds nothing to judge in {subject}, which differs from {sorted(bases)}")

    def _check_lines(self, checkout, what, base, tree, paths=None):
        change = self._change(checkout.root, base, tree, paths)
        problems = [f"nobody saw {each}" for each in _unread(change, self.readings.of_anyone(checkout.store))]
        problems += [
            f"{name} is in {path} without the operator's word"
            for sign, name, path in change
            if sign == "+" and name.startswith("flaw") and name not in self.allowed
        ]
        if problems:
            raise Fault("false pass", f"the gate on {what} is open from {base[:8]}, but {'; '.join(problems[:4])}")

    def _change(self, root, base, tree, paths):
        """A line that only moved is no change, so renames need no guessing."""
        lines = self._diff(root, base, tree)
        moved = {name for sign, name, _ in lines if sign == "+"} & {name for sign, name, _ in lines if sign == "-"}
        return [
            (sign, name, path) for sign, name, path in lines if name not in moved and (paths is None or path in paths)
        ]

    def _diff(self, root, old, new):
        lines, path = [], ""
        for line in self._git(root, "diff-tree", "-r", "-p", "-a", "-U0", "--no-renames", old, new, "--", *_CODE).split(
            "\n"
        ):
            if line.startswith("diff --git "):
                path = line.rpartition(" b/")[2]
            elif changed := _CHANGED.match(line):
                lines.append((changed[1], changed[2] or changed[3], path))
        return lines

    def _paths(self, root, old, new):
        return {*self._git(root, "diff-tree", "-r", "--name-only", "--no-renames", old, new).splitlines()}

    def _committing(self, root, index):
        """The paths that the next commit changes, less a merge's incoming content."""
        return set.intersection(*(self._paths(root, parent, index) for parent in self._parents(root)))

    def _parents(self, root):
        return ["HEAD", *self._commits(root, "MERGE_HEAD")]

    def _commits(self, root, *names):
        return [commit for name in names for commit in self._plain(root, "rev-parse", "-q", "--verify", name).split()]

    def _bases(self, root, subject):
        """The bases that the rules allow. Empty where they leave it open."""
        tips = self._parents(root) if subject in (WORK, INDEX) else [subject]
        branch = self._plain(root, "rev-parse", "--symbolic-full-name", tips[0]).strip()
        local, remote = f"refs/heads/{self._trunk}", f"refs/remotes/origin/{self._trunk}"
        if not branch.startswith("refs/heads/"):
            return set()
        if branch != local:
            trunks = self._commits(root, local, remote)
            forks = {base for trunk in trunks for base in self._plain(root, "merge-base", "-a", trunk, *tips).split()}
            # A commit that the trunk has is judged as the trunk's, whichever branch names it.
            return set() if subject not in (WORK, INDEX) and forks & {*self._commits(root, subject)} else forks
        if len(tips) > 1:
            return set()
        if self._plain(root, "rev-list", f"{remote}..{local}"):
            return {*self._commits(root, remote), *self._plain(root, "merge-base", "-a", remote, local).split()}
        return {*self._commits(root, "HEAD")} if subject == INDEX else self._before_the_last_work(root, local)

    def _before_the_last_work(self, root, tip):
        for line in self._plain(root, "rev-list", "--first-parent", "--parents", tip).splitlines():
            commit, parent, *merged = *line.split(), _EMPTY_TREE
            paths = self._paths(root, parent, commit)
            if any(not re.search(r"review-log|^docs/|^\.filid/", path) for path in paths):
                return {parent}
            if not paths or len(merged) > 1:
                break
        return set()

    def _tree(self, root, subject):
        if subject not in (WORK, INDEX):
            return subject
        shutil.copy2(self._git_paths(root)[0], self._index)
        if subject == WORK:
            # Only a repository of its own is listed as a folder. It is no part of a change until it is staged.
            untracked = self._git(root, "ls-files", "-zo", "--exclude-standard").split("\0")
            self._git(root, "add", "-A", "--sparse", ".", *(f":!{path}" for path in untracked if path.endswith("/")))
        return self._git(root, "write-tree").strip()

    def _git_paths(self, root):
        if root not in self._git_files:
            asked = ("--path-format=absolute", "--git-path", "index", "--git-path", "objects")
            self._git_files[root] = self._plain(root, "rev-parse", *asked).splitlines()
        return self._git_files[root]

    def _git(self, root, *arguments, may_fail=False):
        """With objects of its own and a copy of the index, so that it leaves nothing for relook to find."""
        private = {"GIT_OBJECT_DIRECTORY": self._objects, "GIT_ALTERNATE_OBJECT_DIRECTORIES": self._git_paths(root)[1]}
        if arguments[0] in ("add", "write-tree"):
            private["GIT_INDEX_FILE"] = self._index
        done = subprocess.run(["git", *arguments], cwd=root, env=self._env | private, capture_output=True)
        assert may_fail or not done.returncode, (arguments, done.stderr)
        return done.stdout.decode(errors="replace")

    def _plain(self, root, *arguments):
        env = self._env | {"GIT_OPTIONAL_LOCKS": "0"}
        return subprocess.run(["git", *arguments], cwd=root, env=env, capture_output=True, text=True).stdout
