// warp-per-row, for the many ways in which a thread's loop is written.
#include "cases.h"

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

// offers: warp-per-row:safe
// launch: grid=4 block=64
__global__ void nearest(const float *x, float *y, int rows, int n)
{
    for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < rows; row += gridDim.x * blockDim.x) {
        float least = 40, sign = 0;
        int where = -1;
        for (int j = 0; j < n; j++) {
            float distance = fabsf(x[row * n + j] - 3);
            if (j != row && distance < least) {
                least = distance;
                where = j;
                sign = x[row * n + j];
            }
        }
        y[row] = 1000 * least + where + sign / 8;
    }
}

struct Pair {
    float re, im, scale;
};

// offers: warp-per-row:rounding
// launch: grid=2,3 block=8,5
__global__ void members(const float *x, float *y, int rows, int n)
{
    int column = threadIdx.x, tile = blockIdx.x;
    int row = (blockIdx.y * blockDim.y + threadIdx.y) * gridDim.x * blockDim.x + tile * blockDim.x + column;
    if (row >= rows)
        return;
    Pair sum = {1, 2, 0.5f};
    float moments[3] = {1, 1, 1}, product = 2, next, total = 3;
    int j = 0;
    while (j < n) {
        float value = x[row * n + j];
        sum.re += value * sum.scale;
        sum.im = sum.im + value + 1;
        for (int k = 0; k < 3; k++)
            moments[k] += value * k;
        product *= 1 + value / 4096;
        next = total + value;
        total = next;
        j++;
    }
    y[row] = sum.re + 2 * sum.im + moments[0] + moments[2] + product + total;
}

// offers: warp-per-row:safe
// launch: grid=4 block=64
__global__ void extremes(const float *x, float *y, int rows, int n)
{
    const int row = blockIdx.x * 64 + threadIdx.x;
    if (row < rows && row % 5) {
        int top = 3, low = 50, seen = 0, parity = 5;
        for (int j = 0; j < n; j++) {
            int value = x[row * n + j];
            top = LARGER(top, value);
            if (low >= value)
                low = value;
            seen |= 1 << value % 9;
            parity ^= value;
        }
        y[row] = top + 100 * low + seen + parity;
    } else if (row < rows)
        y[blockIdx.x * 64 + threadIdx.x] = -1;
}

// offers: warp-per-row:assumes
// launch: grid=4 block=20
__global__ void tiled(const float *x, float *y, int rows, int n)
{
    __shared__ float tile[20];
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int first = 0; first < n; first += blockDim.x) {
        tile[threadIdx.x] = first + threadIdx.x < n ? x[first + threadIdx.x] : 0;
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++)
            sum += tile[j] * (row + j);
        __syncthreads();
    }
    if (row < rows)
        y[row] = sum;
}

