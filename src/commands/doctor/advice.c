// What the parts are called, which uses need which, and the advice for each.
#include "commands/doctor/doctor.h"

static const struct {
    const char *key, *name;
} parts[PART_COUNT] = {
    [PART_NVCC] = {"nvcc", "nvcc"},
    [PART_HOST_COMPILER] = {"host_compiler", "host compiler"},
    [PART_COMPILING] = {"compiling", "compiling"},
    [PART_PTXAS] = {"ptxas", "ptxas"},
    [PART_NVDISASM] = {"nvdisasm", "nvdisasm"},
    [PART_LIBCLANG] = {"libclang", "libclang"},
    [PART_GIT] = {"git", "git"},
    [PART_BUILD_CACHE] = {"build_cache", "build cache"},
    [PART_DRIVER] = {"driver", "driver"},
    [PART_GPU] = {"gpu", "GPU"},
    [PART_LAUNCHING] = {"launching", "launching"},
    [PART_INJECTED_LIBRARY] = {"injected_library", "injected library"},
    [PART_CUPTI] = {"cupti", "CUPTI"},
    [PART_LIBDW] = {"libdw", "libdw"},
    [PART_COUNTERS] = {"counters", "counters"},
    [PART_COUNTER_TOTALS] = {"counter_totals", "counter totals"},
};

#define BIT(name) (1U << PART_##name)

enum {
    TO_COMPILE = BIT(NVCC) | BIT(COMPILING),
    TO_WATCH = BIT(DRIVER) | BIT(GPU) | BIT(INJECTED_LIBRARY) | BIT(CUPTI),
    TO_REPLAY = BIT(DRIVER) | BIT(GPU) | BIT(LAUNCHING),
};

const Capability capability_table[] = {
    {"binaries", "check, show and diff of built files; explain", 0},
    {"source", "check, show and diff of source; cost --dry-run; fix, untimed", TO_COMPILE},
    {"editing", "fix's edits of source, beyond flags", TO_COMPILE | BIT(LIBCLANG)},
    {"ptx", "check, show and diff of PTX", BIT(PTXAS)},
    {"listings", "NVIDIA's text in show; rare instructions", BIT(NVDISASM)},
    {"revisions", "diff --git", TO_COMPILE | BIT(GIT)},
    {"watching", "run; capture", TO_WATCH},
    {"host_lines", "run's lines of host code in C++", TO_WATCH | BIT(LIBDW)},
    {"profiling", "profile", TO_REPLAY | TO_WATCH},
    {"replaying", "bench, cost and fix with --launch", TO_COMPILE | TO_REPLAY},
    {"measuring", "bench, cost and fix with -- PROGRAM", TO_COMPILE | TO_REPLAY | TO_WATCH},
    {"counters", "bench --counters", TO_REPLAY | BIT(CUPTI) | BIT(COUNTERS)},
    {"profiling_counters", "profile with hardware counters",
     TO_REPLAY | BIT(CUPTI) | BIT(COUNTERS) | BIT(COUNTER_TOTALS)},
    {0},
};

// A row with HEALTH_UNTESTED is for both a missing part and a failed one.
#define EITHER HEALTH_UNTESTED

