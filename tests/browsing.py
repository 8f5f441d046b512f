"""Chromium and one server, which the tests of a module share."""

import re
import shutil
from contextlib import ExitStack, chdir

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import EXAMPLES, missing
from tests.serving import serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with ExitStack() as stack:
        with chdir(tmp_path_factory.mktemp("served")):
            client = stack.enter_context(serving())
        yield client


@pytest.fixture
def server(shared_server):
    """With no files and no history."""
    yield shared_server
    for step in shared_server.get("history").json()["items"]:
        shared_server.post("history", json={"action": "undo", "step": step["id"]})
    for role in ("faq", "log"):
        shared_server.delete(f"files/{role}").raise_for_status()


@pytest.fixture
def open_tab(browser):
    """Each tab has a profile of its own, so that tabs share nothing but the server."""
    errors, requests = [], []
    with ExitStack() as stack:

        def opened(client, address="", locale="en-US", **device):
            page = stack.enter_context(browser.new_context(locale=locale, **device)).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.on("request", lambda request: requests.append(request.url))
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(f"{client.base_url}#{address}")
            return page

        yield opened
    assert errors == []
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:", url) for url in requests)


def give(client, name, content=None):
    content = "\n".join(content).encode() if content else (EXAMPLES / name).read_bytes()
    client.put("files/faq", params={"name": name}, content=content).raise_for_status()


def steps(client):
    """Oldest first."""
    return [(s["action"], *s["texts"]) for s in client.get("history").json()["items"][::-1]]


def go(page, view):
    page.locator("header").get_by_role("link", name=view).click()


def button(within, name):
    return within.get_by_role("button", name=name).first


def ready(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def says(page, words):
    expect(page.locator("#notice")).to_contain_text(words)
    ready(page)


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename
