"""Past the limits of docs/limits.md cuwhy refuses, and without the memory or time that the file asks for."""

import itertools
import json
import resource
import struct

import pytest

MB = 1 << 20
PROGBITS, SYMTAB, STRTAB, REL = 1, 2, 3, 9
KERNEL, FUNCTION = 0x10, 0
FIRST = 3  # the index of the first section after those of the symbols
EXIT = struct.pack("<2Q", 0x794D, 0x000FEA0003800000)


class Cubin:
    """Writes a cubin for sm_90. Equal names, and equal contents, are stored once and shared."""

    def __init__(self):
        self.strings, self.sections, self.symbols = {b"": 0}, [], [bytes(24)]
        self.strings_size = 1

    def string(self, name):
        if name not in self.strings:
            self.strings[name] = self.strings_size
            self.strings_size += len(name) + 1
        return self.strings[name]

    def section(self, name, content, kind=PROGBITS, info=0):
        self.sections.append((self.string(name), kind, content, info))
        return FIRST + len(self.sections) - 1

    def symbol(self, name, section, other=FUNCTION):
        self.symbols.append(struct.pack("<IBBHQQ", self.string(name), 0x12, other, section, 0, len(EXIT)))
        return len(self.symbols) - 1

    def function(self, name, other=KERNEL, code=EXIT):
        section = self.section(b".text." + name, code)
        return section, self.symbol(name, section, other)

    def relocate(self, section, offset, symbol):
        self.section(b".rel", struct.pack("<QII", offset, 2, symbol), REL, section)

    def save(self, path, is_linked=True):
        tables = [(0, STRTAB, b"\0".join([*self.strings, b""]), 0), (0, SYMTAB, b"".join(self.symbols), 0)]
        sections = [(0, 0, b"", 0), *tables, *self.sections]
        contents = list(dict.fromkeys(content for _, _, content, _ in sections))
        places = dict(zip(contents, itertools.accumulate(map(len, contents), initial=64), strict=False))
        body = b"".join(contents)
        body += bytes(-len(body) % 8)
        header = b"\x7fELF\2\1\1\x41\x08".ljust(16, b"\0") + struct.pack(
            "<HHIQQQI6H", 1 + is_linked, 190, 1, 0, 0, 64 + len(body), 90 << 8, 64, 0, 0, 64, len(sections), 1
        )
        rows = (
            struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, places[content], len(content), 1, info, 1, 0)
            for name, kind, content, info in sections
        )
        path.write_bytes(header + body + b"".join(rows))
        return path


@pytest.fixture(scope="module")
def frugal(cuwhy):
    """Runs cuwhy with little memory, and ends it if it hangs. nvdisasm gets only what a compiler wrote."""
    is_sanitized = b"__asan_init" in cuwhy.path.read_bytes()

    def set_limits():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        if not is_sanitized:
            resource.setrlimit(resource.RLIMIT_DATA, (128 * MB, 128 * MB))

    def run(*arguments, status=2):
        env = {"ASAN_OPTIONS": "max_allocation_size_mb=128:hard_rss_limit_mb=1024", "CUWHY_NVDISASM": "/bin/false"}
        done = cuwhy(*arguments, "-j1", status=status, env=env, preexec_fn=set_limits)
        return done.stderr if status else done.stdout

    return run


def fatbin(path, flags, packed, size):
    entry = struct.pack("<HHIQI8xI8xQ8xQ", 2, 0x101, 64, len(packed), len(packed), 90, flags, size) + packed
    path.write_bytes(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry)
    return path


def zeros_frame(size, stated):
    """A zstd frame of zeros, 4 bytes for each 128 KB."""
    blocks = [struct.pack("<I", 1 << 20 | 2)] * (size >> 17)
    return struct.pack("<IBBQ", 0xFD2FB528, 0xC0, 0x38, stated) + b"".join(blocks) + b"\1\0\0"


@pytest.mark.parametrize(
    ("flags", "packed", "size", "cause"),
    [
        pytest.param(0x8000, zeros_frame(2048 * MB, 2048 * MB), 2048 * MB, "claims more than", id="bomb"),
        pytest.param(0x8000, zeros_frame(MB, 1000 * MB), 1000 * MB, "does not decompress", id="past any ratio"),
        pytest.param(0x8000, zeros_frame(1000 * MB, MB), 1000 * MB, "does not decompress", id="sizes differ"),
        pytest.param(0x2000, bytes(1000), 1000 * MB, "does not decompress", id="lz4"),
    ],
)
def test_unpacked_size(frugal, tmp_path, flags, packed, size, cause):
    assert cause in frugal(fatbin(tmp_path / "k.fatbin", flags, packed, size))


def test_sections_that_share_their_bytes(frugal, tmp_path):
    cubin, parameters = Cubin(), struct.pack("<BBH12x", 4, 0x17, 12) * 20000
    code, _ = cubin.function(b"k")
    for _ in range(5000):
        cubin.section(b".nv.info.k", parameters, info=code)
    assert "its sections overlap" in frugal(cubin.save(tmp_path / "k.cubin"))