#define EACH_ROW(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// offers: warp-per-row:rounding
// launch: grid=4 block=64
__global__ void nested(const float *x, float *y, int rows, int n)
{
    Pair step;
    EACH_ROW(row, rows) {
        float sum = 0;
        for (int pass = 0; pass < n % 7; pass++)
            for (int j = 0; j < n; j++) {
                step.re = x[row * n + j];
                step.im = pass;
                sum += step.re * step.im;
            }
        y[row] = sum;
    }
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void lags(const float *x, float *y, int n)
{
    Pair step = {};
    float sum = 0;
    for (int j = 0; j < n; j++) {
        step.re = x[j];
        sum += step.re * step.im;
        step.im = step.re;
    }
    y[threadIdx.x] = sum;
}

// offers: warp-per-row:rounding
// launch: grid=4 block=64
__global__ void in_memory(const float *__restrict__ x, Pair *__restrict__ y, int rows, int n)
{
    if (blockIdx.x * blockDim.x + threadIdx.x >= rows)
        return;
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    y[row].re = 1;
    for (int j = 0; j < n; j++) {
        y[row].re += x[row * n + j] * y[row].scale;
        y[2 * row - row].re += j;
        y[blockIdx.x * blockDim.x + threadIdx.x].im = y[blockIdx.x * blockDim.x + threadIdx.x].im - x[j];
    }
    y[row].scale = y[row].re;
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void reads_its_sum(const float *__restrict__ x, float *__restrict__ y, int n)
{
    for (int j = 0; j < n; j++)
        y[threadIdx.x] += x[j] * y[j];
    for (int j = 0; j < n; j++)
        if (y[threadIdx.x] < 9)
            y[threadIdx.x] += x[j];
}

__device__ int own_row()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ float dot(const float *a, const float *b, int n)
{
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += a[j] * b[j];
    return sum;
}

// offers: warp-per-row:rounding
// launch: grid=4 block=64
__global__ void calls(const float *x, float *y, int rows, int n)
{
    int row = own_row();
    if (row < rows && dot(x, x + row * n, n) > 100)
        y[row] = 2 * dot(x + row * n, x + row * n, n);
}

__device__ float common_total(const float *a, int n)
{
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += a[j];
    return sum;
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void shares_callee(const float *x, float *y, int n)
{
    y[threadIdx.x] = common_total(x + threadIdx.x * n, n);
}

__global__ void other_caller(const float *x, float *y, int n)
{
    y[threadIdx.x] = common_total(x, n);
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void last_of_equals(const float *x, int *y, int n)
{
    float least = 40;
    int where = -1;
    for (int j = 0; j < n; j++)
        if (x[j] <= least) {
            least = x[j];
            where = j;
        }
    y[threadIdx.x] = where;
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void counts_records(const float *x, int *y, int n)
{
    float top = 0;
    int records = 0;
    for (int j = 0; j < n; j++)
        if (x[j] > top) {
            top = x[j];
            records++;
        }
    y[threadIdx.x] = records;
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void rotates(const float *x, float *y, int n)
{
    Pair sum = {1, 2, 3};
    float horner = 0, parts[2] = {};
    for (int j = 0; j < n; j++) {
        sum.re += x[j] * sum.im;
        sum.im += x[j];
    }
    for (int j = 0; j < n; j++)
        horner = horner * 2 + x[j];
    for (int j = 0; j < n; j++)
        parts[j % 2] += parts[0] * x[j];
    y[threadIdx.x] = sum.re + horner + parts[1];
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void shuffles(const float *x, float *y, int n)
{
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += x[threadIdx.x * n + j];
    y[threadIdx.x] = __shfl_down_sync(~0u, sum, 1);
}

__device__ void add_to(const float *a, float *sums)
{
    for (int i = 0; i < 2; i++)
        sums[i] += *a;
}

__device__ void put(const float *a, float *to)
{
    *to = *a;
}

// Its parameters lead to no known array, and so neither do those of what it calls.
__device__ void uncalled(const float *a, float *to)
{
    add_to(a, to);
    put(a, to);
}

// refuses: warp-per-row spread-loop
// launch: grid=4 block=64
__global__ void callee_sums_in_memory(const float *x, float *y, int n)
{
    for (int j = 0; j < n; j++)
        add_to(&x[threadIdx.x * n + j], &y[2 * threadIdx.x]);
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void callee_fills_variable(const float *x, float *y, int n)
{
    float parts[64] = {};
    for (int j = 0; j < n; j++)
        put(&x[threadIdx.x * n + j], parts + j);
    y[threadIdx.x] = parts[n / 2];
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void callee_sets_factor(const float *x, float *y, int n)
{
    float factor, sum = 0;
    put(x, &factor);
    for (int j = 0; j < n; j++)
        sum += x[threadIdx.x * n + j] * factor;
    y[threadIdx.x] = sum;
}

// offers: warp-per-row:assumes
// launch: grid=4 block=64
__global__ void callee_copies(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows)
        for (int j = 0; j < n; j++)
            put(&x[row * n + j], &y[row * n + j]);
}

#define AT_LEAST(a, b) ({ int a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })
#define LESSER(a, b) ({ int a_ = (a), b_ = (b); a_ < b_ ? a_ : b_; })

// offers: warp-per-row:assumes
// launch: grid=4 block=32
__global__ void relays(const float *x, Pair *y, int rows, int n)
{
    int row = blockIdx.x * 32 + threadIdx.x;
    float re, im;
    for (int first = 0; first < n; first += 32) {
        if (row < rows)
            for (int j = 0; j <= LESSER(31, n - first - 1); j += 1) {
                re = y[row].re + x[row * n + first + j];
                im = y[row].im - j;
                y[row].re = re;
                y[row].im = im;
            }
        __syncthreads();
    }
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void relay_loses_update(const float *x, Pair *y, int k, int n)
{
    for (int j = 0; j < n; j++) {
        float re;
        re = y[threadIdx.x].re + x[j];
        y[k].re += 1;
        y[threadIdx.x].re = re;
    }
}

// offers: warp-per-row:assumes
// launch: grid=4 block=64
__global__ void walks(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    const float *along = x + row * n, *down = x + row;
    float sum = 0;
    for (int j = 0, back = row * n + n - 1; j < n; back--, j++) {
        sum += *along++ * *down + j * x[back];
        down += rows;
    }
    y[row] = sum;
}

// offers: warp-per-row:assumes spread-loop:assumes
// launch: grid=4 block=64
__global__ void walks_up(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, up = -rows;
    if (row >= rows)
        return;
    long at = (n - 1) * rows + row;
    for (int j = 0; j < n; j++) {
        y[at] = x[at] + j;
        at += up;
    }
}

// refuses: warp-per-row spread-loop
// launch: grid=4 block=64
__global__ void walks_unevenly(const float *x, float *y, int n)
{
    int packed = 0, skipped = 0, early = 0, kept = 0, onward = 0, growing = 0;
    for (int j = 0; j < n; j++)
        if (x[j] > 0)
            y[packed++] = x[j];
    for (int j = 0; j < n; j++) {
        if (x[j] > 0)
            continue;
        y[skipped++] = x[j];
    }
    for (int j = 0; j < n; j++) {
        early++;
        y[early] = x[j];
    }
    for (int j = 0; j < n; j++)
        y[kept++] = x[j];
    for (int pass = 0; pass < x[0]; pass++) {
        for (int j = 0; j < n; j++)
            y[onward++] = x[j];
    }
    for (int j = 0; j < n; j++) {
        y[growing] = x[j];
        growing += j;
    }
    for (int j = 0; j < n; j++, y[j] = 1)
        y[j] += x[j];
    y[kept] = 0;
}

// offers: warp-per-row:assumes
// launch: grid=4 block=64
__global__ void ends_alone(const float *x, float *y, int *counts, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        int sum = 0;
        for (int j = AT_LEAST(0, row - 50); j < n; j++)
            sum += (int)x[row * n + j];
        int before = atomicAdd(&counts[row], 2);
        float copy;
        put(x, &copy);
        y[row] = sum + before + copy + counts[row];
    }
}

// offers: warp-per-row:rounding
// launch: grid=4 block=64
__global__ void other_field(Pair *__restrict__ y, int rows)
{
    float step;
    int j;
    if (blockIdx.x * blockDim.x + threadIdx.x > 0)
        return;
    float sum = 0;
    for (j = 1; j < rows; j++) {
        step = y[j - 1].scale, (void)0;
        y[j].re = step;
        sum += step;
    }
    y[0].im = sum;
}

// offers: warp-per-row:safe
// launch: grid=4 block=64
__global__ void flags(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, j, count;
    if (row >= rows)
        return;
    bool found = false, ok = true;
    char state = row % 3;
    for (count = 0, j = 0; j < n; j++) {
        if (x[row * n + j] == j)
            found = true;
        if (x[row * n + j] == j - 20)
            state = 2;
        ok &= x[row * n + j] != j - 5;
        count += x[row * n + j] > 3;
    }
    y[row] = found + 2 * ok + 4 * state + 16 * count;
}

// offers: warp-per-row:safe spread-loop:safe
// launch: grid=4 block=64
__global__ void flag_in_memory(const float *__restrict__ x, float *__restrict__ y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows)
        for (int j = n - 1; j >= 0; j--)
            if (x[row * n + j] == j)
                y[row] = 1;
}

// offers: warp-per-row:assumes
// refuses: spread-loop
// launch: grid=4 block=64
__global__ void searches(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, where = -1, k;
    if (row >= rows)
        return;
    float value = 0.5f;
    bool found = false;
    for (int j = 0; j < n; j++) {
        if (x[row * n + j] == 16)
            break;
        if (x[row * n + j] > 13) {
            where = j;
            value += x[row * n + j];
            break;
        }
    }
    for (k = 1; k < n; k += 2)
        if (x[row * n + k] == 3)
            break;
    for (int j = n - 1; j > 0; --j)
        if (x[row * n + j] < 2) {
            found = x[row * n + j];
            break;
        }
    y[row] = 4096 * where + 64 * value + k + found / 2.0f;
}

// refuses: warp-per-row spread-loop
// launch: grid=4 block=64
__global__ void no_searches(const float *__restrict__ x, float *__restrict__ y, int n)
{
    int sum = 0, state = 0, last = 0, seen = 0, hit = 0, k;
    bool is_high = false;
    for (int j = 0; j < n; j++) {
        if (x[j] > 3)
            break;
        sum += (int)x[j];
    }
    for (int j = 0; j < n; j++)
        if (x[j] > 3) {
            y[j] = 1;
            break;
        }
    for (int j = 0; j < n; j++)
        if (x[j] > 3)
            state = 1;
        else
            state = 2;
    for (int j = 0; j < n; j++)
        if (x[j] > 3) {
            last = j;
            if (x[j] > 4)
                continue;
            break;
        }
    for (int j = 0; j < n; j++) {
        if (x[j] > 3)
            seen = 1;
        if (x[j] > 9)
            break;
    }
    for (int j = 0; j < n; j++) {
        y[j] = hit;
        if (x[j] > 3)
            hit = 1;
    }
    for (int j = 0; j < n; j++)
        y[j] = 2, is_high = x[j] > 3;
    for (k = 0; k < n; k++)
        y[k] = x[k];
    for (int j = 0; j < n; j++)
        if (x[j] > 3)
            y[0] = 1;
        else
            y[0] = 2;
    y[threadIdx.x] = sum + state + last + seen + is_high + k;
}

// offers: warp-per-row:safe
// launch: grid=4 block=64
__global__ void downwards(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, where = -1;
    if (row >= rows)
        return;
    float top = 0;
    for (int j = n - 1; 0 <= j; j -= 2)
        if (x[row * n + j] > top) {
            top = x[row * n + j];
            where = j;
        }
    y[row] = 100 * top + where;
}

// offers: warp-per-row:assumes spread-loop:assumes
// launch: grid=4 block=64
__global__ void by_pointer(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    const float *from = x + row * n;
    for (float *to = y + row * n, *end = y + row * n + n; to != end; ++to)
        *to += *from++;
}

// refuses: warp-per-row spread-loop
// launch: grid=4 block=64
__global__ void would_pass_the_end(const float *x, float *y, unsigned first, int n)
{
    for (unsigned j = n; j > 0; j--)
        y[j] = x[j];
    for (int j = n; j > first; j--)
        y[j] = x[j];
    for (int j = 0; j != n; j += 2)
        y[j] = x[j];
    for (int j = 0; j < n; j--)
        y[j] = x[j];
    for (float *p = y + 1; p < y + n; p++)
        *p += p[-1];
    for (float *p = y, *end = p + n; p < end; p++)
        *p = 3 * *p;
}

__device__ void operator+=(float3 &a, float3 b)
{
    a.x += b.x, a.y += b.y, a.z += b.z;
}

__device__ Pair operator+(const Pair &a, const Pair &b)
{
    return {a.re + b.re, a.im + b.im, a.scale + b.scale};
}

// offers: warp-per-row:assumes
// launch: grid=4 block=64
__global__ void struct_sums(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    float3 force = {1, 2, 3};
    Pair sum = {4, 5, 6};
    for (int j = 0; j < n; j++) {
        float value = x[row * n + j];
        force += float3{value, 1, value * j};
        sum = sum + Pair{value, 2, -value * j};
    }
    y[row] = force.x + 2 * force.y + 3 * force.z + 5 * sum.re + 7 * sum.im + sum.scale;
}

// refuses: warp-per-row spread-loop
// launch: grid=4 block=64
__global__ void no_struct_sums(const float *x, float3 *y, int n)
{
    float3 force = {};
    for (int j = 0; j < n; j++)
        force += float3{x[j], force.x, 0};
    for (int j = 0; j < n; j++) {
        force += float3{x[j], 0, 0};
        force.y *= 2;
    }
    for (int j = 0; j < n; j++)
        y[threadIdx.x] += float3{x[j], 0, 0};
    y[0] = force;
}

// refuses: warp-per-row spread-loop
// launch: grid=4 block=64
__global__ void only_inner_index(const float *x, float *y, int n)
{
    for (int j = 0; j < n; j++)
        for (int k = 0; k < 3; k++)
            y[3 * threadIdx.x + k] += x[j] * k;
}

// refuses: warp-per-row
// launch: grid=4 block=64
__global__ void lambda_reads_last(const float *x, float *y, int n)
{
    float last = 0;
    auto twice = [&] { return 2 * last; };
    for (int j = 0; j < n; j++) {
        last = x[j];
        y[threadIdx.x * n + j] = last;
    }
    y[threadIdx.x] = twice();
}

// offers: warp-per-row:assumes
// launch: grid=4 block=64
__global__ void extremes_in_memory(const float *__restrict__ x, Pair *__restrict__ y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    y[row].re = 3; // the other lanes must see it, which __restrict__ would not promise
    for (int j = 0; j < n; j++) {
        y[row].re = fmaxf(y[row].re, x[row * n + j] - j);
        if (x[row * n + j] + j < y[row].im)
            y[row].im = x[row * n + j] + j;
        y[row].scale++;
    }
}

// refuses: warp-per-row spread-loop
// launch: grid=4 block=64
__global__ void no_extremes_in_memory(const float *__restrict__ x, float *__restrict__ y, int *__restrict__ at, int n)
{
    for (int j = 0; j < n; j++) {
        y[threadIdx.x] = fmaxf(y[threadIdx.x], x[j]);
        y[threadIdx.x] += 1;
    }
    for (int j = 0; j < n; j++)
        if (x[j] > y[threadIdx.x]) {
            y[threadIdx.x] = x[j];
            at[threadIdx.x] = j;
        }
    for (int j = 0; j < n; j++) {
        y[threadIdx.x] = fmaxf(y[threadIdx.x], x[j]);
        y[n] = fminf(y[n], x[j]);
    }
    for (int j = 0; j < n; j++) // the library's function writes through the pointer
        y[threadIdx.x * n + j] = frexpf(x[j], at + threadIdx.x);
}

__host__ __device__ float total_anywhere(const float *a, int n)
{
    float sum = 1;
    for (int j = 0; j < n; j++)
        sum += a[j];
    return sum;
}

float total_on_host(const float *a, int n)
{
    return total_anywhere(a, n);
}

// offers: warp-per-row:rounding
// launch: grid=4 block=64
__global__ void calls_with_host(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows)
        y[row] = total_anywhere(x + row * n, n);
}

// offers: warp-per-row:rounding
// launch: grid=4 block=64
__global__ void results_by_address(const float *x, float *y, int rows, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    float sum = 0, sine, cosine;
    for (int j = 0; j < n; j++) {
        sincosf(x[row * n + j], &sine, &cosine);
        sum += 2 + sine * cosine;
    }
    y[row] = sum;
}

#define RUN(kernel) show(#kernel, y, rows), y = zeroed<float>(rows)

int main()
{
    const int rows = 71;
    for (int n : {0, 3, 45}) {
        float *x = filled<float>(rows * n + 1, 17), *y = zeroed<float>(rows);
        nearest<<<1, 64>>>(x, y, rows, n);
        RUN(nearest);
        members<<<dim3(2, 1), dim3(8, 5)>>>(x, y, rows, n);
        RUN(members);
        extremes<<<(rows + 63) / 64, 64>>>(x, y, rows, n);
        RUN(extremes);
        calls<<<2, 64>>>(x, y, rows, n);
        RUN(calls);
        nested<<<1, 64>>>(x, y, rows, n);
        RUN(nested);
        float *pairs = filled<float>(3 * rows);
        in_memory<<<2, 64>>>(x, (Pair *)pairs, rows, n);
        show("in_memory", pairs, 3 * rows);
        relays<<<3, 32>>>(x, (Pair *)pairs, rows, n);
        show("relays", pairs, 3 * rows);
        float *copy = zeroed<float>(rows * n + 1);
        callee_copies<<<2, 64>>>(x, copy, rows, n);
        show("callee_copies", copy, rows * n + 1);
        walks<<<2, 64>>>(x, y, rows, n);
        RUN(walks);
        walks_up<<<2, 64>>>(x, copy, rows, n);
        show("walks_up", copy, rows * n + 1);
        ends_alone<<<2, 64>>>(x, y, zeroed<int>(rows), rows, n);
        RUN(ends_alone);
        other_field<<<1, 64>>>((Pair *)pairs, rows);
        show("other_field", pairs, 3 * rows);
        flags<<<2, 64>>>(x, y, rows, n);
        RUN(flags);
        flag_in_memory<<<2, 64>>>(x, y, rows, n);
        RUN(flag_in_memory);
        searches<<<2, 64>>>(x, y, rows, n);
        RUN(searches);
        downwards<<<2, 64>>>(x, y, rows, n);
        RUN(downwards);
        struct_sums<<<2, 64>>>(x, y, rows, n);
        RUN(struct_sums);
        by_pointer<<<2, 64>>>(x, copy, rows, n);
        show("by_pointer", copy, rows * n + 1);
        calls_with_host<<<2, 64>>>(x, y, rows, n);
        RUN(calls_with_host);
        extremes_in_memory<<<2, 64>>>(x, (Pair *)pairs, rows, n);
        show("extremes_in_memory", pairs, 3 * rows);
        results_by_address<<<2, 64>>>(x, y, rows, n);
        RUN(results_by_address);
        dim3 block(20), grid((rows + block.x - 1) / block.x);
        tiled<<<grid, block>>>(x, y, rows, n);
        RUN(tiled);
    }
}
