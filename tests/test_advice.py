"""What findings advise, where they point, and why some stay notes. One compile serves all the tests."""

import re

import pytest

pytestmark = pytest.mark.xdist_group("advice")

SOURCE = """#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
struct Loose { float x, y, z, vx, vy, vz, mass; int id; };
struct alignas(16) Aligned { float x, y, z, w; };
struct Point { float x, y, z; int id; };
__global__ void move(Loose *p, float dt) { Loose &q = p[ID]; q.x += q.vx * dt; q.y += q.vy * dt; q.z += q.vz * dt; }
__global__ void place(Point *p, float t) { p[ID].x = t; p[ID].y = t + ID; p[ID].z = t * ID; }
__global__ void speed(float *out, const Aligned *p) { out[ID] = pow(p[ID].x, 2.0) + pow(p[ID].y, 2); }
__global__ void sines(float *out, const Aligned *p) {
    out[ID] = sinf(p[ID].x) + sinf(p[ID].y) + sinf(p[ID].z) + sinf(p[ID].w); }
__global__ void curve(float *out, const float *in) { out[ID] = pow(in[ID], 2.5) + pow(in[ID], 3 * in[0]); }
__global__ void blur(float *out, const float *in, int w, int radius) {
    float sum = 0;
    for (int d = -radius; d <= radius; d++)
        sum += in[ID * w + min(max(int(blockIdx.y) + d, 0), w - 1)]; // the loads
    out[ID * w + blockIdx.y] = sum; }
__global__ void rows(float *out, const float *in, int columns) {
    out[ID] = 0;
    for (int c = 0; c < columns; c++) out[ID] += in[ID * columns + c]; }
__global__ void stretch(float *out, const float *in, int n) {
    int length = n / (gridDim.x * blockDim.x) + 1, first = ID * length;
    float sum = 0;
    for (int i = first; i < min(first + length, n); i++) sum += in[i];
    out[ID] = sum; }
__global__ void window(float *out, const float *in, int n, int width) {
    int hop = n / (gridDim.x * blockDim.x);
    float sum = 0;
    for (int k = 0; k < width; k++) sum += in[ID * hop + k];
    out[ID] = sum; }
"""


@pytest.fixture(scope="module")
def found(cuwhy, nvcc):
    kernels = cuwhy.kernels(nvcc(SOURCE))
    return lambda kernel, rule: [finding for finding in kernels[kernel]["findings"] if finding["rule"] == rule]


def test_members_are_not_called_one_value(found):
    (store,) = found("place", "split-store")
    assert store["message"].startswith("12 adjacent bytes of a 16-byte record")
    assert store["evidence"] == "3 x STG.E, where 2 would do"
    assert "alignas(16)" in store["fix"]


def test_scattered_pieces_are_one_finding_with_both_fixes(found):
    (finding,) = found("move", "uncoalesced")
    assert not found("move", "split-store")
    assert "arrays of their own" in finding["fix"] and "alignas(16)" in finding["fix"]


def test_alignment_is_not_blamed_for_pieces_between_branches(found):
    (load,) = found("sines", "split-load")
    assert "branch" in load["why"] and "alignas" not in load["fix"]


def test_only_a_small_whole_power_is_to_be_multiplied(found):
    assert "x * x" in found("speed", "accidental-fp64")[0]["fix"]
    assert "x * x" not in found("curve", "accidental-fp64")[0]["fix"]


def test_the_line_that_costs_most_in_sum_leads(found):
    (finding,) = found("blur", "uncoalesced")
    assert SOURCE.splitlines()[finding["line"] - 1].endswith("// the loads")
    assert "read `in`" in finding["message"]


def test_a_chunk_as_long_as_its_stride_is_a_warning_and_another_says_why_not(found):
    (sure,), (unsure,) = found("stretch", "uncoalesced"), found("window", "uncoalesced")
    assert sure["severity"] == "warning" and "only a note" not in sure["why"]
    assert unsure["severity"] == "note" and "only a note because the stride is known only at run time" in unsure["why"]


def test_a_cause_is_told_once_without_lines(cuwhy, nvcc):
    findings = cuwhy.kernels(nvcc(SOURCE, lineinfo=False))["rows"]["findings"]
    (finding,) = [finding for finding in findings if finding["rule"] == "uncoalesced"]
    assert finding["severity"] == "warning" and "only a note" not in finding["why"]


