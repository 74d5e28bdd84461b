import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import missing
from tests.installation import Installation, scratch_database

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture
def site(tmp_path):
    """An installation of its own, on the database under test. Nothing is started yet."""
    with scratch_database(os.environ.get("DATABASE_URL")) as url:
        installation = Installation(tmp_path, url)
        yield installation
        installation.stop()
        if installation.log.exists():
            print(installation.log.read_text()[-10_000:])


@pytest.fixture
def page():
    """A page in the Chromium that is on PATH, or that CHROMIUM names."""
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _BROWSERS)), None)
    if not path:
        missing("Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser.new_page(viewport={"width": 1400, "height": 900})
        browser.close()
