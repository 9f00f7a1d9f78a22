"""Compares the analysis with radon, ESLint, grimp and madge on published packages.

Usage: python benchmarks/analysis_agreement.py [SCRATCH_FOLDER]
It installs the packages and those tools there, or in a temporary folder, with pip and npm.
It exits 1 if complexity agrees on under 98% of functions, or if the files in cycles differ.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from relook.engine import Relook
from relook.engine.analysis.cycles import tangles

PYTHON = {"django": "5.1.4", "rich": "13.9.4", "flask": "3.1.0", "requests": "2.32.3", "pydantic": "2.10.4"}
# Each is a version and the folder of its sources.
SCRIPT = {
    "rxjs": ("7.8.1", "src"),
    "mobx": ("6.13.5", "src"),
    "immer": ("10.1.1", "src"),
    "@tanstack/react-query": ("5.62.0", "src"),
    "@tanstack/table-core": ("8.20.5", "src"),
    "express": ("4.21.2", "lib"),
    "webpack": ("5.97.1", "lib"),
}
PYTHON_TOOLS = ("radon==6.0.1", "grimp")
SCRIPT_TOOLS = ("eslint@9", "@typescript-eslint/parser@8", "typescript@5", "madge@8")

# Each prints {"functions": [[path, line, complexity]], "imports": [[path, path]]} for the folder it runs in.
PYTHON_REFERENCE = """
import ast, json, pathlib, sys, grimp
from radon.visitors import ComplexityVisitor
sys.path.insert(0, ".")
functions = [
    [path.as_posix(), node.lineno, ComplexityVisitor.from_ast(node).functions[0].complexity]
    for path in pathlib.Path(".").rglob("*.py")
    for node in ast.walk(ast.parse(path.read_bytes()))
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
]
def file(module):
    stem = module.replace(".", "/")
    return f"{stem}/__init__.py" if pathlib.Path(stem, "__init__.py").exists() else f"{stem}.py"
graph = grimp.build_graph(sys.argv[1], exclude_type_checking_imports=True, cache_dir=None)
imports = [[file(a), file(b)] for a in graph.modules for b in graph.find_modules_directly_imported_by(a)]
print(json.dumps({"functions": functions, "imports": imports}))
"""
SCRIPT_REFERENCE = """
const fs = require("fs"), { Linter } = require("eslint"), parser = require("@typescript-eslint/parser");
const config = [{
  files: ["**/*.{js,ts,tsx}"], languageOptions: { parser }, linterOptions: { noInlineConfig: true },
  rules: { complexity: ["error", 0] },
}];
const functions = [], types = { skipTypeImports: true };
for (const path of fs.readdirSync(".", { recursive: true }).filter((name) => /\\.(js|tsx?)$/.test(name)))
  for (const each of new Linter().verify(fs.readFileSync(path, "utf8"), config, path))
    if (each.ruleId === "complexity" && !each.message.startsWith("Class field"))
      functions.push([path, each.line, Number(each.message.match(/complexity of (\\d+)/)[1])]);
require("madge")(".", { fileExtensions: ["js", "ts", "tsx"], detectiveOptions: { ts: types, tsx: types, es6: types } })
  .then((graph) => {
    const imports = Object.entries(graph.obj()).flatMap(([path, targets]) => targets.map((each) => [path, each]));
    console.log(JSON.stringify({ functions, imports }));
  });
