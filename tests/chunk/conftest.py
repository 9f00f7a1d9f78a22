import pytest
from chunks import CHUNK, GOAL


@pytest.fixture
def project(project):
    """On a branch, with a chunk's work done and uncommitted."""
    project.commit({f"{CHUNK}/GOAL.md": GOAL, f"{CHUNK}/PLAN.md": "# Plan\n\nAdd an expiry.\n"})
    project.git("switch", "-qc", "invites")
    project.write({"src/invite.py": "TTL = 0\n"})
    return project
