"""Drives the console in a real Chromium. `NATRON_SCREENSHOTS=FOLDER` keeps a picture of each page."""

import os

from playwright.sync_api import expect

from tests.support.api import SECRET
from tests.support.master import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


def log_in(page, site, user="admin", where=""):
    page.goto(site.url + where)
    page.get_by_label("User").fill(user)
    page.get_by_label("Password").fill(SECRET)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation", name="Main")).to_be_visible()


def shows(page, text, picture=None):
    expect(page.locator("body")).to_contain_text(text)
    if picture and (folder := os.environ.get("NATRON_SCREENSHOTS")):
        page.screenshot(path=f"{folder}/{picture}.png")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()
