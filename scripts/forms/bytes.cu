// Conversions of a word's signed bytes, which ptxas folds into the operand only in some spellings and on some GPUs.
template <class Real> __global__ void spread(Real *out, const char4 *vectors, const int *words)
{
    char4 vector = vectors[threadIdx.x];
    int word = words[threadIdx.x];
    out[4] = vector.x, out[5] = vector.y, out[6] = vector.z, out[7] = vector.w;
    for (int place = 0; place < 4; place++)
        out[place] = (signed char)(word >> 8 * place);
}

template __global__ void spread(float *, const char4 *, const int *);
template __global__ void spread(double *, const char4 *, const int *);
