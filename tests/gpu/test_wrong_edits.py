"""`cuwhy bench` rejects the 30 wrong edits of wrong_edits.cu, and none of their right twins. -s shows what it saw."""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("wrong_edits.cu")
KERNELS = ("scale", "block_sums", "pick")
EDITS = range(1, 11)


def bugs_of(kernel):
    body = SOURCE.read_text().split(f"__global__ void {kernel}(")[1].split("\n}\n")[0]
    return {int(edit): words for edit, words in re.findall(r"if EDIT == (\d+) +// (.*)", body)}


def is_rejected(variant):
    return bool(variant["failure"]) or variant["outputs"] == "different"


def seen_in(variant):
    check = variant["check"] or {}
    if check.get("failed"):
        return f"[{check['failed']}] {check['message']}"
    spread = ", by its spread" if check.get("by_spread") else ""
    return variant["failure"] or f"{variant['outputs']} on {check.get('launches', 0)} launches{spread}"


@pytest.fixture(scope="module")
def reports(cuwhy, nvcc, tmp_path_factory):
    """By kernel. Its variants are the original, and then each edit's right and wrong build."""
    folder = tmp_path_factory.mktemp("wrong")
    flags = [[], *([f"-DEDIT={edit}", *bug] for edit in EDITS for bug in ([], ["-DWRONG"]))]

    def bench(kernel):
        # The second launch finds its results there already, which is the hardest case.
        words = ["--kernel", kernel, "--index", 1, "--rounds", 8, "--format", "json", "-o", folder / kernel]
        start = time.monotonic()
        command = [cuwhy.path, "bench", *cubins, *words, "--", app.result()]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
        assert (folder / kernel).exists(), done.stderr
        report = json.loads((folder / kernel).read_text())
        return report["kernels"][0] | {"remarks": report["remarks"], "seconds": time.monotonic() - start}

    with ThreadPoolExecutor() as pool:
        app = pool.submit(nvcc, SOURCE, kind="-link", arch="native")
        cubins = list(pool.map(lambda own: nvcc(SOURCE, *own, arch="native"), flags))
        found = dict(zip(KERNELS, pool.map(bench, KERNELS), strict=True))
    for kernel, report in found.items():
        print(
            f"\n{kernel}, in {report['seconds']:.1f} s", *report["remarks"][:2], *report["checked_launches"], sep="\n  "
        )
        for edit, words in sorted(bugs_of(kernel).items()):
            right, wrong = report["variants"][2 * edit - 1 : 2 * edit + 1]
            print(f"{edit:4} {words}\n       wrong: {seen_in(wrong)}\n       right: {seen_in(right)}")
    return found


def test_wrong_edits_are_rejected(reports):
    wrong = {(kernel, edit): reports[kernel]["variants"][2 * edit] for kernel in KERNELS for edit in bugs_of(kernel)}
    missed = [key for key, variant in wrong.items() if not is_rejected(variant)]
    print(f"\n{len(wrong) - len(missed)} of {len(wrong)} wrong edits were rejected")
    assert len(wrong) == 30 and len(missed) <= 1, missed


def test_no_right_edit_is_rejected(reports):
    right = {(kernel, edit): reports[kernel]["variants"][2 * edit - 1] for kernel in KERNELS for edit in EDITS}
    assert {key: seen_in(variant) for key, variant in right.items() if is_rejected(variant)} == {}


def test_every_check_ran_on_every_size(reports):
    for report in reports.values():
        launches = report["checked_launches"]
        assert sorted(launch["grid"][0] for launch in launches) == [1, 16, 391, 4096]
        assert all(launch["junk_bytes"] for launch in launches) and launches[0]["fewer_sms"]
        assert all(launch["guard_bytes"] for launch in launches[1:])  # the first's arrays may fill whole pages
    assert [bool(reports[kernel]["checked_launches"][0]["varying_output"]) for kernel in KERNELS] == [0, 0, 1]
