import pytest

from scheduling.notifications.targets import add_target
from tests.fake_target import fake_target


@pytest.fixture
def hook():
    with fake_target() as server:
        yield server


@pytest.fixture
def target(db, hook):
    """A target for every project, which sends to `hook`."""
    return add_target(hook.url, None)[0]