def test_what_a_long_wait_hides_is_said_to_come_after_it(cuwhy, nvcc):
    cubin = nvcc("""
    __global__ void queued(float *sum, const float *in) { atomicAdd(sum, in[(blockIdx.x * 256 + threadIdx.x) * 64]); }
    __global__ void alone(float *out, const float *in) { out[threadIdx.x] = in[(blockIdx.x * 256 + threadIdx.x) * 64]; }
    """)
    behind = {
        name: {finding["rule"]: finding["behind"] for finding in kernel["findings"]}
        for name, kernel in cuwhy.kernels(cubin).items()
    }
    assert behind["queued"] == {"atomic-contention": None, "uncoalesced": "atomic-contention"}
    assert behind["alone"]["uncoalesced"] is None
    assert cuwhy(cubin).stdout.count("of the time that is left once atomic-contention is fixed") == 1


# With so many sums, the compiler keeps the counter in a uniform register.
PRODUCT = """__global__ void __launch_bounds__(256) product(float *c, const float *a, const float *b, int w) {
    __shared__ float left[1024], right[1024];
    float sum[8][8] = {};
#pragma unroll 1
    for (int k = 0; k < 4096; k += 8) {
        for (int e = 0; e < 1024; e += 256) {
            left[e + threadIdx.x] = a[(blockIdx.y * 4096 + k) * 128 + e + threadIdx.x];
            right[e + threadIdx.x] = b[(blockIdx.x * 4096 + k) * 128 + e + threadIdx.x]; }
        __syncthreads();
#pragma unroll
        for (int s = 0; s < 1024; s += 128) for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++)
            sum[i][j] += left[s + threadIdx.x / 16 * 8 + i] * right[s + j * 16 + threadIdx.x % 16];
        __syncthreads(); }
    for (int i = 0; i < 64; i++) c[(blockIdx.y * 128 + i / 8) * w + threadIdx.x * 8 + i % 8] += sum[i / 8][i % 8]; }
"""

