import pytest
from hypothesis import settings

# The same examples on every run, and none that fails for being slow.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

# Each starts a service or a browser, or needs a database server.
SLOW_FIXTURES = {"api", "guarded", "keyed_service", "browser", "postgres_url"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.slow)
