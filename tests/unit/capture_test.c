// The capture file: what is written is read back, and no damage gets past the reader.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#undef fail // cmocka's own

#include "base/file.h"
#include "base/scratch.h"
#include "binary/globs.h"
#include "gpu/capture.h"

enum { VERSION_AT = 8, SIZE_AT = 16, CHECKSUM_AT = 24, HEADER_BYTES = 32 };

static Arena arena;
static Error error;
static const char *path;

#define TEXT(string) ((Bytes){(const uint8_t *)(string), sizeof(string) - 1})

// The sample, as the first release wrote it. Never make this again: every later release must open it.
static const uint8_t VERSION_1[] = {
    0x43, 0x55, 0x57, 0x48, 0x59, 0x43, 0x41, 0x50, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0xa0, 0x02, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0xa0, 0xc1, 0xc9, 0x88, 0x58, 0x66, 0x14, 0x15, 0x28, 0xb5, 0x2f, 0xfd, 0x60, 0xa0,
    0x01, 0xa5, 0x08, 0x00, 0x82, 0xcb, 0x28, 0x30, 0x60, 0x4b, 0xd4, 0x18, 0x30, 0x0c, 0xc3, 0x30, 0x0c, 0xc3, 0x30,
    0x0c, 0xc3, 0xd4, 0x57, 0xf1, 0xf3, 0x97, 0x57, 0x41, 0x14, 0xd9, 0x12, 0xee, 0x93, 0xf7, 0x29, 0x14, 0x62, 0x88,
    0xa2, 0x41, 0xd2, 0x6a, 0x06, 0x6c, 0x18, 0x86, 0x61, 0x18, 0x86, 0x22, 0xfb, 0x4b, 0xb6, 0x59, 0xb9, 0x53, 0xff,
    0xbf, 0xc3, 0x0d, 0x33, 0xbc, 0xb0, 0xc2, 0x09, 0x50, 0x59, 0x38, 0xc2, 0x07, 0x1b, 0x14, 0x3c, 0xf0, 0x70, 0x83,
    0xd3, 0xd8, 0x32, 0x34, 0x48, 0x20, 0x60, 0x57, 0x79, 0x6a, 0x92, 0xe4, 0x02, 0x79, 0x91, 0x8f, 0xce, 0x7a, 0x33,
    0xc4, 0xba, 0x08, 0xcd, 0x24, 0xd1, 0x3c, 0x7e, 0xec, 0x4a, 0x9f, 0xc4, 0xdb, 0x2a, 0x80, 0xc7, 0x32, 0xfa, 0xba,
    0x8c, 0x63, 0xa2, 0x79, 0xf3, 0xe7, 0x3d, 0x1e, 0x5f, 0xde, 0x9a, 0x61, 0xf4, 0x9a, 0x14, 0x13, 0x12, 0x11, 0x10,
    0xd4, 0x24, 0xc9, 0x87, 0x09, 0xfe, 0x6e, 0xbb, 0x26, 0x74, 0x66, 0xf8, 0xf4, 0xee, 0xfc, 0x0c, 0x39, 0xde, 0xcc,
    0xbc, 0xac, 0xbc, 0xc3, 0xad, 0xff, 0xa2, 0xb2, 0x88, 0x2a, 0x66, 0xee, 0xa8, 0x15, 0x27, 0x2d, 0x8c, 0x9d, 0x46,
    0x20, 0xa0, 0x83, 0x24, 0xe9, 0x03, 0x0f, 0x7c, 0x60, 0x30, 0x50, 0x06, 0xcb, 0x92, 0x6f, 0x66, 0x59, 0x08, 0x38,
    0xf0, 0xc0, 0x6b, 0x20, 0xb5, 0xcc, 0x83, 0xdb, 0x64, 0x0e, 0xc3, 0x66, 0xc3, 0x36, 0x72, 0x59, 0xa8, 0x9c, 0x01,
    0xf2, 0x65, 0x96, 0x65, 0xbe, 0x40, 0xa2, 0x04, 0xf2, 0xc5, 0xcc, 0xc6, 0x86, 0x59, 0x74, 0xbe, 0xfb, 0x5d, 0x06,
    0x1e, 0x88, 0x0f, 0x64, 0x66, 0x59, 0xc6, 0xf9, 0x8c, 0x0d, 0x9b, 0xfe, 0xc2, 0x33, 0xe0, 0xd8, 0x00, 0x14, 0xd0,
    0x63, 0x7c, 0xe0, 0x81, 0x07, 0x3e, 0x60, 0x32, 0xe0, 0x7e, 0xe0, 0x81, 0x07, 0x3e, 0xf0, 0xc0, 0x03, 0x1f, 0x78,
    0xe0, 0x81, 0x0f, 0x3c, 0xf0, 0xc0, 0x07, 0x1e, 0x78, 0xa0, 0x03, 0x0d, 0x00, 0x0b,
};