static const struct {
    Component part;
    Health health;
    const char *words;
} advice[] = {
    {PART_NVCC, EITHER,
     "Install NVIDIA's CUDA toolkit (cuda-toolkit in its repositories), or run "
     "`pip install 'cuda-toolkit[nvcc,cccl,cudart]'`."},
    {PART_NVCC, EITHER, "If it is then not found, put it on PATH, or name it with --nvcc or CUWHY_NVCC."},
    {PART_HOST_COMPILER, EITHER,
     "Install g++ (`apt install g++`, `dnf install gcc-c++`), or name another with NVCC_CCBIN."},
    {PART_COMPILING, EITHER,
     "If nvcc refuses the host compiler, install a g++ that it supports, and name that with NVCC_CCBIN."},
    {PART_COMPILING, EITHER,
     "If it lacks a header or a program, or does not know this GPU, install a whole and recent toolkit: "
     "`pip install -U 'cuda-toolkit[nvcc,cccl,cudart]'` is one."},
    {PART_PTXAS, EITHER, "It comes with nvcc, or alone with `pip install nvidia-cuda-nvcc`. CUWHY_PTXAS names one."},
    {PART_NVDISASM, EITHER,
     "Run `pip install -U nvidia-cuda-nvdisasm`, or install cuda-nvdisasm-X-Y from NVIDIA's repositories, no older "
     "than your nvcc. CUWHY_NVDISASM names one."},
    {PART_LIBCLANG, EITHER,
     "Run `sudo apt-get install libclang1-22 libclang-common-22-dev`, or the same for another version from 19 on."},
    {PART_LIBCLANG, EITHER,
     "Without root, run `conda create -p ~/clang -c conda-forge libclang13=22 clang-22`, and set CUWHY_LIBCLANG to "
     "~/clang/lib/libclang.so.13. pip's libclang is too old, and lacks clang's headers."},
    {PART_GIT, EITHER, "Install git (`apt install git`, `dnf install git`)."},
    {PART_BUILD_CACHE, EITHER,
     "Make its subfolder `compiled` yours alone (chmod 700), or set CUWHY_BUILD_CACHE to another folder or to off."},
    {PART_DRIVER, HEALTH_MISSING,
     "On a machine with an NVIDIA GPU, install the driver: nvidia-driver on Debian, `ubuntu-drivers install` on "
     "Ubuntu, or cuda-drivers from NVIDIA's repositories. pip has none."},
    {PART_DRIVER, HEALTH_FAILED,
     "See whether nvidia-smi works. After an upgrade of the driver, reboot. A toolkit's folder `stubs` or `compat` on "
     "LD_LIBRARY_PATH hides the real library."},
    {PART_DRIVER, EITHER,
     "A container gets the host's driver with `docker run --gpus all`, `podman run --device nvidia.com/gpu=all` or "
     "`apptainer run --nv`."},
    {PART_GPU, HEALTH_MISSING,
     "Check CUDA_VISIBLE_DEVICES, and that you may open /dev/nvidia*. A container needs `--gpus all`, and a Slurm job "
     "`--gpus 1`."},
    {PART_GPU, HEALTH_FAILED, "Measure on a newer GPU. Without one, give --arch to check code for it."},
    {PART_LAUNCHING, EITHER,
     "If the driver's CUDA is older than nvcc, upgrade the driver or use an older toolkit. Otherwise see in nvidia-smi "
     "whether another process holds the GPU or its memory."},
    {PART_INJECTED_LIBRARY, EITHER,
     "It is built and installed with cuwhy. Install cuwhy again, and link to the executable in place of copying it."},
    {PART_CUPTI, EITHER,
     "Run `pip install nvidia-cuda-cupti` (nvidia-cuda-cupti-cu12 for a driver of CUDA 12), or install cuda-cupti-X-Y "
     "from NVIDIA's repositories. CUWHY_CUPTI names a libcupti.so."},
    {PART_CUPTI, EITHER, "A program that loads its own CUPTI before it starts CUDA can be watched without."},
    {PART_LIBDW, EITHER, "Install elfutils' library (`apt install libdw1`, `dnf install elfutils-libs`)."},
    {PART_COUNTERS, EITHER,
     "By default the driver allows them only to root. To allow them to all, put "
     "`options nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file of /etc/modprobe.d, rebuild the initramfs, and "
     "reboot."},
    {PART_COUNTERS, EITHER,
     "Root in a container needs `--cap-add SYS_ADMIN`. Another profiler, such as DCGM, may hold them, and some "
     "virtual machines and sandboxes have none. Timing and `profile` do not need them."},
    {PART_COUNTER_TOTALS, EITHER,
     "`profile` does without. For a newer CUPTI, run `pip install -U nvidia-cuda-cupti` (nvidia-cuda-cupti-cu12 for a "
     "driver of CUDA 12)."},
};

const char *part_key(Component part)
{
    return parts[part].key;
}

const char *part_name(Component part)
{
    return parts[part].name;
}

const char *health_word(Health health)
{
    static const char *const words[] = {[HEALTH_UNTESTED] = "untested",
                                        [HEALTH_OK] = "ok",
                                        [HEALTH_MISSING] = "missing",
                                        [HEALTH_FAILED] = "failed",
                                        [HEALTH_OFF] = "off"};
    return words[health];
}

bool health_is_bad(Health health)
{
    return health == HEALTH_MISSING || health == HEALTH_FAILED;
}

const char *driver_cuda_words(const Environment *environment)
{
    unsigned version = environment->driver_cuda;
    return version ? arena_format(environment->arena, "%u.%u", version / 1000, version % 1000 / 10) : NULL;
}

StringList part_advice(const Environment *environment, Component part)
{
    StringList sentences = {0};
    Health health = environment->parts[part].health;
    for (size_t i = 0; i < COUNT_OF(advice) && health_is_bad(health); i++)
        if (advice[i].part == part && (advice[i].health == EITHER || advice[i].health == health))
            PUSH(environment->arena, sentences, advice[i].words);
    return sentences;
}

Health capability_health(const Environment *environment, const Capability *use)
{
    Health worst = HEALTH_OK;
    for (Component part = 0; part < PART_COUNT; part++) {
        Health health = use->needs >> part & 1 ? environment->parts[part].health : HEALTH_OK;
        if (health_is_bad(health))
            return HEALTH_FAILED;
        worst = health == HEALTH_OK ? worst : HEALTH_UNTESTED;
    }
    return worst;
}

StringList capability_lacks(const Environment *environment, const Capability *use, const char *(*naming)(Component))
{
    StringList names = {0};
    for (Component part = 0; part < PART_COUNT; part++)
        if (use->needs >> part & 1 && health_is_bad(environment->parts[part].health))
            PUSH(environment->arena, names, naming(part));
    return names;
}
