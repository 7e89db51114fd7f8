#pragma once

struct Pixel {
    unsigned char r, g, b, a;
};