static Capture sample(void)
{
    Capture capture = {"_Z1kPfy",
                       "A GPU",
                       90,
                       TEXT("cubin"),
                       {1, 2, 3},
                       {4, 5, 6},
                       7,
                       TEXT("0123456789abcdef"),
                       .cluster = {8, 9, 10},
                       .cluster_policy = 2,
                       .carveout = 51,
                       .is_cooperative = true};
    PUSH(&arena, capture.parameters, (Parameter){0, 4});
    PUSH(&arena, capture.parameters, (Parameter){8, 8});
    PUSH(&arena, capture.ranges,
         (CapturedRange){0x7f0000000000, MEMORY_PINNED, TEXT("first"), 11, .name = "argument 1"});
    PUSH(&arena, capture.ranges,
         (CapturedRange){0x7f0000000200, MEMORY_MANAGED, TEXT("a second"), UINT64_MAX, .name = "argument 2"});
    PUSH(&arena, capture.globals, (CapturedGlobal){"factor", TEXT("1234"), 12, true});
    PUSH(&arena, capture.arrays, (CapturedArray){{3, 2, 0}, 1, 2, 13, TEXT("abcdefghijkl"), 14});
    PUSH(&arena, capture.textures,
         (CapturedTexture){15, true, 0, 0, 16, 17, 18, 19, 20, 4, {1, 2, 3}, 1, 21, 22, {23, 24, 25, 26}});
    return capture;
}

#define SAME(field) assert_int_equal(a->field, b->field)
#define SAME_ARRAY(field) assert_memory_equal(a->field, b->field, sizeof a->field)
#define SAME_BYTES(field) assert_same_bytes(a->field, b->field)

static void assert_same_bytes(Bytes a, Bytes b)
{
    assert_int_equal(a.size, b.size);
    assert_memory_equal(a.data, b.data, a.size);
}

static void assert_same_texture(const CapturedTexture *a, const CapturedTexture *b)
{
    SAME(handle);
    SAME(is_surface);
    SAME(resource_type);
    SAME(array);
    SAME(address);
    SAME(width);
    SAME(height);
    SAME(pitch);
    SAME(format);
    SAME(channels);
    SAME_ARRAY(address_modes);
    SAME(filter_mode);
    SAME(flags);
    SAME(anisotropy);
    SAME_ARRAY(border);
}

static void assert_same_memory(const Capture *a, const Capture *b)
{
    SAME(ranges.count);
    for (uint32_t i = 0; i < a->ranges.count; i++) {
        assert_string_equal(a->ranges.items[i].name, b->ranges.items[i].name);
        SAME(ranges.items[i].address);
        SAME(ranges.items[i].kind);
        SAME(ranges.items[i].hash_after);
        SAME_BYTES(ranges.items[i].before);
    }
    SAME(globals.count);
    assert_string_equal(a->globals.items->name, b->globals.items->name);
    SAME(globals.items->is_initial);
    SAME(globals.items->hash_after);
    SAME_BYTES(globals.items->before);
    SAME(arrays.count);
    SAME_ARRAY(arrays.items->extent);
    SAME(arrays.items->format);
    SAME(arrays.items->channels);
    SAME(arrays.items->flags);
    SAME(arrays.items->hash_after);
    SAME_BYTES(arrays.items->before);
}

static void assert_same(const Capture *a, const Capture *b)
{
    assert_non_null(a);
    assert_string_equal(a->mangled_name, b->mangled_name);
    assert_string_equal(a->device_name, b->device_name);
    SAME(sm);
    SAME_BYTES(cubin);
    SAME_ARRAY(grid);
    SAME_ARRAY(block);
    SAME(shared_bytes);
    SAME_BYTES(arguments);
    SAME_ARRAY(cluster);
    SAME(cluster_policy);
    SAME(carveout);
    SAME(is_cooperative);
    SAME(parameters.count);
    assert_memory_equal(a->parameters.items, b->parameters.items, a->parameters.count * sizeof(Parameter));
    assert_same_memory(a, b);
    SAME(textures.count);
    assert_same_texture(a->textures.items, b->textures.items);
}

static Capture *read_as_file(const uint8_t *data, size_t size)
{
    assert_true(file_write(path, (Bytes){data, size}, &error));
    return capture_read(&arena, path, &error);
}

