import pytest
from relook.engine.analysis.change import examine_change
from relook.engine.workspace.change import changed_paths
from relook.engine.workspace.workspace import Workspace
from relook.events.policy import Base


@pytest.fixture
def analyze(bare):
    def run(files, *words, code=0):
        bare.write(files)
        return bare.json("analyze", *words, code=code)

    return run


@pytest.fixture
def examine(bare):
    """Writes files, or deletes those given as None, and examines the working tree against HEAD."""

    def run(files, conventions=False):
        bare.write({path: text for path, text in files.items() if text is not None})
        for path in (path for path, text in files.items() if text is None):
            (bare.root / path).unlink()
        workspace = Workspace(bare.root)
        base = Base(name="HEAD", commit=workspace.head())
        return examine_change(workspace, base.commit, changed_paths(workspace, base), conventions)

    return run
