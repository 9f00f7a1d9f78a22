"""A history whose commits are a day apart."""

import itertools

import pytest


@pytest.fixture
def commit(project):
    days = itertools.count(1)

    def commit(message, files):
        project.write(files)
        project.git("add", "-A")
        project.env["GIT_COMMITTER_DATE"] = f"{1_700_000_000 + 86_400 * next(days)} +0000"
        project.git("commit", "-qm", message)
        return project.git("rev-parse", "HEAD")

    return commit
