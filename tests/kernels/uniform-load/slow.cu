// Small tables and settings that every thread fetches from global memory.

// Evaluates a Chebyshev series; each term costs every thread a load of the same coefficient.
// launch: block=256
template <int TERMS> __global__ void chebyshev(float *values, const float *__restrict__ series) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float twice = 2.0f * values[i], b1 = 0.0f, b2 = 0.0f;
#pragma unroll
    for (int k = TERMS - 1; k >= 0; k--) {
        float b0 = fmaf(twice, b1, series[k] - b2); // blame
        b2 = b1;
        b1 = b0;
    }
    values[i] = b1 - 0.5f * twice * b2;
}

template __global__ void chebyshev<128>(float *, const float *);

struct Network {
    float weight[64][4], bias[64], output[64];
};

__device__ float neuron(const Network *net, int h, float4 in)
{
    const float *w = net->weight[h];
    float sum = net->bias[h] + w[0] * in.x + w[1] * in.y + w[2] * in.z + w[3] * in.w; // blame
    return net->output[h] * fmaxf(sum, 0.0f);                                         // blame
}

// Runs a tiny network on each sample, with all its weights behind a pointer.
// launch: block=128
__global__ void infer(float *scores, const float4 *samples, const Network *net) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 sample = samples[i];
    float score = 0.0f;
    for (int h = 0; h < 64; h++)
        score += neuron(net, h, sample);
    scores[i] = score;
}

struct Settings {
    float gravity, drag, dt, floor;
};

// Advances falling bodies, reading four settings through a pointer instead of by value.
// launch: block=256
__global__ void fall(float2 *bodies, const Settings *s) // wants: note
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 body = bodies[i];
    body.y += (s->gravity - s->drag * body.y) * s->dt; // blame
    body.x = fmaxf(body.x + body.y * s->dt, s->floor); // blame
    bodies[i] = body;
}
