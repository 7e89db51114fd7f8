// A register cap on the command line, below what the kernel keeps alive.
// flags: -maxrregcount=32

// Runs a signal through 24 second-order sections, each with two words of state.
// launch: block=128
__global__ void cascade(float *signal, int channels, int length, float a1, float a2) // wants: warning
{
    int channel = blockIdx.x * blockDim.x + threadIdx.x;
    float z1[24] = {}, z2[24] = {};
#pragma unroll 1
    for (int t = 0; t < length; t++) {
        float x = signal[t * channels + channel];
#pragma unroll
        for (int k = 0; k < 24; k++) {
            float y = x + z1[k];
            z1[k] = z2[k] - a1 * y;
            z2[k] = -x - a2 * y;
            x = y;
        }
        signal[t * channels + channel] = x;
    }
}
