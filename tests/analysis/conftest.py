import pytest
from relook.engine.analysis.change import examine_change
from relook.engine.workspace.change import changed_paths, find_base
from relook.engine.workspace.workspace import Workspace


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
        base = find_base(workspace, "HEAD", whole_branch=False)
        return examine_change(workspace, base.commit, changed_paths(workspace, base), conventions)

    return run