"""


def run(*command, cwd):
    return subprocess.run([*map(str, command)], cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(scratch):
    (scratch / "js").mkdir(parents=True, exist_ok=True)
    if not (scratch / "py").exists():
        run(sys.executable, "-m", "venv", "v", cwd=scratch)
        run("v/bin/pip", "install", *PYTHON_TOOLS, cwd=scratch)
        packages = [f"{name}=={version}" for name, version in PYTHON.items()]
        run("v/bin/pip", "install", "--no-deps", "--target=py", *packages, cwd=scratch)
    if not (scratch / "js/node_modules").exists():
        packages = [f"{name}@{version}" for name, (version, _) in SCRIPT.items()]
        run("npm", "install", "--prefix=.", "--ignore-scripts", *SCRIPT_TOOLS, *packages, cwd=scratch / "js")


def project_of(source, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__", "tsconfig*"))
    # grimp does not look into a folder that has no __init__.py, as one of Flask's has not.
    for parent in {file.parent for file in folder.rglob("*.py")}:
        (parent / "__init__.py").touch()
    run("git", "init", "-q", cwd=folder)
    return folder


def in_cycles(imports):
    """The groups of files that can all reach each other."""
    edges, groups = defaultdict(list), defaultdict(set)
    for path, target in imports:
        edges[path].append(target)
    for path, number in tangles(edges.__getitem__, list(edges)).items():
        groups[number].add(path)
    return {frozenset(group) for group in groups.values() if len(group) > 1}


def compare(name, folder, reference):
    """Prints a row, and every difference. Returns (functions, those that agree, whether the cycles do)."""
    with Relook(folder) as relook:
        measured = relook.analyze("ast_analyze", "cyclomatic-complexity")
        graph = relook.analyze("ast_analyze", "dependency-graph")["entries"]
        classes = relook.analyze("ast_analyze", "lcom4")["entries"]
    ours = defaultdict(list)
    for each in measured["entries"]:
        ours[each["path"], each["line"]].append(each["complexity"])
    skipped = {each["path"]: each["reason"] for each in measured["skipped"]}
    notes = []
    for path, line, complexity in reference["functions"]:
        # ESLint puts an arrow function on the line of its arrow, or of its key.
        near = [ours[path, line + shift] for shift in (0, 1, *range(-1, -30, -1))]
        if holder := next(
            (each for each in near[: 1 if near[0] or path.endswith(".py") else None] if complexity in each), None
        ):
            holder.remove(complexity)
        else:
            notes.append(f"{path}:{line}: {complexity} against {skipped.get(path) or near[0]}")
    total = len(reference["functions"])
    agreed = total - len(notes)
    # grimp and madge also count the imports within functions.
    theirs = {(path, target) for path, target in reference["imports"] if path != target and ".." not in target}
    theirs = {each for each in theirs if each[0] not in skipped}
    every = {(each["path"], each["imports"]) for each in graph if each["kind"] != "type"}
    every = {(path, target) for path, target in every if path != target}
    loading = {(each["path"], each["imports"]) for each in graph if each["kind"] == "load"}
    notes += [f"import only in the reference: {path} -> {target}" for path, target in sorted(theirs - every)]
    notes += [f"import only in relook: {path} -> {target}" for path, target in sorted(every - theirs)]
    files = [sum(map(len, in_cycles(imports))) for imports in (theirs, every, loading)]
    same = in_cycles(theirs) == in_cycles(every)
    print(
        f"{name}: complexity {agreed}/{total}, imports {len(theirs & every)}/{len(theirs | every)}, "
        f"files in cycles {files[0]} against {files[1]} ({'the same' if same else 'DIFFERENT'}; {files[2]} at load), "
        f"LCOM4 of 2 or more {sum(each['lcom4'] > 1 for each in classes)}/{len(classes)}"
    )
    print("".join(f"    {note}\n" for note in notes), end="", flush=True)
    return total, agreed, same


def main(scratch):
    install(scratch)
    families = {"Python": [], "TypeScript and JavaScript": []}
    for name in PYTHON:
        folder = project_of(scratch / "py" / name, scratch / "project")
        reference = json.loads(run(scratch / "v/bin/python", "-c", PYTHON_REFERENCE, name, cwd=folder))
        families["Python"].append(compare(name, folder, reference))
    for name, (_, sources) in SCRIPT.items():
        folder = project_of(scratch / "js/node_modules" / name / sources, scratch / "js/project")
        reference = json.loads(run("node", "-e", SCRIPT_REFERENCE, cwd=folder))
        families["TypeScript and JavaScript"].append(compare(name, folder, reference))
    holds = True
    for family, rows in families.items():
        total, agreed, same = map(sum, zip(*rows, strict=True))
        print(f"{family}: complexity {agreed}/{total} ({agreed / total:.2%}), cycles the same in {same}/{len(rows)}")
        holds = holds and agreed >= 0.98 * total and same == len(rows)
    return 0 if holds else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else temporary).resolve()))
