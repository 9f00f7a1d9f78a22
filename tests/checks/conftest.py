import random
import string

import pytest
from relook.engine.checks.catalog import inspect


@pytest.fixture
def review(tmp_path):
    """Writes files in a project and returns the reports on them."""

    def run(files, persona="everything"):
        for name, content in files.items():
            file = tmp_path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return inspect(persona, tmp_path, list(files)).reports

    return run


@pytest.fixture
def blockers(review):
    def run(files):
        return [(report.severity, report.location) for report in review(files) if report.severity in "CH"]

    return run


@pytest.fixture
def noise():
    """Makes the random part of a credential, so that none is stored in the repository."""
    generator = random.Random(7)
    return lambda length, alphabet=string.ascii_letters + string.digits: "".join(generator.choices(alphabet, k=length))
