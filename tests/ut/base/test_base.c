#include "unit_arena.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

static void allocations_are_zeroed_aligned_and_apart(void **state)
{
    for (size_t size = 1; size < 5 << 20; size = 3 * size + 1) {
        unsigned char *bytes = tn_alloc(unit_arena, size, 1);
        assert_int_equal((uintptr_t)bytes % 16, 0);
        assert_int_equal(bytes[0] | bytes[size - 1], 0);
        memset(bytes, 0xff, size);
    }
    assert_int_equal((uintptr_t)tn_alloc_data(unit_arena, 100) % 64, 0);
}

static void a_map_keeps_each_value_in_its_place_as_it_grows(void **state)
{
    enum { KEYS = 3000 };
    tn_map map = {0};
    void **places[KEYS];
    assert_null(tn_map_get(&map, ""));
    for (int i = 0; i < KEYS; i++) {
        places[i] = tn_map_slot(unit_arena, &map, tn_format(unit_arena, "%.0d", i));
        assert_null(*places[i]);
        *places[i] = &places[i];
    }
    for (int i = 0; i < KEYS; i++) {
        const char *key = tn_format(unit_arena, "%.0d", i);
        assert_ptr_equal(tn_map_get(&map, key), &places[i]);
        assert_ptr_equal(tn_map_slot(unit_arena, &map, key), places[i]);
        assert_null(tn_map_get(&map, tn_format(unit_arena, "%s ", key)));
    }
    assert_int_equal(map.count, KEYS);
}

static tn_text released;

static void note_release(void *name)
{
    tn_text_add(&released, name);
}

static void children_go_first_then_cleanups_latest_first(void **state)
{
    released = (tn_text){unit_arena};
    tn_arena *parent = tn_arena_new(unit_arena), *early = tn_arena_new(parent);
    tn_arena_defer(parent, note_release, "d");
    tn_arena_defer(parent, note_release, "c");
    tn_arena_defer(tn_arena_new(parent), note_release, "b");
    tn_arena_defer(early, note_release, "a");
    tn_arena_free(early);
    tn_arena_free(parent);
    assert_string_equal(tn_text_string(&released), "abcd");
}

static tn_status allocate_too_much(void)
{
    TN_GUARDED((tn_alloc(unit_arena, SIZE_MAX / 2, 4), TN_OK));
}

static void running_out_of_memory_is_a_status(void **state)
{
    assert_fails(allocate_too_much(), TN_NO_MEMORY, "out of memory");
}

static void the_scanner_reads_words_numbers_and_strings(void **state)
{
    tn_scanner s =
        tn_scanner_of(unit_arena, "\xef\xbb\xbf inputs # skip\r\n-0x10 2.5e1f 'a\\x41\\n\\101'");
    const char *word;
    int64_t integer;
    double real;
    tn_text text = {unit_arena};
    assert_false(tn_scan_accept(&s, "input"));
    assert_ok(tn_scan_word(&s, &word));
    assert_ok(tn_scan_integer(&s, &integer));
    assert_ok(tn_scan_real(&s, &real));
    assert_ok(tn_scan_string(&s, &text));
    assert_true(tn_scan_done(&s));
    assert_string_equal(word, "inputs");
    assert_int_equal(integer, -16);
    assert_true(real == 25);
    assert_string_equal(tn_text_string(&text), "aA\nA");
}

static void the_scanner_stays_within_its_text_and_says_where_it_failed(void **state)
{
    int64_t integer;
    tn_scanner s = tn_scanner_over(unit_arena, "1234", 2);
    assert_ok(tn_scan_integer(&s, &integer));
    assert_int_equal(integer, 12);
    s = tn_scanner_of(unit_arena, "\n  9223372036854775808\n");
    assert_fails(tn_scan_integer(&s, &integer), TN_INVALID,
                 "line 2, column 3: the integer is out of range, at '9223372036854775808'");
    s = tn_scanner_of(unit_arena, "'open\n'");
    assert_fails(tn_scan_string(&s, &(tn_text){unit_arena}), TN_INVALID, "is not closed");
}

static tn_status suggest_for(const char *typed)
{
    static const char *const known[] = {"fold", "fold-pad", "prune", "gold", "remap"};
    tn_suggestions suggestions = {typed};
    for (int i = 0; i < TN_COUNT(known); i++)
        tn_suggest(&suggestions, known[i]);
    return tn_fail_unknown("pass", &suggestions);
}

static void a_mistyped_name_gets_the_nearest_first(void **state)
{
    assert_fails(suggest_for("Folt"), TN_NOT_FOUND, "; did you mean 'fold' or 'gold'?");
    assert_fails(suggest_for("pad"), TN_NOT_FOUND, "; did you mean 'fold-pad'?");
    assert_int_equal(suggest_for("quantise"), TN_NOT_FOUND);
    assert_string_equal(tn_error(), "no pass is called 'quantise'");
}

static void messages_carry_no_control_codes(void **state)
{
    tn_set_error("name '%s'", "\033[2J\n");
    assert_string_equal(tn_error(), "name '?[2J?'");
}

static tn_status write_text(FILE *file, void *text)
{
    fputs(text, file);
    return tn_streq(text, "bad") ? tn_fail(TN_INVALID, "gave up") : TN_OK;
}

