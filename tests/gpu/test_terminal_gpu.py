"""No control character in the name of a kernel, variable, file or program reaches a terminal raw from a GPU command."""

import subprocess

import pytest
from terminal import CONTROLS, PLACEHOLDER, assert_escaped, on_terminal

SOURCE = f"""\
struct Pixel {{ unsigned char r, g, b, a; }};
__device__ unsigned char shade{PLACEHOLDER};
__global__ void paint{PLACEHOLDER}(Pixel *image)
{{
    image[blockIdx.x * blockDim.x + threadIdx.x] = Pixel{{1, 2, 3, 255}}; // {CONTROLS}
    shade{PLACEHOLDER} = SHADE;
}}

int main(int count, char **)
{{
    Pixel *image;
    cudaMallocHost(&image, 1024 * 256 * sizeof(Pixel));
    paint{PLACEHOLDER}<<<1024, 256>>>(image);
    return cudaDeviceSynchronize() || count > 1;
}}
"""
APP, OTHER, LAUNCH = f"./app{CONTROLS}", f"./other{CONTROLS}", f"launch{CONTROLS}"
KERNEL = "paint\\x1b[2J"


@pytest.fixture(scope="module")
def screen(cuwhy, tmp_path_factory):
    """The two programs leave different values in the variable."""
    folder = tmp_path_factory.mktemp("terminal")
    (folder / f"{CONTROLS}.cu").write_text(SOURCE)
    for shade, name in enumerate([APP, OTHER], 1):
        flags = ["-w", "-lineinfo", "-arch=native", "--no-compress", f"-DSHADE={shade}"]
        subprocess.run(["nvcc", *flags, f"{CONTROLS}.cu", "-o", "plain"], cwd=folder, check=True)
        (folder / name).write_bytes((folder / "plain").read_bytes().replace(PLACEHOLDER.encode(), CONTROLS.encode()))
        (folder / name).chmod(0o755)

    def run(*arguments, status=0):
        env = {"CUWHY_NVDISASM": "/bin/false"}  # it gets only what a compiler wrote
        text = on_terminal(cuwhy, *arguments, status=status, cwd=folder, env=env)
        assert_escaped(text)
        return text

    return run


def test_run(screen):
    text = screen("run", "--", APP)
    assert KERNEL in text and "split-store" in text
    for form in "json", "short":
        assert "split-store" in screen("run", "--format", form, "-o", "/dev/stderr", "--", APP)


def test_capture_and_bench(screen):
    text = screen("capture", "-o", LAUNCH, "--", APP)
    assert KERNEL in text and "bit for bit" in text
    text = screen("bench", APP, OTHER, "--launch", LAUNCH, "--counters")
    assert KERNEL in text and "shade\\x1b[2J" in text
    assert '"different"' in screen("bench", APP, OTHER, "--launch", LAUNCH, "--format", "json")


def test_errors(screen):
    assert "cannot run it" in screen("run", "--", f"./absent{CONTROLS}", status=2)
    assert "status 1" in screen("capture", "-o", "failed", "--", APP, "fail", status=2)
    assert KERNEL in screen("capture", "-o", "refused", "--max-size", 1000, "--", APP, status=2)
    assert KERNEL in screen("bench", APP, OTHER, "--index", 9, "--", APP, status=2)
