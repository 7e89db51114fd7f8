"""A finding's facts, assumptions and reason for being a note, as fields of its JSON."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = """
struct Pixel { unsigned char a, r, g, b; };
struct Matrix { const float *values; int pitch; };
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void records(float *out, const float *in) { out[I] = in[I * 32]; }
__global__ void column(float *out, const float *in, int n) { out[I] = in[I * n]; }
__global__ void member(float *out, Matrix m) { out[I] = m.values[I * m.pitch]; }
__global__ void paint(Pixel *image, unsigned char v) { image[I] = Pixel{v, 1, 2, 3}; }
__global__ void narrow(float *values) { values[I] *= 2; }
__global__ void turn(float *out)
{
    __shared__ float tile[32][32];
    for (int k = 0; k < 32; k++)
        tile[k][threadIdx.x] = out[k];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 32; k += 5)
        sum += tile[threadIdx.x][k];
    out[I] = sum;
}
__global__ void moved(float *a, float *b)
{
    a[I * 64] = 1; // cuwhy: ignore[uncoalesced]
    b[I * 64] = 2;
}
"""


def finding_of(cuwhy, nvcc, name, rule, *options):
    findings = cuwhy.kernels(nvcc(SOURCE), "--kernel", name, *options)[name]["findings"]
    (finding,) = [finding for finding in findings if finding["rule"] == rule]
    return finding


def test_a_scattered_access_states_its_array_stride_and_sectors(cuwhy, nvcc):
    finding = finding_of(cuwhy, nvcc, "records", "uncoalesced")
    access = dict(array="in", space="global", access="load", access_bytes=4)
    spread = dict(stride_bytes=128, sectors=32, ideal_sectors=4, cache_lines=32, layout="records")
    assert finding["facts"] == access | spread and type(finding["facts"]["sectors"]) is int
    assert (finding["severity"], finding["only_note"]) == ("warning", None)


def test_a_run_time_stride_is_an_assumption_until_it_is_given(cuwhy, nvcc):
    guessed = finding_of(cuwhy, nvcc, "column", "uncoalesced")
    assert (guessed["facts"]["stride_unit_bytes"], guessed["facts"]["stride_factor"]) == (4, "n")
    assert {"stride", "workload"} <= set(guessed["assumptions"])
    assert guessed["only_note"]["kind"] == "doubt" and guessed["only_note"]["message"] in guessed["why"]
    given = finding_of(cuwhy, nvcc, "column", "uncoalesced", "--arg=n=100", "--block=256", "--grid=4096")
    assert (given["facts"]["stride_bytes"], given["assumptions"], given["only_note"]) == (400, {}, None)


def test_a_phrase_is_no_name(cuwhy, nvcc):
    facts = finding_of(cuwhy, nvcc, "member", "uncoalesced")["facts"]
    assert facts["stride_unit_bytes"] == 4 and not {"array", "stride_factor"} & set(facts)


def test_a_split_store_states_its_pieces(cuwhy, nvcc):
    facts = finding_of(cuwhy, nvcc, "paint", "split-store")["facts"]
    assert [facts[name] for name in ("array", "value_bytes", "pieces", "ideal_pieces")] == ["image", 4, 4, 1]


def test_a_small_saving_is_why_a_note_is_one(cuwhy, nvcc):
    assert finding_of(cuwhy, nvcc, "narrow", "narrow-access")["only_note"]["kind"] == "small"


def test_a_finding_keeps_no_facts_of_an_ignored_line(cuwhy, nvcc):
    finding = finding_of(cuwhy, nvcc, "moved", "uncoalesced")
    assert finding["source"].strip() == "b[I * 64] = 2;" and finding["facts"] == {}


def test_every_name_that_a_rule_states_is_documented():
    code = "".join(path.read_text() for path in (ROOT / "src" / "rules").glob("*.c"))
    names = set(re.findall(r'\bstate_\w+\(\s*check,\s*&?\w+,\s*"(\w+)"', code))
    assert "sectors" in names
    assert names - set(re.findall(r"`(\w+)`", (ROOT / "docs" / "facts.md").read_text())) == set()
