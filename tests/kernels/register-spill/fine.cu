// Many registers, or local memory, without a spill.

// Runs a signal through 24 second-order sections; the bound leaves room for all their state.
// launch: block=128
__global__ void __launch_bounds__(128, 4) cascade(float *signal, int n, float2 a) // wants: silence
{
    float *sample = signal + blockIdx.x * blockDim.x + threadIdx.x, z1[24] = {}, z2[24] = {};
#pragma unroll 1
    for (int t = 0; t < n; t++, sample += gridDim.x * blockDim.x) {
        float x = *sample;
#pragma unroll
        for (int k = 0; k < 24; k++) {
            float y = x + z1[k];
            z1[k] = z2[k] - a.x * y;
            z2[k] = -x - a.y * y;
            x = y;
        }
        *sample = x;
    }
}

// Counts the nodes of a tree; its local memory is an indexed stack, though registers are capped.
// launch: block=256
__global__ void __launch_bounds__(256, 8) count_nodes(int *roots, const int2 *tree) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, stack[48], depth = 0, count = 0;
    stack[depth++] = roots[i];
    for (; depth > 0; count++) {
        int2 children = tree[stack[--depth]];
        if (children.x >= 0)
            stack[depth++] = children.x;
        if (children.y >= 0)
            stack[depth++] = children.y;
    }
    roots[i] = count;
}

// Turns polar points Cartesian; the stack belongs to the library's reduction of huge angles.
// launch: block=256
__global__ void to_cartesian(double2 *points) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double2 p = points[i];
    points[i] = make_double2(p.x * cos(p.y), p.x * sin(p.y));
}
