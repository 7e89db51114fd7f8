"""The syntax tree and its queries, through tree_probe."""

import collections
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("tree_cases.cu")


@pytest.fixture(scope="module")
def probe(cuwhy):
    def run(*words, **environment):
        command = [cuwhy.path.with_name("tree_probe"), *words]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", env=os.environ | environment)

    return run


def test_the_cases(probe):
    done = probe("--facts", CASES)
    assert done.returncode == 0, done.stderr
    said = collections.defaultdict(str)
    for number, text in re.findall(r"^ *(\d+) +(.*\n)", done.stdout, re.M):
        said[int(number)] += text
    claims = [
        (number, sign, text.strip())
        for number, line in enumerate(CASES.read_text().splitlines()[1:], 2)
        for sign, text in re.findall(r"//([:!]) (.*?)(?= //[:!]|$)", line)
    ]
    wrong = [(n, sign, text) for n, sign, text in claims if not said[n] or (text in said[n]) != (sign == ":")]
    assert claims
    assert not wrong, "\n".join(f"{n}: //{sign} {text}\n{said[n]}" for n, sign, text in wrong)


def test_flags_headers_overlays_and_style(probe, tmp_path):
    folder = tmp_path / "it's a $folder"
    (folder / "include").mkdir(parents=True)
    (folder / "include" / "size.h").write_text("const int size = 1;\n")
    (tmp_path / "edited").write_text("const int size = 2;\n")
    (folder / "main.cu").write_bytes(
        b'\xef\xbb\xbf#include "size.h"\r\n#include <missing.h>\r\n__global__ void k(int *p)\r\n{\r\n'
        b"\tif (p)\r\n\t{\r\n\t\tp[size] = FACTOR * __CUDA_ARCH__ + __cplusplus / 100;\r\n\t}\r\n}\r\n"
    )
    words = [
        "nvcc",
        "-Iinclude",
        "-DFACTOR=1000",
        "-DT=1",
        "-std=c++20",
        "-Xcompiler=-fplugin=none.so",
        "-c",
        "main.cu",
    ]
    entry = {"directory": str(folder), "file": "main.cu", "arguments": words}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    done = probe(
        "--facts", "-p", folder, "--overlay", folder / "include/size.h", tmp_path / "edited", folder / "main.cu"
    )
    assert "NAME size <const int> =2 ->1" in done.stdout
    assert "=902020" in done.stdout
    assert "file main.cu indent=`\t` crlf alone" in done.stdout
    assert "has_error" not in done.stdout
    assert done.stderr.endswith("main.cu:2: 'missing.h' file not found\n")


def test_the_host_sees_its_own_branch(probe, tmp_path):
    (tmp_path / "a.cu").write_text("#ifdef __CUDA_ARCH__\nint device;\n#else\nint host;\n#endif\n")
    assert re.findall(r"VARIABLE (\w+)", probe("--host", tmp_path / "a.cu").stdout) == ["host"]


def test_junk_gives_a_tree(probe, tmp_path):
    chance = random.Random(1)
    words = re.findall(r"\w+|\s+|.", re.sub(r"#include.*|//.*", "", CASES.read_text()))
    for _ in range(60):
        words[chance.randrange(len(words))] = chance.choice(words)
    deep = "int deep(int a) { return " + "a + " * 1100 + "a; }\n"
    (tmp_path / "a.cu").write_bytes((deep + "".join(words)).encode() + chance.randbytes(2000) + b'R"x( /* \\')
    done = probe("--facts", tmp_path / "a.cu")
    assert done.returncode == 0
    assert "FUNCTION deep <int (int)> has_error" in done.stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [("#pragma clang __debug crash\n", [], "libclang"), ('#include "pipe"\n', ["--seconds", "1"], "out of time")],
)
def test_a_crash_or_a_hang_is_an_error(probe, tmp_path, text, options, message):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a.cu").write_text(text)
    done = probe(*options, tmp_path / "a.cu")
    assert done.returncode == 2
    assert message in done.stderr


def test_a_wrong_library_is_named(probe, tmp_path):
    library = tmp_path / "libclang.so"
    assert "is not a file" in probe(CASES, CUWHY_LIBCLANG=str(library)).stderr
    library.write_text("text")
    assert "CUWHY_CLANG_RESOURCES" in probe(CASES, CUWHY_LIBCLANG=str(library), CUWHY_CLANG_RESOURCES="").stderr
    (tmp_path / "clang/22/include").mkdir(parents=True)
    (tmp_path / "clang/22/include/__clang_cuda_runtime_wrapper.h").touch()
    assert "cannot load libclang" in probe(CASES, CUWHY_LIBCLANG=str(library)).stderr
