// The assembler's optimiser switched off, without any debug information.
// flags: -Xptxas -O0

// Takes the Hamming distances from each descriptor to a query.
// launch: block=128
__global__ void hamming(int *out, const unsigned *bits, const unsigned *query, int n) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, distance = 0;
    for (int word = 0; word < 16; word++)
        distance += __popc(bits[word * n + i] ^ query[word]);
    out[i] = distance;
}
