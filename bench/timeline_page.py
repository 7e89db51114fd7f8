"""Times the page's timeline and the Chrome trace on a million made-up events.

usage: build/venv/bin/python bench/timeline_page.py [CUWHY]
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from made_up_run import made_up_run

STEPS = 40_000

# A frame lasts from a key until its pixels can be read. Each zoom halves the view, from the whole run to a microsecond.
FRAMES = """async () => {
    const rows = document.querySelector(".rows"), pen = rows.querySelector("canvas").getContext("2d"), times = [];
    const ask = requestAnimationFrame;
    let paint;
    window.requestAnimationFrame = callback => (paint = callback, 1);
    for (const key of ("0" + "+ad".repeat(24)).repeat(3)) {
        await new Promise(ask);
        const start = performance.now();
        rows.dispatchEvent(new KeyboardEvent("keydown", {key}));
        paint();
        pen.getImageData(0, 0, 1, 1);
        times.push(performance.now() - start);
    }
    return times;
}"""


def write(cuwhy: Path, path: Path) -> Path:
    start = time.monotonic()
    made_up_run(cuwhy, path, STEPS)
    print(f"{path.suffix[1:]}: {path.stat().st_size / 1e6:.1f} MB, in a run of {time.monotonic() - start:.1f} s")
    return path


def open_page(browser: Browser, path: Path) -> tuple[Page, float]:
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.goto(path.as_uri())
    page.wait_for_selector(".rows canvas[width]")
    return page, page.evaluate("performance.now()")


def main() -> None:
    cuwhy = Path(sys.argv[1] if len(sys.argv) > 1 else "build/cuwhy").resolve()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        _, _, path = (write(cuwhy, Path(folder, f"run.{form}")) for form in ("json", "trace", "html"))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        )
        pages, times = zip(*(open_page(browser, path) for _ in range(5)), strict=True)
        print(f"Chromium {browser.version} opens it in {statistics.median(times):.0f} ms (median of 5)")
        frames = pages[-1].evaluate(FRAMES)
        print(f"{len(frames)} frames: median {statistics.median(frames):.1f} ms, slowest {max(frames):.1f} ms")


if __name__ == "__main__":
    main()
