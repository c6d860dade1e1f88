import pytest
from app_driver import Tab, running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def window(browser):
    window = browser.new_context(viewport={"width": 1280, "height": 720})
    window.set_default_timeout(120_000)  # the engine may have to be compiled
    return window


@pytest.fixture
def new_tab(window, server):
    """No page may fail, open a dialog, or ask anything of anybody but its server."""
    faults = []

    def check(request):
        if not request.url.startswith((server.address, "data:", "blob:")):
            faults.append(request.url)

    def new_tab():
        page = window.new_page()
        page.on("request", check)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        return Tab(page, server)

    yield new_tab
    for page in window.pages:
        page.close()
    assert faults == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
