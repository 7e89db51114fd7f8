// Code that looks as if an edit would suit it, but whose results that edit would change.
#include "cases.h"

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void sums_in_header(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0, sum = 0; i < n; i++) {
        sum += x[row * n + i];
        y[row * n + i] = sum;
    }
}

// refuses: grid-size:safe block-size:safe vector-access:safe
// launch: grid=4
__global__ void counts_in_header(int *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x, pass = 0; i < n; i += gridDim.x * blockDim.x)
        y[i] = pass++;
}

// refuses: grid-size:safe block-size:safe
// launch: grid=4 block=256 2=100000000
__global__ void owns_a_slot(float *y, const float *x, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i % 1024] += x[i];
}

__device__ int history[1024 * 40];
__device__ int before(int at) { return history[at - 1]; }

// refuses: spread-loop:safe warp-per-row:safe
// launch: grid=4
__global__ void callee_reads_table(int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 1; i < n; i++)
        history[row * n + i] = before(row * n + i) + 1;
}

__device__ int element(const int *from, int at) { return from[at]; }

// refuses: spread-loop:safe warp-per-row:safe vector-access batch-loads prefetch-loads
// launch: grid=4
__global__ void callee_reads_argument(int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 1; i < n; i++)
        y[row * n + i] = element(y, row * n + i - 1) + 1;
}

// refuses: spread-loop:safe warp-per-row:safe vector-access
// launch: grid=4
__global__ void chooses_array(int *y, int *z, int n, bool in_place)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int *from = in_place ? y : z;
    for (int i = 1; i < n; i++)
        y[row * n + i] = from[row * n + i - 1] + 1;
}

// refuses: spread-loop
// launch: grid=4
__global__ void reads_and_clears(int *__restrict__ pending, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int amount = pending[row];
    pending[row] = 0;
    for (int i = 0; i < n; i++)
        y[row * n + i] += amount;
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void stops_at_long_item(const int *__restrict__ length, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i + length[i] < n; i++)
        y[row * n + i] = 1;
}

// refuses: warp-per-row
// launch: grid=4
__global__ void sets_by_reference(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int scales[2] = {1, 1};
    int &scale = scales[row % 2];
    scale = x[row];
    for (int i = 0; i < n; i++)
        y[row * n + i] = scales[0] + 2 * scales[1];
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void fills_own_array(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int copy[64];
    int *to = copy;
    for (int i = 0; i < n; i++)
        to[i] = x[row * n + i];
    y[row] = copy[n / 2];
}

// refuses: vector-access
// launch: grid=4
__global__ void scans_own_array(int *__restrict__ y, int n)
{
    int sums[64];
    int *next = sums + 1;
    sums[0] = threadIdx.x;
    for (int i = 0; i < n; i++)
        next[i] = sums[i] * 3 + 1;
    y[threadIdx.x] = sums[n / 2];
}

__device__ void bump(int *at) { *at += 1; }

// refuses: vector-access batch-loads prefetch-loads
// launch: grid=4
__global__ void callee_writes_ahead(int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < n - 1; i++) {
        y[row * n + i] = x[row * n + i];
        bump(&x[row * n + i + 1]);
    }
}

// refuses: static-table
__global__ void table_by_range(int *y)
{
    int table[9] = {3, 1, 4, 1, 5, 9, 2, 6, 5};
    for (int &entry : table)
        entry += threadIdx.x;
    y[threadIdx.x] = table[y[threadIdx.x] % 9];
}

// refuses: static-table
__global__ void table_by_choice(int *y)
{
    int table[9] = {3, 1, 4, 1, 5, 9, 2, 6, 5};
    (y[0] ? table[1] : table[y[1]]) = 7;
    y[threadIdx.x] = table[y[threadIdx.x] % 9];
}

// refuses: block-size:safe
// launch: grid=4096 block=256
__global__ void launched_in_two_ways(int *y, int width, int height)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column < width && row < height)
        y[row * width + column] += 1;
}

// offers: keep-in-register
__global__ void resumes(const int *x, int *y, int i, int n)
{
    for (i = i + 1; i < n; i++)
        y[threadIdx.x] += x[i];
    y[threadIdx.x + 256] = i;
}

// refuses: spread-loop:safe warp-per-row:safe
// launch: grid=4
__global__ void clamps_count(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < n; i++) {
        atomicAdd(&y[row], x[row * n + i]);
        atomicMin(&y[row], 100);
    }
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void bound_with_effect(int *__restrict__ y, int *__restrict__ budget, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < budget[row]--; i++)
        y[row * n + i] = 1;
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void start_with_effect(int *__restrict__ y, int *__restrict__ cursor, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = atomicAdd(&cursor[row], 1); i < n; i++)
        y[row * n + i] = 1;
}

