"""The manual, against the code."""

import re

import pytest
from harness import CHECKOUT
from relook.engine.workflows import OTHERS, RUNS
from relook.engine.workspace.settings import AgentSettings, Settings


def page(name):
    return (CHECKOUT / "docs" / name).read_text()


@pytest.mark.parametrize("rules", [*RUNS.values(), OTHERS["ReviewerOpened"], OTHERS["DebtIssued"]])
def test_each_diagram_equals_its_table(rules):
    assert f"```mermaid\n{rules.machine.diagram()}\n```" in page("architecture.md")


def test_every_config_key_is_documented():
    assert [
        key for key in [*Settings.model_fields, *AgentSettings.model_fields] if f"`{key}`" not in page("config.md")
    ] == []


def test_the_python_example_runs(bare, monkeypatch, capsys):
    monkeypatch.chdir(bare.root)
    monkeypatch.setattr("os.environ", bare.env)
    exec(re.search(r"```python\n(.*?)```", page("python.md"), re.S)[1])
    assert capsys.readouterr().out == "passed []\n"
