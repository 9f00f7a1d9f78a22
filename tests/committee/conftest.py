import pytest


@pytest.fixture
def project(project):
    """On a branch, with one small edit."""
    project.commit({"app/main.py": "def run():\n    return 1\n"})
    project.git("switch", "-qc", "feature/x")
    project.write({"app/main.py": "def run():\n    return 2\n"})
    return project
