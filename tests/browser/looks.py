"""Checking a page in both themes and at both widths. Set SCREENSHOTS to a folder to see them."""

import os
from pathlib import Path


def looks_right(page, check_accessibility, name):
    extra = (("light", 360), ("dark", 1280)) if os.environ.get("SCREENSHOTS") else ()
    for theme, width in (("dark", 360), *extra, ("light", 1280)):
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        check_accessibility(page)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{theme}-{width}.png"), full_page=True)