// refuses: grid-size:safe block-size:safe
// launch: grid=1 block=1
__global__ void runs_alone(int *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i + 1] += y[i];
}

// refuses: vector-access grid-stride warp-per-row
template <class T> __global__ void shuffles_in_template(const T *__restrict__ x, T *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i] + __shfl_xor_sync(0xffffffff, x[i], 1);
}

template <class T> __device__ T from_next_lane(T value) { return __shfl_down_sync(0xffffffff, value, 1); }

// refuses: spread-loop:safe warp-per-row
// launch: grid=4
template <class T> __global__ void shuffles_in_callee(const T *__restrict__ x, T *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < n; i++)
        y[row * n + i] = from_next_lane(x[row * n + i]);
}

// refuses: vector-access
template <class T> __global__ void element_shuffles_in_callee(const T *__restrict__ x, T *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = from_next_lane(x[i]);
}

template <class T> __device__ void add_ticket(T *counter, T *y, int i) { y[i] = atomicAdd(counter, (T)1); }

// refuses: grid-size:safe
// launch: grid=4
template <class T> __global__ void counts_threads(T *threads, T *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = 1;
    add_ticket(threads, y, n);
}

// refuses: grid-size:safe block-size:safe vector-access:safe
// launch: grid=4
__global__ void counts_by_pointer(int *__restrict__ y, int n)
{
    int passes = 0, *count = &passes;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = ++*count;
}

// refuses: grid-stride vector-access
__global__ void steps_by_reference(const int *__restrict__ x, int *__restrict__ y, int n, int bias)
{
    int &total = bias;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        total += x[i];
        y[i] = total;
    }
}

struct Tally {
    int count = 0;
    __device__ int next() { return count++; }
};

// refuses: grid-stride vector-access
__global__ void steps_by_method(int *__restrict__ y, int n)
{
    Tally tally;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = tally.next();
}

// refuses: grid-size:safe block-size:safe
// launch: grid=4
__global__ void prints_outside(int *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = 1;
    printf("done\n");
}

// refuses: vector-access
// launch: grid=4
__global__ void moves_pointer(int *__restrict__ y, int n)
{
    int *row = y + threadIdx.x * 4 * n, **cursor = &row;
    for (int i = 0; i < n; i++) {
        row[i] = i;
        ++*cursor;
    }
}

// refuses: warp-per-row spread-loop
// launch: grid=4
__global__ void mixes_signs(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int top = 0;
    for (int i = 0; i < n; i++)
        top = max(top, (unsigned)x[row * n + i]);
    y[row] = top;
}

// refuses: spread-loop:safe warp-per-row:safe
// launch: grid=4
__global__ void stride_of_zero(const int *__restrict__ x, int *__restrict__ y, int n, int stride)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < n; i++)
        y[row * n + i * stride] += x[row * n + i];
}

// refuses: warp-per-row
// launch: grid=4
__global__ void jumps_back(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = 0;
again:
    for (int i = 0; i < n; i++)
        sum += x[row * n + i];
    if (sum < 1000)
        goto again;
    y[row] = sum;
}

// refuses: spread-loop:safe warp-per-row:safe
// launch: grid=4
__global__ void wraps_in_a_byte(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < n; i++) {
        unsigned char bin = i;
        y[row * 256 + bin] += x[row * n + i];
    }
}

// refuses: grid-size:safe vector-access:safe
// launch: grid=1 block=256 1=1000000
__global__ void clears_first(int *y, int n)
{
    y[threadIdx.x] = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] += i;
}

// refuses: grid-size:safe vector-access:safe
// launch: grid=4 2=1000000
__global__ void keeps_the_last(const int *__restrict__ x, int *idle, int n)
{
    bool worked = false;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        worked = x[i] > 0;
    if (!worked)
        *idle = 1;
}

// refuses: grid-size:safe vector-access:safe
// launch: grid=4 2=1000000
__global__ void copies_outside(int *__restrict__ y, int *c, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = i;
    memcpy(c, c + 1, n);
}

// refuses: grid-size:safe vector-access:safe
// launch: grid=4 2=1000000
__global__ void marks_once(int *__restrict__ y, int *__restrict__ c, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        if (!y[i % 1024]) {
            y[i % 1024] = 1;
            atomicAdd(c, 1);
        }
}

// refuses: grid-size:safe vector-access:safe
// launch: grid=4 1=1000000
__global__ void reads_further_on(int *__restrict__ y, int n, int *__restrict__ z)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = i;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        z[i] = y[i + 1024];
}