static const char *contents_of(const char *path)
{
    tn_bytes bytes;
    assert_ok(tn_map_file(unit_arena, path, &bytes));
    return tn_strndup(unit_arena, bytes.data, bytes.size);
}

static void a_file_is_replaced_whole_or_not_at_all(void **state)
{
    char folder[] = "replace-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const char *path = tn_format(unit_arena, "%s/file", folder);
    const char *link = tn_format(unit_arena, "%s/link", folder);
    assert_ok(tn_replace_file(unit_arena, path, write_text, "old"));
    assert_fails(tn_replace_file(unit_arena, path, write_text, "bad"), TN_INVALID, "gave up");
    assert_string_equal(contents_of(path), "old");

    struct stat facts;
    assert_int_equal(chmod(path, 0640) | symlink("file", link), 0);
    assert_ok(tn_replace_file(unit_arena, link, write_text, "new"));
    assert_string_equal(contents_of(path), "new");
    assert_int_equal(stat(path, &facts), 0);
    assert_int_equal(facts.st_mode & ACCESSPERMS, 0640);

    assert_fails(tn_map_file(unit_arena, folder, &(tn_bytes){0}), TN_INVALID, "a folder");
    assert_int_equal(unlink(path) | unlink(link), 0);
    assert_int_equal(rmdir(folder), 0); /* So no temporary file was left. */
    assert_fails(tn_replace_file(unit_arena, path, write_text, ""), TN_IO_ERROR, "cannot write");
}

static int sync_count, renames_before_sync;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(rename) __real_rename, __wrap_rename;
__typeof__(fsync) __wrap_fsync;

int __wrap_fsync(int descriptor)
{
    sync_count++;
    return 0;
}

int __wrap_rename(const char *from, const char *to)
{
    renames_before_sync += sync_count == 0;
    return __real_rename(from, to);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void a_replacement_reaches_the_disk_before_its_name(void **state)
{
    assert_ok(tn_replace_file(unit_arena, "synced", write_text, "old"));
    sync_count = renames_before_sync = 0;
    assert_ok(tn_replace_file(unit_arena, "synced", write_text, "new"));
    assert_int_equal(sync_count, 1);
    assert_int_equal(renames_before_sync, 0);
    assert_int_equal(unlink("synced"), 0);
}

static tn_status write_until_interrupted(FILE *file, void *argument)
{
    fputs("new", file);
    fflush(file);
    raise(SIGTERM);
    fputs(" and whole", file);
    return TN_OK;
}

/* Where a file cannot be made without a name, the interrupt waits for the whole of it. */
static void an_interrupt_leaves_no_half_of_a_file(void **state)
{
    char folder[] = "interrupt-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const char *path = tn_format(unit_arena, "%s/file", folder);
    assert_ok(tn_replace_file(unit_arena, path, write_text, "old"));
    pid_t child = fork();
    if (child == 0)
        _exit(tn_replace_file(unit_arena, path, write_until_interrupted, NULL));

    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGTERM);
    assert_true(tn_streq(contents_of(path), "old") || tn_streq(contents_of(path), "new and whole"));
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
}

static void an_arena_within_another_is_cleared_and_grows_like_any(void **state)
{
    tn_arena *inner = tn_arena_within(unit_arena);
    char *first = tn_strdup(inner, "first"), *neighbour = tn_strdup(unit_arena, "neighbour");
    tn_arena_clear(inner);
    assert_ptr_equal(tn_strdup(inner, "again"), first);
    for (int i = 0; i < 100; i++)
        memset(tn_alloc(inner, 1, 100), 1, 100);
    assert_string_equal(first, "again");
    assert_string_equal(neighbour, "neighbour");
    tn_arena_free(inner);
}

static void a_text_that_nothing_points_into_leaves_no_large_copies(void **state)
{
    enum { WORDS = 1 << 18, SIZE = 4 * WORDS };
    size_t before = tn_arena_used(unit_arena);
    tn_text text = {unit_arena, .is_unshared = true};
    for (int32_t i = 0; i < WORDS; i++)
        tn_text_bytes(&text, &i, sizeof i);
    for (int32_t i = 0; i < WORDS; i += 1001)
        assert_memory_equal(text.data + sizeof i * i, &i, sizeof i);
    assert_true(tn_arena_used(unit_arena) - before < text.capacity + SIZE / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(allocations_are_zeroed_aligned_and_apart),
        arena_test(a_map_keeps_each_value_in_its_place_as_it_grows),
        arena_test(children_go_first_then_cleanups_latest_first),
        arena_test(an_arena_within_another_is_cleared_and_grows_like_any),
        arena_test(a_text_that_nothing_points_into_leaves_no_large_copies),
        arena_test(running_out_of_memory_is_a_status),
        arena_test(the_scanner_reads_words_numbers_and_strings),
        arena_test(the_scanner_stays_within_its_text_and_says_where_it_failed),
        arena_test(a_mistyped_name_gets_the_nearest_first),
        arena_test(messages_carry_no_control_codes),
        arena_test(a_file_is_replaced_whole_or_not_at_all),
        arena_test(a_replacement_reaches_the_disk_before_its_name),
        arena_test(an_interrupt_leaves_no_half_of_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
