"""Checks the built pages, since Sphinx does not see the links that the theme and antsibull-docs write as HTML."""

import html
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

_LINK = re.compile(r'<(a|img|link|script)\b[^>]*?\s(?:href|src)="([^"]*)"')


def faults(site):
    """A line for each link that leads nowhere, and for each file that a page would load from another host."""
    pages = {page: page.read_text() for page in site.rglob("*.html")}
    anchors = {page: set(re.findall(r'\sid="([^"]*)"', text)) for page, text in pages.items()}
    found = []
    for page, text in pages.items():
        for tag, link in set(_LINK.findall(text)):
            url = urlsplit(html.unescape(link))
            target = Path(os.path.normpath(page.parent / unquote(url.path))) if url.path else page
            if url.scheme or url.netloc:
                fault = "" if tag == "a" else "is on another host"
            elif target not in pages and not target.is_file():
                fault = "does not exist"
            else:
                fault = (
                    "has no such anchor"
                    if url.fragment and unquote(url.fragment) not in anchors.get(target, ())
                    else ""
                )
            if fault:
                found.append(f"{page.relative_to(site)}: {link} {fault}")
    return sorted(found)
