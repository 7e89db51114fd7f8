// Variables that change, or are read, under another name, and expressions that only look alike.
#include "cases.h"

struct Cursor {
    int &at;
};
struct Size {
    int rows, cols;
    __device__ int *width() { return &cols; }
};
__device__ int &larger(int &a, int &b) { return a > b ? a : b; }

// refuses: carry-index multiply-division
__global__ void divisors_move(int *y, int n, int held, int chosen, int other, Size pointed, Size bound)
{
    Cursor cursor{held};
    int &side = larger(chosen, other), *width = pointed.width();
    auto &[rows, cols] = bound;
    for (int i = 0; i < n; i++) {
        y[i] = i % held + i % chosen + i % pointed.cols + i % bound.cols + i % (n + cols);
        cursor.at++, side++, ++*width, cols++;
    }
}

// refuses: carry-index multiply-division
__global__ void divisor_is_captured(int *y, int n, int cols)
{
    auto grow = [&by = cols] { by++; };
    for (int i = 0; i < n; i++) {
        y[i] = i % cols;
        grow();
    }
}

// offers: carry-index:safe multiply-division:safe
__global__ void divisors_stay(int *y, int n, int cols, int other)
{
    Size size{n, cols};
    const int &seen = cols;
    auto twice = [by = cols] { return 2 * by; };
    larger(cols, other);
    for (int i = 0; i < n; i++)
        y[i] = i % size.cols + i / n + twice();
}

// refuses: carry-index multiply-division
__global__ void redefines(int *y, int n, int a, int b)
{
#define WIDTH a
    for (int i = 0; i < n; i++) {
#undef WIDTH
#define WIDTH b
        y[i] = i % WIDTH;
    }
}

// offers: multiply-division:safe
// refuses: carry-index
__global__ void starts_in_halo(int *y, int n, int cols)
{
    for (int i = threadIdx.x - 3; i < n; i += blockDim.x)
        y[i + 3] = i % cols;
}

// Compilers differ on whether `/=` promotes a narrow bit-field to an int.
// offers: shift-division:safe
// launch: 1=8
__global__ void divides_by_bits(int *y, int d)
{
    struct {
        unsigned by : 5;
    } bits = {(unsigned)d};
    y[threadIdx.x] -= 50;
    y[threadIdx.x] /= bits.by;
    y[threadIdx.x] = (int)threadIdx.x - 20 + y[threadIdx.x] % bits.by;
    y[threadIdx.x] /= d / 4;
}

// refuses: shift-division
// launch: 1=8
__global__ void divisor_moves_place(int *y, const int *d)
{
    int i = threadIdx.x;
    y[i] %= d[i++];
}

// refuses: spread-loop:safe warp-per-row:safe
// launch: grid=4
__global__ void counts_in_binding(int *__restrict__ y, int n, Size size)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    auto [first, count] = size;
    for (int i = 0; i < n; i++)
        y[row * n + i] = count++;
}

// refuses: static-table
__global__ void tables_move(int *y)
{
    int by_rows[3][4] = {3, 1, 4, 1, 5, 9, 2, 6, 5};
    int by_member[9] = {3, 1, 4, 1, 5, 9, 2, 6, 5};
    for (int *row : by_rows)
        row[y[0]] += threadIdx.x;
    Cursor cursor{by_member[y[0]]};
    cursor.at += threadIdx.x;
    y[threadIdx.x] = abs(by_rows[y[1]][y[threadIdx.x] % 4]) + abs(by_member[y[threadIdx.x] % 9]);
}

// offers: static-table:safe
__global__ void lambda_copies_table(int *y)
{
    const int copied[2][5] = {{3, 2}, {6}};
    int plain[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    auto look_up = [=](int i) { return copied[i & 1][i % 5]; };
    int x = y[threadIdx.x], scratch[8] = {};
    scratch[x & 7] = look_up(x);
    y[threadIdx.x] = scratch[x / 8 & 7] + plain[x % 9];
}

template <class T> __device__ float through(float x) { return (T)x; }

// refuses: fuse-sincos
__global__ void angles_differ(float *y, int i, float x)
{
    float angle = y[threadIdx.x];
    const float &seen = angle;
    float sum = sinf(seen);
    angle += 1;
    sum += cosf(seen);
    sum += sinf((float)(i - 1u)) + cosf((float)(i - 1));
    y[threadIdx.x] = sum + sinf(through<int>(x)) + cosf(through<float>(x));
}

// offers: fast-math:assumes
// refuses: fast-math:rounding
__global__ void takes_whole_part(int *y)
{
    float bits = log2f(y[threadIdx.x] + 1);
    y[threadIdx.x] = bits + 1;
}

// refuses: lock-to-atomic
__global__ void counts_its_spins(int *spins, int *lock, int *sum)
{
    while (atomicAdd(spins, 1) < 0 || atomicCAS(lock, 0, 1) != 0) {
    }
    *sum += 2;
    atomicExch(lock, 0);
}

// min compares these without their signs.
// offers: native-atomic:safe
__global__ void swaps_mixed_signs(unsigned *least, int value)
{
    unsigned old = *least, assumed;
    do {
        assumed = old;
        old = atomicCAS(least, assumed, min(assumed, value));
    } while (assumed != old);
}

// offers: native-atomic:safe
__global__ void swap_is_read_above(int *sum, int *y, int n)
{
    int old = 0, assumed, last = 0, expected;
    auto note = [&] { y[n] = last; };
    do {
        expected = last;
        last = atomicCAS(sum, expected, expected + n);
    } while (expected != last);
    note();
    for (int i = 0; i < n; i++) {
        y[i] = old;
        for (int j = 0; j < n; j++)
            do {
                assumed = old;
                old = atomicCAS(sum, assumed, assumed + j);
            } while (assumed != old);
    }
}

// One block may clear what another has yet to read.
// refuses: spread-loop:safe
// launch: grid=4
__global__ void clears_an_alias(const int *pending, int *done, int *__restrict__ y, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int amount = pending[row];
    done[row] = 0;
    for (int i = 0; i < n; i++)
        y[row * n + i] += amount;
}

int main()
{
    int *y = zeroed<int>(40);
    divisors_stay<<<1, 1>>>(y, 40, 7, 3);
    show("divisors_stay", y, 40);
    starts_in_halo<<<1, 8>>>(y, 37, 5);
    show("starts_in_halo", y, 40);
    divides_by_bits<<<1, 40>>>(y = filled<int>(40), 8);
    show("divides_by_bits", y, 40);
    lambda_copies_table<<<1, 40>>>(y = filled<int>(40));
    show("lambda_copies_table", y, 40);
    takes_whole_part<<<1, 40>>>(y = filled<int>(40));
    show("takes_whole_part", y, 40);
    swaps_mixed_signs<<<1, 1>>>((unsigned *)y, -5);
    show("swaps_mixed_signs", y, 1);
    swap_is_read_above<<<1, 1>>>(y + 9, y, 4);
    show("swap_is_read_above", y, 10);
}
