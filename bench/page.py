"""How long pages take to open, and then to find a node. Usage: page.py PAGE.html...

Run it with build/browser/bin/python, which scripts/test-page sets up.
"""

from __future__ import annotations

import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium-headless-shell")
    )
    for path in map(Path, sys.argv[1:]):
        page = browser.new_page()
        start = time.monotonic()
        page.goto(path.resolve().as_uri())
        page.evaluate(NEXT_FRAME)
        opened = time.monotonic()
        page.locator("input").fill("1")
        page.keyboard.press("Shift+Enter")
        page.evaluate(NEXT_FRAME)
        print(
            f"{path.name}: {path.stat().st_size / 1e6:.1f} MB, open in {opened - start:.2f} s, "
            f"a node found in {time.monotonic() - opened:.2f} s"
        )
        page.close()
