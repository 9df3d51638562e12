"""The console in Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
PAGES = ("review", "monitoring", "models", "try")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def sign_in(page, console, key):
    """By keyboard."""
    page.goto(console)
    page.get_by_label("Key").press_sequentially(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