// refuses: vector-access
// launch: grid=40000
__global__ void lambda_has_index(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    auto at = [&](int d) { return i + d; };
    if (i < n)
        y[i] = x[i] + at(1);
}

// refuses: vector-access
// launch: grid=4
template <class T> __global__ void real_bound(const T *__restrict__ x, T *__restrict__ y, T n)
{
    T s = 0;
    for (int i = 0; i < n; i++)
        s += x[threadIdx.x * 100 + i];
    y[threadIdx.x] = s;
}

// refuses: warp-per-row
// launch: grid=4
template <class T> __global__ void cuts_each_sum(const float *__restrict__ x, T *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    T s = 0;
    for (int i = 0; i < n; i++)
        s += x[row * n + i];
    y[row] = s;
}

__device__ int min(int a, short b) { return a * 3 + b; }

// refuses: warp-per-row
// launch: grid=4
__global__ void own_min(const short *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int m = 0;
    for (int i = 0; i < n; i++)
        m = min(m, x[row * n + i]);
    y[row] = m;
}

// refuses: warp-per-row:safe
// launch: grid=4
__global__ void long_steps(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int m = 0;
    for (int i = 0; i < n; i += 100000000)
        m += x[row + i];
    y[row] = m;
}

__device__ void add(unsigned long long *sum, unsigned value) { atomicAdd(sum, value); }

// refuses: register-atomics shared-atomics
__global__ void wrapper_narrows(unsigned long long *__restrict__ s, const unsigned *__restrict__ x, int n)
{
    for (int i = 0; i < n; i++)
        add(s, x[i]);
}

// refuses: register-atomics shared-atomics
__global__ void waits_for_answer(int *__restrict__ s, volatile int *__restrict__ go, int n)
{
    for (int i = 0; i < n; i++) {
        atomicAdd(s, 1);
        while (*go <= i) {}
    }
}

// refuses: register-atomics shared-atomics
__global__ void mixes_types(int *__restrict__ s, const int *__restrict__ x, int n)
{
    for (int i = 0; i < n; i++) {
        atomicMax(s, x[i]);
        atomicMax((unsigned *)s, (unsigned)i);
    }
}

// The same thread has an element in both loops.
// offers: grid-size:safe
// launch: grid=4 1=1000000
__global__ void reads_its_own(int *__restrict__ y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = i;
    for (int j = blockIdx.x * blockDim.x + threadIdx.x; j < n; j += gridDim.x * blockDim.x)
        y[j] *= 3;
}

// offers: vector-access:safe
// launch: grid=40000
__global__ void widens_index(long long *__restrict__ y, int n)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        long long before = i - 1;
        y[i] = before;
    }
}

struct Pair {
    int side[2];
};

// refuses: vector-access:safe
// launch: grid=40000,2
__global__ void shares_a_struct(Pair *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i].side[blockIdx.y] = i;
}

void never_run(int *y, int *z, int n)
{
    shares_a_struct<<<dim3((n + 255) / 256, 2), 256>>>((Pair *)y, n);
    clears_first<<<1, 256>>>(y, n);
    lambda_has_index<<<(n + 255) / 256, 256>>>(y, z, n);
    real_bound<<<4, 256>>>((float *)y, (float *)z, 2.5f);
    cuts_each_sum<<<4, 256>>>((float *)y, z, n);
    wraps_in_a_byte<<<4, 256>>>(y, z, n);
    long_steps<<<4, 256>>>(y, z, n);
}

int main()
{
    int *y = zeroed<int>(1024);
    shuffles_in_template<<<(1024 + 255) / 256, 256>>>(filled<int>(1024), y, 1024);
    element_shuffles_in_callee<<<(1024 + 255) / 256, 256>>>(filled<int>(1024), y, 1024);
    shuffles_in_callee<<<4, 256>>>(filled<int>(1024), y, 1);
    counts_threads<<<4, 256>>>(zeroed<int>(1), zeroed<int>(9), 8);
    callee_reads_table<<<4, 256>>>(1);
    clamps_count<<<4, 256>>>(filled<int>(1024), y, 1);
    stride_of_zero<<<4, 256>>>(filled<int>(1024), y, 1, 0);
    launched_in_two_ways<<<(1000 + 255) / 256, 256>>>(y, 1000, 1);
    launched_in_two_ways<<<dim3(2, 2), dim3(16, 16)>>>(y, 32, 32);
    resumes<<<1, 256>>>(filled<int>(9), y, 2, 9);
    show("resumes", y, 512);
    int n = 1001;
    reads_its_own<<<4, 256>>>(y, n);
    show("reads_its_own", y, n);
    long long *wide = zeroed<long long>(n);
    widens_index<<<(n + 255) / 256, 256>>>(wide, n);
    show("widens_index", wide, n);
}
