#!/usr/bin/env python3
"""Times the HTML report of each input: writing it, and then opening and using it in headless Chromium.

With --screenshot, it only saves a picture of the first input's page, as for the README.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

ROUNDS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def milliseconds(page: Page, action: Callable[[], object]) -> float:
    """The median time until the action's result is painted."""
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        action()
        page.wait_for_selector(".kernel[aria-busy=false]", state="attached")
        page.evaluate(PAINTED)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(page: Page, path: Path) -> str:
    opening = milliseconds(page, lambda: (page.goto("about:blank"), page.goto(path.as_uri())))
    rows = int(page.get_by_role("grid").get_attribute("aria-rowcount") or 0) - 1
    page.get_by_role("grid").focus()
    choosing = milliseconds(page, lambda: page.keyboard.press("ArrowDown"))
    page.locator("[role=columnheader] button").first.focus()
    sorting = milliseconds(page, lambda: page.keyboard.press("Enter"))
    page.keyboard.press("/")
    searching = milliseconds(page, lambda: page.keyboard.press("e"))
    return f"{rows} rows; open {opening:.0f} ms, choose {choosing:.0f}, sort {sorting:.0f}, search {searching:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", help="each with any options of its own, as one word")
    parser.add_argument("--cuwhy", default="build/cuwhy")
    parser.add_argument("--screenshot", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))
        page, path = browser.new_page(viewport={"width": 1400, "height": 840}), Path(folder) / "page.html"
        for words in arguments.inputs:
            start = time.perf_counter()
            subprocess.run([arguments.cuwhy, *words.split(), "--format", "html", "-o", path], check=True)
            written = f"written in {time.perf_counter() - start:.1f} s, {path.stat().st_size / 1e6:.1f} MB"
            if arguments.screenshot:
                milliseconds(page, lambda: page.goto(path.as_uri()))
                page.screenshot(path=arguments.screenshot)
                return
            print(f"{words}: {written}; {measure(page, path)}", flush=True)


if __name__ == "__main__":
    main()
