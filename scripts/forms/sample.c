// Writes the samples that learn.py reads. usage: forms_sample FOLDER BINARY...
#include <stdio.h>

#include "sampler.h"

int main(int argc, char **argv)
{
    if (argc < 3)
        return fputs("usage: forms_sample FOLDER BINARY...\n", stderr), 2;
    static Sampler sampler;
    sampler.folder = argv[1];
    return sampler_run(&sampler, argv + 2, argc - 2) ? 0 : 2;
}
