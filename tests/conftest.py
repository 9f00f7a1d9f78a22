import pytest

pytest.register_assert_rewrite("harness")

from harness import PLAN, Project  # noqa: E402


@pytest.fixture
def bare(tmp_path):
    """A repository with one plan, and no config."""
    project = Project(tmp_path)
    project.commit({"plan.md": PLAN})
    return project


@pytest.fixture
def damaged(bare):
    """As `project`, for tests that harm the store."""
    bare.configure()
    return bare


@pytest.fixture
def project(bare):
    """With scripted agents. Whatever a test does, its history must audit and replay."""
    bare.configure()
    yield bare
    bare.verify()
