"""Counting without hardware counters: which PTX each instruction came from, and the copy that counts itself."""

import re
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("counting_cases.cu")
KERNELS = {"branches", "spaces", "scans", "tiles"}


@pytest.fixture
def probe(cuwhy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0, given=""):
        done = subprocess.run([cuwhy.path.with_name("ptx_probe"), *words], input=given, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def maps(text):
    """By kernel: how exact, and by offset the instruction, the statement's first and last line, and its opcode."""
    kernels = {}
    for name, exactness, rows in re.findall(r"^kernel (\S+) (\S+)\n((?:(?!kernel).*\n)*)", text, re.M):
        rows = [row.split() for row in rows.splitlines()]
        kernels[name] = exactness, {int(row[0], 16): (row[1], int(row[2]), int(row[3]), row[4]) for row in rows}
    return kernels


def opcodes(rows):
    return {offset: (row[0], row[3]) for offset, row in rows.items()}


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_each_instruction_has_the_line_that_nvdisasm_gives(probe, nvcc, arch):
    cubin = nvcc(CASES, arch=arch)
    found = maps(probe("map", cubin))
    assert set(found) == KERNELS
    listing = subprocess.run(["nvdisasm", "-c", "-gp", cubin], check=True, capture_output=True, text=True).stdout
    checked = 0
    for text in listing.splitlines():
        if match := re.match(r"\.text\.(\w+):", text):
            rows = found[match[1]][1]
        elif match := re.search(r"## File .*, line (\d+)", text):
            line = int(match[1])
        elif (match := re.match(r"\s+/\*(\w+)\*/", text)) and (row := rows.get(int(match[1], 16))):
            assert row[1] <= line <= row[2]
            checked += 1
    assert checked == sum(len(rows) for _, rows in found.values()) > 400
    assert ("STG", "st.global.u32") in opcodes(found["scans"][1]).values()


@pytest.mark.parametrize("flags", [(), ("-maxrregcount=32", "-Xptxas=-O1")])
def test_without_line_information_the_ptx_is_assembled_again(probe, nvcc, flags):
    ptx = nvcc(CASES, kind="-ptx", lineinfo=False)
    found = maps(probe("map", nvcc(ptx, *flags, lineinfo=False), ptx))
    for name, (_, rows) in maps(probe("map", nvcc(ptx, *flags))).items():
        assert found[name][0] == "exact"
        assert opcodes(found[name][1]) == opcodes(rows)


def test_ptx_that_is_too_new_or_gives_other_code_still_maps_the_accesses(probe, nvcc, tmp_path):
    source = 'extern "C" __global__ void k(float *a, int *b) { a[threadIdx.x] = a[b[threadIdx.x]] %s; }'
    ptx = nvcc(source % "", kind="-ptx", lineinfo=False).read_text()
    (tmp_path / "k.ptx").write_text(re.sub(r"\.version .*", ".version 99.0", ptx))
    exactness, rows = maps(probe("map", nvcc(source % "* 3", lineinfo=False), tmp_path / "k.ptx"))["k"]
    accesses = [row[3] for row in rows.values() if row[0] in ("LDG", "STG")]
    assert (exactness, accesses) == ("approximate", ["ld.global.u32", "ld.global.f32", "st.global.f32"])


def test_a_binary_without_ptx_says_how_to_get_it(probe, nvcc):
    cubin = nvcc(nvcc(CASES, kind="-ptx", lineinfo=False), lineinfo=False)
    assert "holds no PTX; build it with -lineinfo" in probe("map", cubin, status=1)


def builds(text):
    """By kernel: the blocks that an SM holds of it and of its counting build, and its sites."""
    found = re.findall(r"^kernel (\S+) (\d+) (\d+)\n((?:(?!kernel).*\n)*)", text, re.M)
    return {name: (int(own), int(counting), sites.splitlines()) for name, own, counting, sites in found}


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_90a", "sm_120"])
def test_the_counting_build_assembles_and_keeps_the_occupancy(probe, nvcc, arch):
    found = builds(probe("build", nvcc(CASES, arch=arch)))
    assert set(found) == KERNELS
    assert [name for name, (own, counting, _) in found.items() if counting < own] == []
    listing = subprocess.run(["nvdisasm", "-c", "branches.counting"], check=True, capture_output=True, text=True).stdout
    assert "cuwhy_touch" in listing
    assert "YIELD" not in listing  # it would split warps for good


def test_each_kind_of_access_is_a_site(probe, nvcc):
    sites = {site for _, _, own in builds(probe("build", nvcc(CASES))).values() for site in own}
    assert sites >= {
        "ld.global.cg.s32 4 -4 1",  # guarded, in a scope
        "ld.global.u8 1 0 0",
        "ld.const.f32 4 0 0",
        "ld.local.f32 4 0 0",
        "st.global.v2.f64 16 0 0",
        "atom.shared.add.f32 4 0 0",
        "cp.async.cg.shared.global 16 0 0",
        "ldmatrix.sync.aligned.m8n8.x1.shared.b16 16 0 0",
        "wmma.store.d.sync.aligned.row.m16n16k16.global.f32 32 0 0",
        "div.rn.f32 4 0 0",
    }


def test_a_debug_build_is_counted_too(probe, nvcc):
    source = 'extern "C" __global__ void k(float *a) { a[threadIdx.x] = sqrtf(a[0]); }'
    assert "st.f32 4 0 0" in builds(probe("build", nvcc(source, "-G")))["k"][2]


# ptxas unrolls the loop, and predicates the store. The blocks: the start, before the loop, the loop, the test, the
# store, the end.
LOOP = """
.version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 data, .param .u32 size)
{
.reg .pred p;
.reg .b32 n, i, t;
.reg .f32 sum, x;
.reg .b64 a;
    ld.param.u32 n, [size];
    mov.u32 t, %tid.x;
    setp.ge.s32 p, t, n;
    @p bra END;
    ld.param.u64 a, [data];
    mad.wide.u32 a, t, 4, a;
    mov.u32 i, 0;
    mov.f32 sum, 0.0;
LOOP:
    ld.global.f32 x, [a];
    fma.rn.f32 sum, x, x, sum;
    add.s64 a, a, 4096;
    add.s32 i, i, 1;
    setp.lt.s32 p, i, n;
    @p bra LOOP;
    ex2.approx.ftz.f32 sum, sum;
    setp.lt.f32 p, sum, 5.0;
    @p bra END;
    st.global.f32 [a], sum;
END:
    ret;
}
"""


@pytest.mark.parametrize("iterations", [2, 37, 100000])
def test_the_copies_of_a_statement_add_up_to_its_count(probe, nvcc, tmp_path, iterations):
    (tmp_path / "k.ptx").write_text(LOOP)
    counts = [(1000, 32000), (500, 8000), (500 * iterations, 8000 * iterations), (500, 8000), (50, 60), (0, 0)]
    given = "".join(f"{executions} {lanes}\n" for executions, lanes in counts)
    rows = [row.split() for row in probe("fit", nvcc(tmp_path / "k.ptx"), given=given).splitlines()]

    def column(name, index):
        return [float(row[index]) for row in rows if row[0] == name]

    assert float(rows[0][1]) == 1000
    assert len(column("LDG", 1)) > 4
    assert sum(column("LDG", 3)) == pytest.approx(500 * iterations, rel=0.01)
    assert sum(column("FFMA", 2)) == pytest.approx(8000 * iterations, rel=0.01)
    assert column("MUFU", 1) == pytest.approx([500], rel=0.1)
    assert column("STG", 3) == pytest.approx([50], rel=0.01)


def test_ptx_for_an_old_gpu_is_counted(probe, nvcc, tmp_path):
    (tmp_path / "k.ptx").write_text(LOOP.replace("sm_75", "sm_52"))
    assert len(builds(probe("build", nvcc(tmp_path / "k.ptx")))["k"][2]) == 2


@pytest.mark.parametrize("rule", ["atomic-cas-loop", "bank-conflict", "local-array", "slow-math", "sync-wait"])
def test_the_rules_kernels_are_counted(probe, nvcc, rule):
    found = builds(probe("build", nvcc(CASES.with_name("kernels") / rule / "slow.cu")))
    assert found
    assert [name for name, (own, counting, sites) in found.items() if counting < own or not sites] == []


TALLY = 'extern "C" __global__ void k(int *bins, int n) { if (threadIdx.x < n) atomicAdd(bins + threadIdx.x * n, 1); }'


@pytest.mark.parametrize(("stride", "sectors", "targets"), [(0, 1, 1), (4, 4, 32), (64, 32, 32)])
def test_samples_give_sectors_and_collisions(probe, nvcc, stride, sectors, targets):
    rows = [row.split() for row in probe("fit", nvcc(TALLY), given=f"8 256 1 32 0 0 {stride}").splitlines()]
    assert [[float(word) for word in row[3:]] for row in rows if row[0] == "REDG"] == [[1, sectors, targets]]


def test_blocks_that_only_test_their_bounds_have_no_work(probe, nvcc):
    last = probe("fit", nvcc(TALLY), given="8 256 6 192 0 0 4  100 100  100 100  700 100  2 2").splitlines()[-1]
    assert last == "spread 3 2 1.5"
