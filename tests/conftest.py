import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "shrinking",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# To shrink a failure takes minutes. `--hypothesis-profile shrinking` asks for it.
settings.register_profile(
    "seeded", settings.get_profile("shrinking"), phases=[Phase.explicit, Phase.generate]
)
settings.load_profile("seeded")

FUSION = Path(__file__).parents[2] / "shared" / "fusion"


def missing(what):
    """Skip the test, except in CI, where everything has to be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "acceptance" in item.path.parts and not item.get_closest_marker("journey"):
            item.add_marker("slow")


def pytest_collection_finish():
    """The collector would walk all that is imported, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("postgres") and not os.environ.get("DATABASE_URL"):
        pytest.skip("runs when DATABASE_URL names a PostgreSQL server")
    if item.get_closest_marker("sqlite") and os.environ.get("DATABASE_URL"):
        pytest.skip("is about SQLite")
    if item.get_closest_marker("installing") and not os.environ.get("CI"):
        pytest.skip("runs with CI=true")


@pytest.fixture
def project(db):
    """The project "shop", on the default starter workflow: todo, doing, done, with two slots."""
    from tests.factories import make_project

    return make_project()
