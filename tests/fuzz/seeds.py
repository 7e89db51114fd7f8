#!/usr/bin/env python3
"""Builds the first inputs of each fuzz target from seeds.cu, in FOLDER/TARGET. usage: seeds.py FOLDER"""

import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ARCHS = ["sm_90", "sm_75", "sm_120", "sm_86", "sm_100"]


def run(work, *words):
    subprocess.run(list(map(str, words)), cwd=work, check=True)


def section(elf, wanted):
    (table,), (count, names) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<HH", elf, 60)
    headers = [struct.unpack_from("<I20xQQ", elf, table + 64 * index) for index in range(count)]
    return next(elf[at : at + size] for name, at, size in headers if elf.startswith(wanted, headers[names][1] + name))


def split_kernels(module):
    """Each kernel as a module of its own, with the device functions only if it calls one."""
    code, files = module.split("\t.file", 1)
    head, *parts = re.split(r"^(?=\.(?:visible |weak )?\.?(?:entry|func) )", re.sub(r"//.*", "", code), flags=re.M)
    functions = "".join(part for part in parts if ".entry" not in part)
    kernels = [part for part in parts if ".entry" in part]
    return [f"{head}{functions * ('apart' in kernel)}{kernel}.file{files}" for kernel in kernels]


def build_kernels(work):
    run(work, "nvcc", HERE / "seeds.cu", "-ptx", "-lineinfo", "-arch=sm_75", "-o", "all")
    for index, text in enumerate(split_kernels((work / "all").read_text())):
        (work / f"{index}.ptx").write_text(text)
        for arch, flags in (ARCHS[index % len(ARCHS)], []), (ARCHS[(index + 1) % len(ARCHS)], ["-c"]):
            run(work, "ptxas", f"{index}.ptx", "-lineinfo", f"-arch={arch}", *flags, "-o", f"{index}-{arch}.cubin")
    for cubin in work.glob("*.cubin"):
        cubin.with_suffix(".lines").write_bytes(section(cubin.read_bytes(), b".debug_line\0"))


def build_containers(work):
    (work / "tiny").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n")
    run(work, "ptxas", "tiny", "-arch=sm_90", "-o", "code")
    images = ["--image3=kind=elf,sm=90,file=code", "--image3=kind=ptx,sm=90,file=tiny"]
    for mode in "none", "speed", "size":
        run(work, "fatbinary", f"--create={mode}.fatbin", "--compress-all", f"--compress-mode={mode}", *images)
    for name in ".nv_fatbin", "__nv_relfatbin", ".rodata":
        (work / "host.s").write_text(f'.section {name},"a"\n.incbin "size.fatbin"\n')
        run(work, "as", "host.s", "-o", f"a-long-name-with{name}.o")
    objects = sorted(path.name for path in work.glob("*.o"))
    run(work, "ld", "-shared", "-n", "-s", "-soname=libk.so", *objects, "-o", "k.so")
    run(work, "ar", "rc", "whole.a", objects[0], "speed.fatbin")
    run(work, "ar", "rcT", "thin.a", *objects)


def capture_body(*fields):
    """As docs/formats.md has it: a number takes 8 bytes, and bytes follow their length, padded to 8."""
    words = (
        struct.pack("<Q", field) if isinstance(field, int) else struct.pack("<Q", len(field)) + field
        for field in fields
    )
    return b"".join(word + bytes(-len(word) % 8) for word in words)


def zstd_frame(body):
    return struct.pack("<IBI", 0xFD2FB528, 0xA0, len(body)) + (len(body) << 3 | 1).to_bytes(3, "little") + body


def build_captures(work):
    launch = [b"tile", b"GPU", 90, 2, 1, 1, 32, 8, 1, 0, 0, 0, 0, 0, 0, 0, b"cubin", bytes(16), 2, 0, 8, 8, 4]
    ranges = [2, b"argument 1", 0x1000, 0, 1, b"first", b"argument 2", 0x2000, 1, 2, b"second"]
    rest = [1, b"total", 0, 3, bytes(4), 1, 3, 2, 0, 1, 2, 0, 4, bytes(12), 1, 1, *[0] * 19]
    body = capture_body(*launch, *ranges, *rest)
    (work / "body.capture").write_bytes(body)
    (work / "file.capture").write_bytes(b"CUWHYCAP" + struct.pack("<3Q", 1, len(body), 0) + zstd_frame(body))


def build_events(work):
    """One record of each type, and an event of each kind; plain, and in a zstd frame."""
    frame = struct.pack("<IQIQ", 1, 0x1000, 7, 0) + b"app\0main\0"
    records = [
        (1, struct.pack("<II3Q", 1, 2000, 0, 999, 5) + b"app\0" + struct.pack("<4Q", 0, 500, 600, 999)),
        (3, b"cuMemcpy\0" + 2 * frame),
        (4, struct.pack("<8I2Q", *[1] * 7, 0, 0x1000, 64)),
        (5, struct.pack("<Q", 9) + b"tile\0"),
        (6, b"step\0"),
        (7, struct.pack("<2Q", 0, 77)),
        (8, struct.pack("<2Q", 10, 20)),
    ]
    for kind in range(17):
        numbers = [kind % 4, 0, (kind > 11) << 31 | 7, kind < 12, 5, 2]
        records.append((2, struct.pack("<6Q6IH2B", 10 * kind, 9, 1 << 32, 0, 8, 0, *numbers, 16, kind, 0x31)))
    body = b"CUWHYEV1" + b"".join(struct.pack("<I", tag | len(data) << 8) + data for tag, data in records)
    (work / "plain.events").write_bytes(body)
    (work / "frame.events").write_bytes(zstd_frame(body))


def build(folder):
    kinds = {"fatbin": "fatbin o so a", "cubin": "cubin", "lines": "lines", "decoder": "cubin", "ptx": "ptx"}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        build_kernels(work)
        build_containers(work)
        build_captures(work)
        build_events(work)
        shutil.copy(HERE.parent / "baselines" / "version-1.json", work)
        for target, suffixes in {**kinds, "capture": "capture", "events": "events", "baseline": "json"}.items():
            (folder / target).mkdir(parents=True, exist_ok=True)
            for path in work.iterdir():
                if path.suffix[1:] in suffixes.split():
                    shutil.copy(path, folder / target)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
