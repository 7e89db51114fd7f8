// Compare-and-swap loops that no native atomic can replace.

// Inserts keys in a hash table; each retry probes the next slot.
// launch: block=256
__global__ void insert_keys(unsigned *table, const unsigned *keys, unsigned mask) // wants: silence
{
    unsigned key = keys[blockIdx.x * blockDim.x + threadIdx.x];
    for (unsigned slot = key * 0x9e3779b1u;; slot++) {
        unsigned owner = atomicCAS(&table[slot & mask], 0u, key);
        if (owner == 0 || owner == key)
            return;
    }
}

// Merges each block's candidate into a two-word record, under a spin lock.
// launch: block=64
__global__ void keep_best(volatile double *best, int *lock, const double *scores) // wants: silence
{
    if (threadIdx.x != 0)
        return;
    while (atomicCAS(lock, 0, 1) != 0)
        ;
    __threadfence();
    if (scores[blockIdx.x] > best[0]) {
        best[0] = scores[blockIdx.x];
        best[1] = blockIdx.x;
    }
    __threadfence();
    atomicExch(lock, 0);
}

// Joins the components at the ends of each edge; a failed swap moves on to another node.
// launch: block=256
__global__ void join_components(int *parent, const int2 *edges) // wants: silence
{
    int2 edge = edges[blockIdx.x * blockDim.x + threadIdx.x];
    while (edge.x != edge.y) {
        int high = max(edge.x, edge.y), low = min(edge.x, edge.y);
        int found = atomicCAS(&parent[high], high, low);
        if (found == high)
            break;
        edge = make_int2(found, low);
    }
}

// Multiplies transmittances into pixels; the hardware has no atomic product.
// launch: block=256
__global__ void attenuate(float *light, const int *pixels, const float *factors) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int *slot = reinterpret_cast<int *>(light + pixels[i]), seen = *slot, expected;
    float factor = factors[i];
    do {
        expected = seen;
        seen = atomicCAS(slot, expected, __float_as_int(__int_as_float(expected) * factor));
    } while (seen != expected);
}

// Multiplies integers in place, which no atomic instruction does.
// launch: block=256
__global__ void multiply_into(int *products, const int *slots, const int *factors) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, factor = factors[i];
    int *product = products + slots[i], old = *product, assumed;
    do {
        assumed = old;
        old = atomicCAS(product, assumed, assumed * factor);
    } while (old != assumed);
}
