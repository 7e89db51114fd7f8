#define ORDER {3, 7, 1, 5, 2, 6, 4, 0}
#define UPLOAD(table, from) cudaMemcpyToSymbol(table, from, sizeof table)
__constant__ const int fixed[8] = ORDER;
__constant__ const int uploaded[8] = ORDER;
__constant__ const int by_name[8] = ORDER;
__constant__ const int lent[8] = ORDER;

#ifndef __CUDA_ARCH__
void upload(const int *order) { UPLOAD(uploaded, order); }
#endif
template <class T> void refill(T &table, const int *order) { cudaMemcpyToSymbol(table, order, sizeof table); }
void lend(const int *order) { refill(lent, order); }
const char *name_for_the_driver() { return "by_name"; }

__global__ void constant_fixed(unsigned *out, const unsigned *in, int n) // unroll-nest safe
{
    unsigned s[8] = {in[threadIdx.x], 1, 2};
    for (int round = 0; round < n; round++)
#pragma unroll 1
        for (int i = 0; i < 8; i++)
            s[fixed[i]] += s[i] * 5 + round;
    out[threadIdx.x] = s[0];
}

__global__ void constant_uploaded(unsigned *out, const unsigned *in, int n) // constexpr-table refused: cudaMemcpyToSymbol
{
    unsigned s[8] = {in[threadIdx.x], 1, 2};
    for (int round = 0; round < n; round++)
#pragma unroll 1
        for (int i = 0; i < 8; i++)
            s[uploaded[i]] += s[i] * 5 + round;
    out[threadIdx.x] = s[0];
}

__global__ void constant_named(unsigned *out, const unsigned *in, int n) // constexpr-table assumes: changes by_name
{
    unsigned s[8] = {in[threadIdx.x], 1, 2};
    for (int round = 0; round < n; round++)
#pragma unroll 1
        for (int i = 0; i < 8; i++)
            s[by_name[i]] += s[i] * 5 + round;
    out[threadIdx.x] = s[0];
}

__global__ void constant_lent(unsigned *out, const unsigned *in, int n) // constexpr-table assumes: changes lent
{
    unsigned s[8] = {in[threadIdx.x], 1, 2};
    for (int round = 0; round < n; round++)
#pragma unroll 1
        for (int i = 0; i < 8; i++)
            s[lent[i]] += s[i] * 5 + round;
    out[threadIdx.x] = s[0];
}
