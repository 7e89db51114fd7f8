"""`cuwhy fix` on a GPU, with a small project: several kernels, a template in a header, macros and a shared struct."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("fix_cases")
FUSED = ("--tolerance", 1e-5)  # without -G, products and sums are fused, which rounds otherwise


@pytest.fixture
def project(tmp_path):
    return Path(shutil.copytree(CASES, tmp_path / "my project"))


def texts(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def build(nvcc):
    return lambda *flags: nvcc(CASES / "app.cu", "-I", CASES / "include", *flags, kind="-link", arch="native")


@pytest.fixture
def fix(cuwhy, build, project, tmp_path):
    def run(launch, *options, flags=(), before=(), **settings):
        report = tmp_path / "report.json"
        options = ("-I", "include", "--nvcc-flags", " ".join(flags), "--format", "json", "-o", report, *options)
        options = ("--budget", 60, "--debug", *options)
        done = cuwhy("fix", "app.cu", *options, "--", *before, build(*flags), launch, cwd=project, **settings)
        whole = json.loads(report.read_text())
        print(done.stderr, json.dumps(whole, indent=1))
        return {**whole["kernels"][0], "remarks": " ".join(whole["remarks"]), "stderr": done.stderr}

    return run


def kinds(kernel):
    return [edit["kind"] for edit in kernel["edits"]]


def reasons(kernel, kind):
    return " | ".join(reject["reason"] for reject in kernel["rejects"] if kind in reject["kind"])


def test_a_struct_in_a_header_is_aligned_and_the_other_kernel_named(fix, project):
    kernel = fix("paint")
    assert kernel["bare_name"] == "paint"
    assert kinds(kernel)[0] == "align-struct"
    assert kernel["speedup_high"] >= kernel["speedup"] >= kernel["speedup_low"] > 2
    assert kernel["edits"][0]["grade"] == "assumes" and "Pixel" in kernel["edits"][0]["assumption"]
    assert kernel["outputs"] == "identical"
    assert "machine code of clear" in kernel["remarks"] and "include pixel.h" in kernel["remarks"]
    assert "own build" not in kernel["remarks"]
    assert texts(project) == texts(CASES)
    subprocess.run(["patch", "-p1"], input=kernel["patch"].encode(), cwd=project, check=True)
    assert "alignas(4)" in (project / "include/pixel.h").read_text()


def test_apply_pads_a_template_in_a_crlf_header(fix, project):
    header = project / "include/rows.cuh"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    before = header.read_bytes()
    kernel = fix("rows", "--apply")
    after = header.read_bytes()
    assert kernel["applied"] and kernel["speedup"] > 1.5 and kernel["outputs"] == "identical"
    assert "bank-conflict" in [edit["rule"] for edit in kernel["edits"]]
    assert all(edit["speedup"] >= 1.02 for edit in kernel["edits"])
    assert after != before and after.count(b"\n") == after.count(b"\r\n")


def test_the_search_goes_on_after_dropping_debug(fix):
    """The kernel is bound by its instructions, so -G slows it on any card. Its bank conflict shows only without -G."""
    kernel = fix("rows", *FUSED, flags=["-G"])
    assert (kernel["flags_removed"], kernel["flags_added"]) == (["-G"], [])
    assert {"drop-debug", "pad-shared"} <= set(kinds(kernel))
    assert "which were not timed" in kernel["remarks"]


def test_only_safe_edits_are_tried_on_request(fix):
    kernel = fix("paint", "--safe")
    assert "not graded safe" in reasons(kernel, "align-struct")
    assert {edit["grade"] for edit in kernel["edits"]} <= {"safe"}


def test_a_candidate_that_crashes_is_left_out(fix):
    kernel = fix("paint-misaligned")
    assert "MISALIGNED_ADDRESS" in reasons(kernel, "align-struct")
    assert "align-struct" not in kinds(kernel)


def test_a_candidate_that_changes_the_output_is_left_out(fix):
    kernel = fix("stir-overlapping")
    assert "changes the output" in reasons(kernel, "restrict")
    assert "__restrict__" not in kernel["patch"]


def test_rounding_is_refused_without_a_tolerance(fix):
    kernel = fix("cool")
    assert "rounding" not in [edit["grade"] for edit in kernel["edits"]]
    assert "--tolerance" in reasons(kernel, "float")


def test_rounding_is_allowed_within_a_tolerance(fix):
    kernel = fix("cool", "--tolerance", 1e-4)
    assert "0.97f" in kernel["patch"] and kernel["outputs"] == "close" and kernel["speedup"] > 2


def test_outputs_that_do_not_repeat_are_pointed_out(fix):
    kernel = fix("rows", flags=["-DSUMS_ATOMICALLY"])
    assert "spread" in kernel["remarks"]


def test_apply_refuses_a_file_that_changed_meanwhile(fix, project):
    edit = ("sh", "-c", 'echo "// meanwhile" >>app.cu; exec "$@"', "sh")
    kernel = fix("cool", "--apply", "--tolerance", 1e-4, before=edit, status=2)
    assert "changed while" in kernel["stderr"] and kernel["patch"] and not kernel["applied"]
    assert "0.97f" not in (project / "app.cu").read_text()


def test_a_spent_budget_offers_nothing_unproven(fix):
    kernel = fix("paint", "--budget", 0)
    assert (kernel["patch"], kernel["speedup"]) == ("", 1)
    assert "budget" in reasons(kernel, "align-struct") and "--budget" in kernel["remarks"]


def test_a_saved_launch_and_the_text_report(cuwhy, build, project, tmp_path):
    launch = tmp_path / "launch"
    cuwhy("capture", "--kernel", "row_products", "--index", 0, "-o", launch, "--", build(), "rows")
    options = ("--launch", launch, "-I", "include")
    text = cuwhy("fix", "app.cu", *options, *FUSED, "--nvcc-flags", "-G", cwd=project).stdout
    assert "flags: in your build, remove -G" in text and "= for: bank-conflict" in text and "own build" in text
    (project / "other.cu").write_text("__global__ void other(int *out) { *out = 1; }\n")
    assert "has no kernel row_products" in cuwhy("fix", "other.cu", *options, cwd=project, status=2).stderr


@pytest.mark.parametrize("by_command", [False, True])
def test_a_launch_is_edited_and_proven_in_the_rebuilt_program(cuwhy, project, tmp_path, by_command):
    command, report = "nvcc -arch=native strided.cu -o strided", tmp_path / "report.json"
    subprocess.run(command.split(), cwd=project, check=True)
    before, checksum = texts(project), subprocess.check_output(project / "strided")
    options = ("--budget", 25, "--debug", "--format", "json", "-o", report, *["--build", command] * by_command)
    done = cuwhy("fix", "strided.cu", *options, "--", "./strided", cwd=project)
    print(done.stderr, report.read_text())
    (kernel,) = json.loads(report.read_text())["kernels"]
    assert kernel["end_to_end"] == "proven" and "running it again" in done.stderr
    assert kernel["speedup"] > 8 and kernel["patched_launch"]["grid"][0] > kernel["original_launch"]["grid"][0] == 4
    assert texts(project) == before
    subprocess.run(["patch", "-p1"], input=kernel["patch"].encode(), cwd=project, check=True)
    subprocess.run(command.split(), cwd=project, check=True)
    assert subprocess.check_output(project / "strided") == checksum


def test_a_queue_gets_more_blocks_though_its_counter_then_ends_otherwise(cuwhy, nvcc, project):
    app = nvcc(CASES / "queue.cu", kind="-link", arch="native")
    cuwhy("fix", "queue.cu", "--budget", 25, "--format", "json", "-o", "report.json", "--", app, cwd=project)
    (kernel,) = json.loads((project / "report.json").read_text())["kernels"]
    assert kernel["speedup"] > 8 and kernel["end_to_end"] == "proven"
    assert any("head" in (edit["assumption"] or "") for edit in kernel["edits"])


def test_the_last_byte_of_a_large_array_counts(cuwhy, nvcc, project):
    app = nvcc(CASES / "queue.cu", kind="-link", arch="native")
    words = ("bench", "queue.cu", "queue.cu", "--only", 2, "-DSHORT=1", "--format", "json", "-o", "report.json")
    cuwhy(*words, "--", app, cwd=project)
    (kernel,) = json.loads((project / "report.json").read_text())["kernels"]
    assert kernel["variants"][1]["check"]["failed"] == "outputs"
