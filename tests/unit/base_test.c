// The small helpers that every layer leans on.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/list.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"

static void an_arena_may_lie_in_its_own_memory(void **state)
{
    (void)state;
    Arena first = {0};
    Arena *arena = NEW(&first, Arena);
    *arena = first;
    assert_int_equal(strlen(arena_format(arena, "%100000d", 7)), 100000);
    arena_free(arena); // the sanitizer sees a use after the free, or a leak
}

static void a_key_is_new_once(void **state)
{
    (void)state;
    Arena arena = {0};
    Map set = {.arena = &arena};
    for (uint32_t i = 0; i < 200; i++)
        assert_int_equal(map_add(&set, &(uint32_t){i % 100}, sizeof i), i < 100);
    assert_non_null(map_get(&set, &(uint32_t){99}, sizeof(uint32_t)));
    assert_null(map_get(&set, &(uint32_t){100}, sizeof(uint32_t)));
    arena_free(&arena);
}

static void indices_lose_their_repeats(void **state)
{
    (void)state;
    uint32_t items[] = {7, UINT32_MAX, 0, 7, 0};
    IndexList unique = indices_sort_unique((IndexList){items, 5, 5});
    assert_int_equal(unique.count, 3);
    assert_memory_equal(unique.items, ((uint32_t[]){0, 7, UINT32_MAX}), 3 * sizeof *items);
    assert_true(indices_have(unique, 7));
    assert_false(indices_have(unique, 8));
}

static void extensions_are_whole_and_of_any_case(void **state)
{
    (void)state;
    assert_true(path_has_extension("src/K.CU", ".cuh .cu"));
    assert_true(path_has_extension("a.b.cuh", ".cu .cuh"));
    assert_false(path_has_extension("k.cubin", ".cu .cuh"));
    assert_false(path_has_extension("k.c", ".cu"));
    assert_false(path_has_extension("k.cu/file", ".cu"));
    assert_false(path_has_extension("cu", ".cu"));
}

static void an_empty_text_has_bytes(void **state)
{
    (void)state;
    Bytes none = text_bytes(&(Text){0});
    assert_non_null(none.data);
    assert_true(bytes_equal(none, (Bytes){0}));
    assert_false(bytes_equal(string_bytes("ab"), string_bytes("ac")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arena_may_lie_in_its_own_memory),
        cmocka_unit_test(a_key_is_new_once),
        cmocka_unit_test(indices_lose_their_repeats),
        cmocka_unit_test(extensions_are_whole_and_of_any_case),
        cmocka_unit_test(an_empty_text_has_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
