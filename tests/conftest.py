"""What all the tests share, and the browser for those of the report and of the app."""

import os
import shutil
from pathlib import Path

import pytest

# The tests run side by side, and idle threads of linear algebra would spin on each other's cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        found = (*map(shutil.which, BROWSERS), playwright.chromium.executable_path)
        path = next((path for path in found if path and Path(path).exists()), None)
        if path is None:
            pytest.skip("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()