FITTING = r"""#include <mma.h>
#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
__global__ void planes(float *out, int ny) { for (int y = blockIdx.y; y < ny; y += 65535) out[y * 4096 + ID] += 1; }
__global__ void finish(float *out, const float *in, int n) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < n; k++) sum += in[k * 1048576 + ID];
    for (int j = 0; j < 4; j++) out[ID * 8 + j * 16777216] = sum * j; }
__global__ void turn(float *out, const float *in) {
    out[(blockIdx.x * 32 + threadIdx.x) * 1024 + threadIdx.y] =
        in[(blockIdx.x * 32 + threadIdx.y) * 32 + threadIdx.x]; }
__global__ void unpack(const unsigned *__restrict__ packed, float *__restrict__ out) {
    unsigned t = threadIdx.x % 32, w = packed[ID];
    float *y = out + ID / 32 * 256 + t % 8 * 32 + t / 8 * 4;
    for (int j = 0; j < 4; j++) { y[j] = w >> 4 * j & 15; y[j + 16] = w >> (16 + 4 * j) & 15; } }
// cuwhy: launch grid=1024 block=256 n=512
__global__ void row_sums(float *out, const float *in, int n) {
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < n; k++) sum += in[ID * 512 + k];
    out[ID] = sum; }
__global__ void hex(char *out, const unsigned char *in) {
    const char digits[] = "0123456789abcdefghijklmnopqrstuv";
    out[ID] = digits[in[ID] & 31]; }
__device__ float look_up(const float *near, const int *which) { return near[which[ID]]; }
__global__ void pick(float *out, const float *in, const int *which) {
    float near[64];
#pragma unroll 1
    for (int k = 0; k < 64; k++) near[k] = in[k * 256 + ID];
#pragma unroll 1
    for (int k = 0; k < 256; k++) out[ID] += look_up(near, which + k); }
__global__ void means(float *out, const float *in, int n) {
    float mean = 0, square = 0;
    for (int k = 0; k < n; k++) { float x = in[k], count = k + 1; mean += x / count; square += x * x / count; }
    out[ID] = mean + square; }
__global__ void automaton(int *out, const int *in, int n) {
    char state[16384];
    for (int k = 0; k < n; k++) state[in[k * 256 + threadIdx.x]] += k;
    out[ID] = state[in[ID]]; }
// cuwhy: launch grid=8192 block=256 n=400
__global__ void short_series(float *__restrict__ x, const float *__restrict__ w, int n) {
    float sum = 0, v = x[ID]; for (int k = 0; k < n; k++) sum = sum * v + w[k]; x[ID] = sum; }
// cuwhy: launch grid=8192 block=256 n=4000
__global__ void long_series(float *__restrict__ x, const float *__restrict__ w, int n) {
    float sum = 0, v = x[ID]; for (int k = 0; k < n; k++) sum = sum * v + w[k]; x[ID] = sum; }
// cuwhy: launch grid=8192 block=256 n=256 m=1000003
__global__ void square_mod(unsigned long long *p, unsigned long long m, int n) {
    auto x = p[ID]; for (int k = 0; k < n; k++) x = x * x % m; p[ID] = x; }
__global__ void bins(int *h, const float *v, float low, float scale) { atomicAdd(h + int((v[ID] - low) * scale), 1); }
__global__ void scatter(int *h, const int *at) { atomicAdd(h + at[ID], 1); }
template <typename T> __device__ void lower(T *p, T value) {
    T old = *p, seen;
    while (value < old) { if ((seen = atomicCAS(p, old, value)) == old) break; old = seen; } }
__global__ void least32(int *p, const int *v) { lower(p + ID, v[ID]); }
__global__ void least64(unsigned long long *p, const unsigned long long *v) { lower(p + ID, v[ID]); }
__global__ void claim(int *p, const int *v) { int key = v[ID]; while (atomicCAS(p + ID, -1, key) != key) {} }
// cuwhy: launch grid=65536 block=256
__global__ void reversed(float *out, const float *in) { out[ID] = in[blockIdx.x * 8192 + (__brev(threadIdx.x) >> 19)]; }
// cuwhy: launch grid=65536 block=256 pitch=3
__global__ void narrow(float *out, const float *in, int pitch) {
    out[ID] = in[ID / pitch * pitch + (pitch - 1 - ID % pitch)]; }
// cuwhy: launch grid=8192 block=256
__global__ void butterfly(float *out) {
    __shared__ float s[1024];
    s[threadIdx.x] = out[ID]; __syncthreads();
    float sum = 1; for (int k = 0; k < 32; k++) sum += s[(__brev(threadIdx.x) >> 27) * 32 + k] * sum;
    out[ID] = sum + 1; }
// cuwhy: launch grid=8192 block=16,16
__global__ void two_rows(float *out) {
    __shared__ float s[16][64];
    s[threadIdx.y][threadIdx.x] = out[ID]; __syncthreads();
    float sum = 1; for (int k = 0; k < 48; k++) sum += s[threadIdx.y][threadIdx.x + k] * sum;
    out[ID] = sum; }
__global__ void fragments(float *c, const half *in) {
    using namespace nvcuda::wmma;
    __shared__ __align__(128) half s[16][64];
    fragment<matrix_a, 16, 16, 16, half, row_major> a; fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sum; fill_fragment(sum, 0.f);
    s[threadIdx.x / 64][threadIdx.x % 64] = in[ID]; __syncthreads();
    for (int k = 0; k < 64; k += 16) {
        load_matrix_sync(a, &s[0][k], 64); load_matrix_sync(b, &s[0][48 - k], 64); mma_sync(sum, a, b, sum); }
    store_matrix_sync(c + blockIdx.x * 256, sum, 16, mem_row_major); }
"""


@pytest.fixture(scope="module")
def fitting(cuwhy, nvcc):
    return nvcc(FITTING)


@pytest.fixture(scope="module")
def said(cuwhy, fitting):
    """A kernel's findings by rule."""
    kernels = cuwhy.kernels(fitting)
    return lambda kernel: {finding["rule"]: finding for finding in reversed(kernels[kernel]["findings"])}


def test_a_loop_that_ends_through_a_uniform_predicate_is_counted(cuwhy, nvcc):
    assert "512 iterations (known)" in cuwhy("check", nvcc(PRODUCT, arch="sm_86"), "--debug").stderr


def test_a_loop_that_steps_by_the_grid_limit_is_taken_to_run_once(cuwhy, fitting):
    assert ": 1 iterations" in cuwhy("check", fitting, "--kernel=planes", "--debug").stderr


