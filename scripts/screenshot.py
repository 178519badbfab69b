"""Take the README's pictures from the running app."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from harness import ROOT, chromium, serve, settle

LINKS = {"bits": "", "model": "model", "training": "training?at=2000"}

with serve() as server, chromium() as browser:
    page = browser.new_page(viewport={"width": 1280, "height": 690}, device_scale_factor=1.5)
    for name, link in LINKS.items():
        page.goto(server.url + link)
        settle(page)
        page.screenshot(path=ROOT / "docs" / f"{name}.png")
