// Divisions that the compiler must expand into long sequences, in hot loops.

// Finds each number's least odd factor, with a 32-bit remainder by a new divisor each time.
// launch: block=256
__global__ void least_factor(unsigned *numbers) // wants: warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, number = numbers[i], factor = 3;
    while (factor * factor <= number && number % factor != 0) // blame
        factor += 2;
    numbers[i] = factor * factor <= number ? factor : number;
}

__device__ unsigned long long multiply_mod(unsigned long long a, unsigned long long b, unsigned long long modulus)
{
    return a * b % modulus; // blame
}

// Raises residues to a power, with a 64-bit remainder after every product.
// launch: block=128
__global__ void power_mod(unsigned *values, unsigned exponent, unsigned modulus) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long square = values[i], result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = multiply_mod(result, square, modulus);
        square = multiply_mod(square, square, modulus);
    }
    values[i] = result;
}

struct Stencil {
    int width, height, radius;
};

// Blurs along a diagonal of a torus, wrapping both signed coordinates with a 32-bit remainder at every tap.
// launch: block=32,8
__global__ void wrap_blur(float *out, const float *in, Stencil s) // wants: warning
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float sum = 0.0f;
    for (int k = -s.radius; k <= s.radius; k++) {
        int column = (x + k + s.width) % s.width; // blame
        int row = (y + k + s.height) % s.height;  // blame
        sum += in[row * s.width + column];
    }
    out[y * s.width + x] = sum;
}

// Compounds interest daily; a float divided by a literal is still a full division.
// launch: block=256
__global__ void compound(float *balances, float rate, int days) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float balance = balances[i];
    for (int day = 0; day < days; day++)
        balance += balance * rate / 365.0f; // blame
    balances[i] = balance;
}
