"""No control character of a name, a path or the source reaches a terminal raw, in any command or format."""

import re
import subprocess

import pytest
from terminal import CONTROLS, PLACEHOLDER, assert_escaped, on_terminal

SOURCE = f"""\
struct Pixel {{ unsigned char r, g, b, a; }}; // {CONTROLS}
// cuwhy: ignore[{CONTROLS}]
__global__ void paint{PLACEHOLDER}(Pixel *image, unsigned char grey)
{{
    unsigned char blue = grey * grey + 3; // {CONTROLS}
    image[threadIdx.x] = Pixel{{grey, 1, blue, 255}}; // {CONTROLS}
}}
"""
NEW, OLD = f"new{CONTROLS}", f"old{CONTROLS}"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terminal")
    (folder / f"{NEW}.cu").write_text(SOURCE)
    subprocess.run(
        ["nvcc", "-w", "-ptx", "-lineinfo", "-arch=sm_90", f"{NEW}.cu", "-o", "k.ptx"], cwd=folder, check=True
    )
    ptx = (folder / "k.ptx").read_text()
    for name, text in (NEW, ptx), (OLD, re.sub(r"st\.global.*\+[123]\].*", "", ptx)):
        (folder / f"{name}.ptx").write_text(text)
        subprocess.run(["ptxas", "-lineinfo", "-arch=sm_90", f"{name}.ptx", "-o", "k.cubin"], cwd=folder, check=True)
        cubin = (folder / "k.cubin").read_bytes()
        (folder / f"{name}.cubin").write_bytes(cubin.replace(PLACEHOLDER.encode(), CONTROLS.encode()))
    (folder / "broken.cu").write_text(f"#error {CONTROLS}\n")
    (folder / "broken.json").write_text('{"cuwhy_baseline": 1, "\x7f\x9b\u202e\x1b')
    return folder


@pytest.fixture
def screen(cuwhy, project):
    def run(*arguments, status=0):
        env = {"CUDA_VISIBLE_DEVICES": -1}
        if f"{NEW}.cubin" in arguments:  # nvdisasm gets only what a compiler wrote
            env["CUWHY_NVDISASM"] = "/bin/false"
        return on_terminal(cuwhy, *arguments, status=status, cwd=project, env=env)

    return run


pytestmark = pytest.mark.xdist_group("terminal")
FORMATS = ["text", "json", "sarif", "markdown"]
REPORTS = {
    "check": ([f"{NEW}.cubin", "--all"], FORMATS),
    "diff": ([f"{OLD}.cubin", f"{NEW}.cubin"], FORMATS),
    "show": ([f"{NEW}.ptx"], FORMATS[:2]),
    "cost": ([f"{NEW}.cu:6", f"{NEW}.ptx", "--dry-run"], FORMATS[:2]),
    "fix": ([f"{NEW}.cu"], FORMATS[:1]),
}


@pytest.mark.parametrize(("command", "form"), [(name, form) for name, (_, forms) in REPORTS.items() for form in forms])
def test_reports(screen, command, form):
    assert_escaped(screen(command, *REPORTS[command][0], "--format", form))


def test_a_patch_for_a_terminal_that_is_named_as_the_output(screen):
    assert_escaped(screen("fix", f"{NEW}.cu", "--format", "patch", "-o", "/dev/stderr"))


@pytest.mark.parametrize(
    "arguments",
    [
        [CONTROLS],
        [f"--{CONTROLS}"],
        ["explain", CONTROLS],
        ["broken.cu"],
        [f"{NEW}.cubin", "--kernel", "other"],
        [f"{NEW}.cubin", "--baseline", "broken.json"],
        [f"{NEW}.cubin", "-o", f"{CONTROLS}/report"],
    ],
    ids=["path", "option", "rule", "compiler", "kernel", "baseline", "output"],
)
def test_errors(screen, arguments):
    assert_escaped(screen(*arguments, status=2))


def test_a_path_cannot_forge_a_line(screen):
    assert screen("a\ncuwhy: b\t\r.cu", status=2).startswith(r"cuwhy: a\x0acuwhy: b\x09\x0d.cu: ")