static void assert_refused(const Capture *capture, const char *cause)
{
    assert_null(capture);
    assert_non_null(strstr(error.message, path));
    assert_non_null(strstr(error.message, cause));
}

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static void a_capture_comes_back_whole_and_compressed(void **state)
{
    (void)state;
    enum { LARGE = 9 << 20, NOISY = 1 << 20 };
    Capture capture = sample();
    uint8_t *contents = NEW_ARRAY(&arena, uint8_t, LARGE);
    for (uint64_t i = 0, seed = 1; i < NOISY; i++)
        contents[i] = (uint8_t)next_random(&seed);
    LAST(capture.ranges).before = (Bytes){contents, LARGE};
    assert_true(capture_write(&capture, path, &error));
    assert_same(capture_read(&arena, path, &error), &capture);
    Bytes file;
    assert_true(file_read(&arena, path, &file, &error));
    assert_in_range(file.size, NOISY, 2 * NOISY);
}

static void limits_and_results_come_back_in_a_private_file(void **state)
{
    (void)state;
    Capture capture = sample();
    PUSH(&arena, capture.limits, (CapturedLimit){2, UINT64_C(1) << 33});
    assert_int_equal(capture_output_count(&capture), 4);
    for (uint32_t i = 0; i < 4; i++)
        PUSH(&arena, capture.results, i == 3 ? (CapturedResult){8, TEXT("wxyz")} : (CapturedResult){0, TEXT("")});
    assert_true(file_write(path, TEXT("open to all"), &error) && !chmod(path, 0644));
    assert_true(capture_write(&capture, path, &error));
    struct stat status;
    assert_false(stat(path, &status));
    assert_int_equal(status.st_mode & 0777, 0600);
    const Capture *a = capture_read(&arena, path, &error), *b = &capture;
    assert_same(a, b);
    SAME(limits.items->id);
    SAME(limits.items->value);
    SAME(results.items[3].offset);
    SAME_BYTES(results.items[3].after);
    LAST(capture.results).after = TEXT("past the end");
    assert_false(capture_write(&capture, path, &error));
}

// Writes the ranges' contents itself, and gives the whole file.
static Bytes write_loosely(Capture *capture)
{
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    uint64_t end = CAPTURE_FIRST_PLACE;
    EACH (CapturedRange, range, capture->ranges) {
        assert_int_equal(pwrite(file, range->before.data, range->before.size, (off_t)end), range->before.size);
        range->place = range->place ? range->place : end;
        end += 64;
    }
    Bytes bytes = {0};
    assert_true(capture_finish(capture, file, end, &error) && !close(file) && file_read(&arena, path, &bytes, &error));
    return bytes;
}

static void a_profiles_capture_comes_back_and_stays_within_its_file(void **state)
{
    (void)state;
    Capture capture = sample();
    capture.ptx = TEXT(".version 8.0");
    capture.program_us = 12.345;
    capture.launch_number = 7;
    capture.lacks_results = capture.is_from_graph = true;
    Bytes file = write_loosely(&capture);
    const Capture *a = read_as_file(file.data, file.size), *b = &capture;
    assert_same(a, b);
    SAME_BYTES(ptx);
    assert_true(a->program_us == b->program_us && a->launch_number == 7 && a->lacks_results && a->is_from_graph);
    for (size_t size = VERSION_AT; size<file.size; size += size> 64 && size < CAPTURE_FIRST_PLACE ? 512 : 1)
        assert_refused(read_as_file(file.data, size), "cut short");
    static const uint64_t places[] = {CAPTURE_FIRST_PLACE + 128, CAPTURE_FIRST_PLACE + 1, UINT64_MAX - 7};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        LAST(capture.ranges).place = places[i];
        write_loosely(&capture);
        assert_refused(capture_read(&arena, path, &error), "damaged");
    }
}

static void version_1_still_opens(void **state)
{
    (void)state;
    Capture capture = sample();
    assert_same(read_as_file(VERSION_1, sizeof VERSION_1), &capture);
}

static void other_files_and_versions_are_named(void **state)
{
    (void)state;
    uint8_t *file = arena_copy(&arena, VERSION_1, sizeof VERSION_1);
    file[VERSION_AT] = 99;
    assert_refused(read_as_file(file, sizeof VERSION_1), "version 99");
    assert_refused(read_as_file(file + 1, sizeof VERSION_1 - 1), "not a capture");
}

static void every_truncation_and_changed_byte_is_refused(void **state)
{
    (void)state;
    uint8_t *file = arena_copy(&arena, VERSION_1, sizeof VERSION_1);
    for (size_t i = 0; i < sizeof VERSION_1; i++) {
        assert_refused(read_as_file(file, i), i < VERSION_AT ? "not a capture" : "cut short");
        file[i] ^= 1 << i % 8;
        assert_refused(read_as_file(file, sizeof VERSION_1), i < SIZE_AT ? "capture" : "damaged");
        file[i] = VERSION_1[i];
    }
}

