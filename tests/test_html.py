"""What `--format html` writes, read without a browser. test_browser.py opens the pages."""

import base64
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from html_page import HtmlPage, blocks_of, sentences

SOURCE = Path(__file__).with_name("page_cases.cu")


@pytest.fixture
def page_of(cuwhy, tmp_path):
    def write(*arguments, **options):
        cuwhy(*arguments, "--format", "html", "-o", tmp_path / "page.html", **options)
        return HtmlPage(tmp_path / "page.html")

    return write


def opcode_of(text):
    """With its guard, but without modifiers, of which nvdisasm adds some that are only aliases."""
    return re.match(r"(@\S+ )?\w+", text)[0]


def row_named(page, name):
    (row,) = [row for row in page.rows if row["name"].startswith(name + "(")]
    return row


def test_a_page_has_the_findings_and_instructions_of_the_other_formats(cuwhy, nvcc, page_of):
    cubin = nvcc(SOURCE)
    page = page_of(cubin)
    shown = {kernel["bare_name"]: kernel for kernel in cuwhy.json("show", cubin, "--order", "code")["kernels"]}
    for name, kernel in cuwhy.kernels(cubin).items():
        (build,) = row_named(page, name)["builds"]
        expected = [(finding["rule"], finding["line"], finding["offsets"]) for finding in kernel["findings"]]
        assert [(note["rule"], note["line"], note["offsets"]) for note in build["notes"]] == expected
        code = page.code(build)
        opcodes = [opcode_of(item["text"]) for line in shown[name]["lines"] for item in line["code"]]
        assert [opcode_of(text) for text in code["text"].split("\n")] == opcodes
        assert sum(code["heat"]) == pytest.approx(1e6, rel=1e-3)


def test_it_holds_the_kernels_source_and_no_more(nvcc, page_of):
    (lines,) = page_of(nvcc(SOURCE), "--kernel", "columns").model["files"].values()
    text = "\n".join(lines.values())
    assert "// strided" in text and "// inlined" in text
    assert "// conflict" not in text and "secret" not in text


def test_an_address_that_data_chooses_is_not_drawn(nvcc, page_of):
    page = page_of(nvcc(SOURCE))
    code = page.code(row_named(page, "gathered")["builds"][0])
    loads = [at for at, text in enumerate(code["text"].split("\n")) if text.startswith("LDG")]
    assert [str(at) in code["accesses"] for at in loads] == [True, False]


def test_the_page_is_the_same_for_any_number_of_jobs(cuwhy, nvcc):
    fatbin = nvcc(SOURCE, "-Xfatbin=-compress-all", kind="-fatbin")
    assert len({cuwhy(fatbin, "--format", "html", "-j", jobs).stdout for jobs in (1, 2, 7)}) == 1


def test_the_gate_works_as_in_text(nvcc, cuwhy, page_of, tmp_path):
    cubin = nvcc(SOURCE)
    page_of(cubin, "--fail-on", "warning", status=1)
    cuwhy(cubin, "--write-baseline", tmp_path / "known.json")
    page = page_of(cubin, "--baseline", tmp_path / "known.json")
    assert not any(build["notes"] for row in page.rows for build in row["builds"])
    assert "0 new findings" in sentences(page.model["opening"])


def test_a_bad_member_is_named_above_the_table(nvcc, page_of, tmp_path):
    (tmp_path / "all").mkdir()
    shutil.copy(nvcc(SOURCE), tmp_path / "all" / "good.cubin")
    (tmp_path / "all" / "cut.cubin").write_bytes(nvcc(SOURCE).read_bytes()[:900])
    assert "cut.cubin" in sentences(page_of(tmp_path / "all", status=2).model["opening"])


def padded(cubin, instructions):
    """With each kernel's section moved to the file's end, and filled up with the NOP that it ends in."""
    image = bytearray(cubin)
    table, count = struct.unpack_from("<Q", image, 40)[0], struct.unpack_from("<H", image, 60)[0]
    for header in range(table, table + 64 * count, 64):
        flags, _, offset, size = struct.unpack_from("<4Q", image, header + 8)
        if flags & 4:  # SHF_EXECINSTR
            code = image[offset : offset + size]
            struct.pack_into("<2Q", image, header + 24, len(image), 16 * instructions)
            image += code + code[-16:] * (instructions - size // 16)
    return image


def test_machine_code_stops_after_a_million_instructions(nvcc, page_of, tmp_path):
    (tmp_path / "long.cubin").write_bytes(padded(nvcc(SOURCE).read_bytes(), 130_000))
    cut, whole = (
        page_of(tmp_path / "long.cubin", *more, env={"CUWHY_NVDISASM": "/bin/false"}) for more in ([], ["--all"])
    )
    assert ["code" in row["builds"][0] for row in cut.rows] == [True] * 7 + [False]
    (last,), (full,) = cut.rows[-1]["builds"], whole.rows[-1]["builds"]
    assert "--all" in sentences(last["blocks"]) and last["notes"] == full["notes"]
    assert "EXIT" in whole.code(full)["text"] and not full["blocks"]


def test_an_earlier_revision_keeps_its_own_source(page_of, tmp_path):
    source = tmp_path / "k.cu"
    source.write_text("__global__ void k(float *out) {\n    out[threadIdx.x * 64] = 1;\n}\n")
    for words in ("init -q", "add k.cu", "-c user.name=test -c user.email=test@example.com commit -qm first"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    source.write_text("__global__ void k(float *out) {\n    out[threadIdx.x] = 1;\n}\n")
    page = page_of("diff", "--git", "HEAD", "k.cu", cwd=tmp_path)
    assert {name: "* 64" in lines["2"] for name, lines in page.model["files"].items()} == {
        "HEAD:k.cu": True,
        "k.cu": False,
    }
    before, after = page.rows[0]["builds"]
    assert [(note["file"], note["rule"]) for note in before["notes"]] == [("HEAD:k.cu", "uncoalesced")]
    assert [mark["kind"] for mark in after["marks"]] == ["edited"]


def test_an_applied_fix_shows_the_source_as_it_was_and_offers_the_exact_patch(cuwhy, page_of, tmp_path):
    text = b"struct P { char a, b, c, d; }; // caf\xe9\r\n__global__ void k(P *p, char v) {\r\n"
    (tmp_path / "k.cu").write_bytes(text + b"    p[blockIdx.x * 256 + threadIdx.x] = P{v, v, v, 1};\r\n}\r\n")
    cuwhy("fix", "k.cu", "--format", "patch", "-o", "k.patch", cwd=tmp_path)
    page = page_of("fix", "k.cu", "--apply", "--accept=all", cwd=tmp_path)
    (patch,) = blocks_of("patch", page.model["opening"])
    assert base64.b64decode(patch["base64"]) == (tmp_path / "k.patch").read_bytes()
    assert b"alignas" in (tmp_path / "k.cu").read_bytes()
    (build,) = page.rows[0]["builds"]
    assert [(note["label"], note["line"]) for note in build["notes"]] == [("edit", 3), ("warning[split-store]", 3)]
    assert "P{v, v, v, 1}" in page.model["files"]["k.cu"]["3"]
