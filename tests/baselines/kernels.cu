// The source of version-1.json, which every later release must still read and match.

struct Pixel {
    unsigned char alpha, red, green, blue;
};

namespace {
__global__ void paint(Pixel *image, const unsigned char *grey)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned char level = grey[i];
    image[i] = Pixel{255, level, level, level};
}
} // namespace

void launch(Pixel *image, const unsigned char *grey)
{
    paint<<<1, 256>>>(image, grey);
}