@pytest.mark.parametrize("outer", ["long y = blockIdx.y;", "for (long y = blockIdx.y; y < rows; y += 65535)"])
def test_what_unrolling_leaves_over_of_such_a_loop_runs_once_too(cuwhy, nvcc, outer):
    source = f"""__global__ void k(float *out, const float *in, long count, long rows, long planes) {{
        long i = blockIdx.x * blockDim.x + threadIdx.x;
        {outer}
        for (long z = blockIdx.z; z < planes; z += 65535) out[(z * rows + y) * count + i] = in[z * rows + y + i]; }}"""
    debug = cuwhy("check", nvcc(source, arch="sm_89"), "--block=256", "--debug").stderr
    executions = [float(number) for number in re.findall(r": (\S+) executions", debug)]
    assert len(executions) > 2 and 1.5 < sum(executions) < 2.3  # one load and one store


def test_a_warning_must_hold_for_any_likely_length_of_a_guessed_loop(said):
    finding = said("finish")["uncoalesced"]
    assert finding["share"] >= 0.2 and finding["severity"] == "note"
    assert "guess of the length of the loop at line" in finding["why"] and "may well be longer" in finding["why"]
    assert "guess" not in said("row_sums")["uncoalesced"]["why"]


def test_a_finding_says_that_it_rests_on_a_guessed_block(cuwhy, fitting, said):
    assert "guess of the block" in said("turn")["uncoalesced"]["why"]
    assert "guess of the block" not in cuwhy("check", fitting, "--kernel=turn", "--block=32,8").stdout


@pytest.mark.parametrize("kernel, rule", [("unpack", "split-store"), ("row_sums", "uncoalesced")])
def test_plain_arrays_get_one_finding_and_no_talk_of_structs(said, kernel, rule):
    findings = said(kernel)
    assert findings.keys() & {"split-load", "split-store", "uncoalesced"} == {rule}
    assert "float4" in findings[rule]["fix"]
    assert "struct" not in findings[rule]["fix"] and "member" not in findings[rule]["fix"]


def test_only_a_table_of_constants_is_to_be_static(said):
    assert "static const" in said("hex")["local-array"]["fix"]
    assert "static" not in said("pick")["local-array"]["fix"]


def test_an_array_is_named_where_an_inlined_function_indexes_it(said):
    assert "`near[which[ID]]`" in said("pick")["local-array"]["message"]


def test_a_divisor_that_changes_is_not_said_to_stay(said):
    assert "each time that it changes" in said("means")["slow-division"]["fix"]


def test_a_frame_that_fits_nowhere_on_the_chip_is_to_shrink(said):
    finding = said("automaton")["local-array"]
    assert finding["severity"] == "note" and "smaller" in finding["fix"] and "fits neither" in finding["why"]


def test_only_a_table_that_fits_the_constant_cache_is_to_move_there(said):
    assert "__constant__" in said("short_series")["uniform-load"]["fix"]
    large = said("long_series")["uniform-load"]
    assert "__constant__" not in large["fix"] and large["severity"] == "note"


def test_a_64_bit_remainder_that_is_seen_to_run_is_a_warning(said):
    finding = said("square_mod")["slow-division"]
    assert finding["severity"] == "warning" and "__umul64hi" in finding["fix"]


def test_bins_of_unknown_number_get_a_note(said):
    assert said("bins")["atomic-contention"]["severity"] == "note"
    assert "atomic-contention" not in said("scatter")


def test_a_loop_that_retries_while_its_value_is_less_is_a_minimum(said):
    assert all("atomicMin" in said(kernel)["atomic-cas-loop"]["fix"] for kernel in ("least32", "least64"))
    assert "atomic-cas-loop" not in said("claim")


def test_a_sampled_launch_shows_the_addresses_behind_any_arithmetic(cuwhy, fitting, said):
    assert "32 sectors where 4 would do" in said("reversed")["uncoalesced"]["evidence"]
    assert "32 passes where 4 would do" in said("butterfly")["bank-conflict"]["evidence"]
    assert "uncoalesced" not in said("narrow")
    assert cuwhy.kernels(fitting)["reversed"]["unfollowed_accesses"] == 0


def test_padding_fits_the_lanes_of_the_warp(said):
    assert "64 bytes longer" in said("two_rows")["bank-conflict"]["fix"]
    assert "leading dimension" in said("fragments")["bank-conflict"]["fix"]