// Under a right checksum, so that the fields themselves are put to the test.
static Capture *read_body(const uint8_t *body, uint64_t size)
{
    uint8_t file[2048];
    memcpy(file, VERSION_1, HEADER_BYTES);
    size_t packed = ZSTD_compress(file + HEADER_BYTES, sizeof file - HEADER_BYTES, body, size, 1);
    assert_false(ZSTD_isError(packed));
    uint64_t checksum = capture_hash((Bytes){file + HEADER_BYTES, packed});
    memcpy(file + SIZE_AT, &size, sizeof size);
    memcpy(file + CHECKSUM_AT, &checksum, sizeof checksum);
    return read_as_file(file, HEADER_BYTES + packed);
}

static void assert_safe_to_replay(const Capture *capture)
{
    EACH (const Parameter, parameter, capture->parameters)
        assert_true((uint64_t)parameter->offset + parameter->size <= capture->arguments.size);
    for (uint32_t i = 0; i < capture->ranges.count; i++) {
        const CapturedRange *range = &capture->ranges.items[i];
        assert_in_range(range->kind, MEMORY_DEVICE, MEMORY_MANAGED);
        assert_true(!i || range[-1].address + range[-1].before.size <= range->address);
    }
    EACH (const CapturedArray, array, capture->arrays)
        assert_int_equal(array->before.size, capture_array_size(array));
    EACH (const CapturedTexture, texture, capture->textures)
        assert_true(texture->resource_type || texture->array < capture->arrays.count);
}

static void mutated_fields_are_refused_or_safe(void **state)
{
    (void)state;
    enum { TRIALS = 3000 };
    uint8_t body[1024], mutant[sizeof body];
    size_t size = ZSTD_decompress(body, sizeof body, VERSION_1 + HEADER_BYTES, sizeof VERSION_1 - HEADER_BYTES);
    assert_non_null(read_body(body, size));
    for (size_t cut = 0; cut < size; cut++)
        assert_refused(read_body(body, cut), "damaged");
    unsigned accepted = 0;
    for (uint64_t trial = 0, seed = 1; trial < TRIALS; trial++) {
        memcpy(mutant, body, size);
        for (uint64_t left = 1 + trial % 3; left; left--) {
            size_t at = next_random(&seed) % MAX(size, 1);
            mutant[trial % 2 ? at : at / 8 * 8] = (uint8_t)next_random(&seed);
        }
        const Capture *capture = read_body(mutant, size);
        if (capture)
            assert_safe_to_replay(capture);
        accepted += capture != NULL;
    }
    assert_in_range(accepted, 1, TRIALS - 1);
}

static void a_failed_write_keeps_the_old_file(void **state)
{
    (void)state;
    Capture good = sample(), overlapping = sample();
    LAST(overlapping.ranges).address = overlapping.ranges.items->address + 1;
    assert_true(capture_write(&good, path, &error));
    assert_false(capture_write(&overlapping, path, &error));
    assert_same(capture_read(&arena, path, &error), &good);
}

static void globs_match_each_form_of_a_name(void **state)
{
    (void)state;
    static const char name[] = "_ZN2ns5scaleILi4EEEvPf";
    static const char *const globs[] = {name, "ns::scale<4>(float*)", "ns::scale<4>", "ns::scale", "scale<4>", "scale",
                                        "sc*"};
    for (size_t i = 0; i < COUNT_OF(globs); i++)
        assert_true(glob_matches_kernel(globs[i], name));
    assert_false(glob_matches_kernel("scale<8>", name));
    assert_false(glob_matches_kernel("ns", name));
    const char *pair = "_Z4tileIfLi132EEvPT_"; // tile<float, 132>(float*)
    assert_true(glob_matches_kernel("tile<float,132>", pair));
    assert_true(glob_matches_kernel("tile< float , 132 >", pair));
    assert_false(glob_matches_kernel("tile<* 32>", pair));
}

int main(void)
{
    path = path_join(&arena, scratch_new(&arena, &error), "launch");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_comes_back_whole_and_compressed),
        cmocka_unit_test(limits_and_results_come_back_in_a_private_file),
        cmocka_unit_test(a_profiles_capture_comes_back_and_stays_within_its_file),
        cmocka_unit_test(version_1_still_opens),
        cmocka_unit_test(other_files_and_versions_are_named),
        cmocka_unit_test(every_truncation_and_changed_byte_is_refused),
        cmocka_unit_test(mutated_fields_are_refused_or_safe),
        cmocka_unit_test(a_failed_write_keeps_the_old_file),
        cmocka_unit_test(globs_match_each_form_of_a_name),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