@pytest.mark.parametrize("kind", ["sections", "symbols"])
def test_names_that_share_their_bytes(frugal, tmp_path, kind):
    cubin, name = Cubin(), b"k" * 500_000
    for _ in range(5000):
        if kind == "sections":
            cubin.section(name, b"")
        else:
            cubin.symbol(name, cubin.section(b".text.k", EXIT), KERNEL)
    assert f"the names of its {kind} overlap" in frugal(cubin.save(tmp_path / "k.cubin"))


def test_length_of_a_name(frugal, tmp_path):
    cubin = Cubin()
    cubin.symbol(b"k" * (MB + 1), cubin.section(b".text.k", EXIT), KERNEL)
    assert "has no name" in frugal(cubin.save(tmp_path / "k.cubin"))


def test_code_of_one_function(frugal, tmp_path):
    cubin = Cubin()
    code, _ = cubin.function(b"k")
    path = cubin.save(tmp_path / "k.cubin")
    with open(path, "r+b") as file:
        file.seek(struct.unpack_from("<Q", file.read(), 40)[0] + 64 * code + 32)
        file.write(struct.pack("<Q", 129 * MB))
        file.truncate(130 * MB)
    assert "more than the 128 MB of code" in frugal(path)


def test_calls_of_an_unlinked_cubin(frugal, tmp_path):
    cubin = Cubin()
    hub, called = cubin.function(b"hub", FUNCTION)
    cubin.section(b".rel", struct.pack("<QII", 0, 2, called) * 50000, REL, hub)
    for index in range(3000):
        cubin.relocate(cubin.function(b"k%d" % index)[0], 0, called)
    assert "more ways than cuwhy follows" in frugal(cubin.save(tmp_path / "k.cubin", is_linked=False))


@pytest.mark.parametrize(("folder", "files", "has_lines"), [(100, 100, True), (20000, 1, False), (16000, 50000, False)])
def test_paths_of_a_line_table(frugal, tmp_path, folder, files, has_lines):
    names = b"".join(b"%d\0\1\0\0" % index for index in range(files))
    header = bytes([1, 1, 0, 1, 1]) + b"/" + b"d" * folder + b"\0\0" + names + b"\0"
    rows = b"\0\x09\2" + bytes(8) + b"\1\x11\0\1\1"
    unit = struct.pack("<HI", 2, len(header)) + header + rows
    cubin = Cubin()
    _, symbol = cubin.function(b"k")
    table = cubin.section(b".debug_line", struct.pack("<I", len(unit)) + unit)
    cubin.relocate(table, 10 + len(header) + 3, symbol)
    report = json.loads(frugal(cubin.save(tmp_path / "k.cubin"), "--format=json", status=0))
    assert report["kernels"][0]["has_lines"] == has_lines


def test_a_name_whose_pack_doubles_at_each_step(frugal, tmp_path):
    pattern = "S_IS_IiiES0_E"
    for place in [*"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", *range(10, 20)]:
        pattern = f"S_I{pattern}S{place}_E"
    cubin = Cubin()
    for name in f"_Z1f1ADp{pattern}", "_Z1gIJifEEvDpPT_":
        cubin.function(name.encode())
    report = json.loads(frugal(cubin.save(tmp_path / "k.cubin"), "--format=json", status=0))
    assert {kernel["name"] for kernel in report["kernels"]} == {f"_Z1f1ADp{pattern}", "g<int, float>(int*, float*)"}


def test_depth_of_folders(frugal, tmp_path):
    tmp_path.joinpath(*"d" * 66).mkdir(parents=True)
    assert "more than 64 folders deep" in frugal(tmp_path)


@pytest.mark.parametrize(
    ("option", "start", "size", "cause"),
    [
        ("--baseline", b"{", 300 * MB, "at most 256 MB"),
        ("--baseline", b"[" * MB, MB, "depth"),
        ("--write-baseline", b"data", 300 * MB, "no baseline"),
    ],
    ids=["size", "nesting", "overwriting"],
)
def test_baselines(frugal, tmp_path, option, start, size, cause):
    with open(tmp_path / "baseline", "wb") as file:
        file.write(start)
        file.truncate(size)
    assert cause in frugal("k.cu", option, tmp_path / "baseline")


def test_strides_near_the_end_of_32_bits(cuwhy, nvcc):
    """Doubling one must not overflow, which the sanitized build would see."""
    source = """__global__ void k(int *out) {
        extern __shared__ int s[];
        out[threadIdx.x] = s[threadIdx.x * 0x14000020] + s[threadIdx.x * 0x18000020];
    }"""
    assert "bank-conflict" in [finding["rule"] for finding in cuwhy.kernels(nvcc(source))["k"]["findings"]]
