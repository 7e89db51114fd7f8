// Turns a grey image into ARGB pixels, four rows a thread. `make demo` finds what is slow about it.
// It is launched with blocks of 32 x 8 threads.

struct Pixel {
    unsigned char alpha, red, green, blue;
};

constexpr int ROWS = 4;

__global__ void to_argb(Pixel *__restrict__ image, const float *__restrict__ grey, int width)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    for (int row = 0; row < ROWS; row++) {
        unsigned char level = 255.0f * __saturatef(grey[(y + row) * width + x]);
        Pixel pixel = {255, level, level, level};
        image[(y + row) * width + x] = pixel;
    }
}
