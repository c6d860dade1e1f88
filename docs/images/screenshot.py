"""Takes the manual's picture of the app, in Chromium: python docs/images/screenshot.py"""

import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests"))
from app_driver import Tab, running  # noqa: E402

path = HERE / "app.png"
with (
    tempfile.TemporaryDirectory() as scratch,
    running(scratch) as server,
    sync_playwright() as play,
):
    browser = play.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5)
    page.set_default_timeout(120_000)
    Tab(page, server).open("meta/example-1")
    page.locator(".cells small", has_text="Control total").wait_for()
    page.screenshot(path=path, animations="disabled")
Image.open(path).convert("RGB").quantize(dither=Image.Dither.NONE).save(path, optimize=True)
