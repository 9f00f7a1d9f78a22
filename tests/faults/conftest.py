import pytest

pytest.register_assert_rewrite("faults.stories")


@pytest.fixture(params=["sqlite", "postgresql"])
def new_store(request):
    """Gives the environment that names a store which does not exist yet."""
    if request.param == "sqlite":
        return dict
    server = request.getfixturevalue("postgres")
    return lambda: {"RELOOK_STORE": server.new_database()}
