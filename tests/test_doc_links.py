"""Every relative link in the docs leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def render(page):
    html = MarkdownIt().enable("table").render(page.read_text("utf-8"))
    return BeautifulSoup(html, "html.parser")


def anchors(page):
    """Return the anchors that GitHub gives the headings. It numbers those that repeat."""
    headings = render(page).select("h1, h2, h3, h4, h5, h6")
    slugs = Counter(re.sub(r"[^\w -]", "", h.text.lower()).replace(" ", "-") for h in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def broken_links(page):
    broken = []
    for tag in render(page).select("a[href], img[src]"):
        link = tag.get("href") or tag["src"]
        url = urlsplit(link)
        if url.scheme or url.netloc:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `run`'s end\n\n[a](#the-runs-end) [b](page.md#gone) [c](gone.md)\n"
        '<img src="gone.png">\n\n```sh\n# gone\n```\n'
    )
    assert broken_links(page) == ["page.md#gone", "gone.md", "gone.png"]
