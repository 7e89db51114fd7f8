"""The layouts that bank-conflict derives for a matrix product, timed beside the plain and the tuned one."""

import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_name("tile_product.cu")


def test_the_advised_layouts_win_back_four_fifths_of_the_loss(cuwhy, nvcc):
    def build(*flags):
        return nvcc(SOURCE, *flags, kind="-link", arch="native")

    def run(*flags):
        time, checksum = subprocess.check_output([build(*flags), "4096"], text=True, timeout=60).split()
        return float(time), checksum

    first = cuwhy.kernels(build())["product"]["findings"][0]
    assert (first["rule"], first["severity"]) == ("bank-conflict", "warning")
    bits, onto, shift = re.findall(r"\d+", first["facts"]["swizzle"])
    swizzle = [f"-DBITS={bits}", f"-DONTO={onto}", f"-DSHIFT={shift}"]

    (plain, expected), (tuned, _) = run(), run("-DTUNED")
    assert plain > 1.1 * tuned
    for flags in (swizzle, [f"-DPADDING={first['facts']['padding_bytes']}"]):
        advised, checksum = run(*flags)
        assert checksum == expected and plain - advised >= 0.8 * (plain - tuned), flags
