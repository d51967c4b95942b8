"""Debian's Chromium, and pages that the command in $TENON writes."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@pytest.fixture
def open_page(browser, tmp_path):
    """Runs a subcommand on models in the text form. The page must throw and fetch nothing."""
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    path = tmp_path / "page.html"
    mishaps = []
    page.on("pageerror", mishaps.append)
    page.on("console", lambda message: mishaps.append(message.text))
    page.on("request", lambda r: r.url == path.as_uri() or mishaps.append(r.url))

    def run(command, *models, options=(), status=0):
        files = [tmp_path / f"{i}.tn" for i in range(len(models))]
        for file, model in zip(files, models):
            file.write_text(model)
        output = "-o" if command == "draw" else "--report"
        words = [os.environ["TENON"], command, *files, output, path, *options]
        assert subprocess.run(words, check=False).returncode == status
        page.goto(path.as_uri())
        return page

    yield run
    page.close()
    assert not mishaps
