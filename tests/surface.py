"""The public surface, a name a line. Run as a script, it adds the new names to the frozen list."""

import gzip
import inspect
import tempfile
from pathlib import Path

import reference
import relook.engine
from flask import Flask
from harness import PLAN, Project
from relook.engine.services import Services
from relook.engine.workspace.settings import AgentSettings, BudgetSettings, Polling, Settings, TypeSettings
from relook.events.catalog import EVENT_TYPES
from relook.interfaces.mcp.tools import TOOLS
from relook.interfaces.web import actions, pages

FROZEN = Path(__file__).parent / "frozen"
LISTED = FROZEN / "surface.txt"
READS = (
    "runs",
    "replay",
    "replay --set max_iterations=1",
    "audit",
    "inbox",
    "reviewer list",
    "reviewer show",
    "debt list --all",
    "recall --reviewer baseline",
    "why plan.md:1",
    "why HEAD",
    "gate",
    "stats",
    "config",
    "doctor",
    "review plan.md --dry-run",
    "start plan.md",
    "next last",
)
# Their keys are data, not names.
_FREE = ("content", "positions", "unknown_because", "rows", "verdicts")


def thawed(folder, format=1):
    """A project whose store is the frozen one."""
    project = Project(folder)
    project.commit({"plan.md": PLAN})
    project.configure()
    project.store.parent.mkdir()
    project.store.write_bytes(gzip.decompress((FROZEN / f"format-{format}.db.gz").read_bytes()))
    (project.store.parent / "project").write_text(project.sql("SELECT project FROM runs")[0][0])
    return project


def keys_of(value, path):
    if isinstance(value, list):
        return {path, *(key for each in value for key in keys_of(each, path))}
    if not isinstance(value, dict) or path.rpartition(".")[2] in _FREE:
        return {path}
    return {path, *(key for name, each in value.items() for key in keys_of(each, f"{path}.{name}"))}


def printed(folder):
    project = thawed(folder)
    names = {
        key
        for run in project.json("runs")
        for key in keys_of(project.json("show", run["run"]), f"json show {run['kind']} ")
    }
    names |= {f"json events .{key}" for key in project.events()[0]} | keys_of(
        project.json("show", "nothing", code=2), "json error "
    )
    return names | {key for each in READS for key in keys_of(project.json(*each.split(), code=None), f"json {each} ")}


def declared():
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(pages.routes)
    app.register_blueprint(actions.routes)

    names = {f"python {name}" for name in relook.engine.__all__}
    for name, method in inspect.getmembers(relook.engine.Relook, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            names |= {f"python Relook.{name} {argument}" for argument in inspect.signature(method).parameters}
    for name, command, _ in reference.commands():
        names |= {
            f"command {name}",
            *(f"command {name} {flag}" for each in command.params for flag in each.opts if "-" in flag),
        }
    for section in (Settings, AgentSettings, Polling, BudgetSettings, TypeSettings):
        names |= {f"config {section.__name__} {key}" for key in section.model_fields}
    names |= {f"event {name} {key}".strip() for name, event in EVENT_TYPES.items() for key in ("", *event.model_fields)}
    names |= {f"view {name} {column}" for name, columns in Services.views().items() for column in columns}
    names |= {
        f"mcp {tool.__name__} {name}"
        for _, tools in TOOLS
        for tool in tools
        for name in inspect.signature(tool).parameters
    }
    names |= {f"analyze {tool['name']} {action}" for tool in Services.analysis_tools() for action in tool["actions"]}
    names |= {f"stats {topic}" for topic in Services.stats_topics()}
    return names | {f"route {rule.rule}" for rule in app.url_map.iter_rules()}


def present(folder):
    return {name.strip() for name in declared() | printed(folder)}


def listed():
    return set(LISTED.read_text().splitlines()) if LISTED.exists() else set()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        LISTED.write_text("".join(f"{name}\n" for name in sorted(listed() | present(Path(scratch)))))
