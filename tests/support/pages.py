"""Reading a report: as a file, and in real Chromium."""

import shutil
from contextlib import contextmanager
from html.parser import HTMLParser

import pytest

HOSTILE = (
    "</script></svg><img src=x onerror=alert(1)><script>alert(2)</script>$\\frac{$ {{7*7}} &amp;"
)
CHINESE = "月收入"

_QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync""".split()


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.text = html, [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.text += data

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)


def checked(html):
    """The page, after checking what must hold of every one."""
    page = Parsed(html)
    assert len(html.encode()) < 5_000_000
    assert page.count("script") == 1
    assert page.count("figure") == page.count("figcaption") >= page.count("svg") > 0
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    assert len(set(ids)) == len(ids)
    for _, attributes in page.tags:
        assert not any(name.startswith("on") for name in attributes)
        for target in filter(None, map(attributes.get, ("src", "href"))):
            assert target.startswith("data:") or target[1:] in ids
    assert " nan" not in page.text and "None" not in page.text.replace("None of", "")
    return page


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium, which .ci/browser installs")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, **settings):
    """The page in a tab. Any message, dialog or request that it causes fails the test."""
    troubles = []
    with browser.new_context(offline=True, **settings) as context:
        tab = context.new_page()
        for event in "console", "pageerror":
            tab.on(event, lambda what: troubles.append(str(what)))
        tab.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        tab.on("request", lambda asked: asked.url == path.as_uri() or troubles.append(asked.url))
        tab.goto(path.as_uri())
        yield tab
    assert [trouble for trouble in troubles if not trouble.startswith("data:")] == []
