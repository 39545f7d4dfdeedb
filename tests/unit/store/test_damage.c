/* Data that cannot be used is refused with its reason. */
#include "store/disk.h"
#include "store/journal/record.h"

#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

/* The formatter cannot lay out JSON(). */
// clang-format off

static void change_database(const char *sql)
{
    struct buf path = {0};
    sqlite3 *db;
    disk_close();
    buf_printf(&path, "%s/pawl.db", disk.directory);
    assert_int_equal(sqlite3_open(buf_text(&path), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
    buf_free(&path);
}

/* Records 512, 768 and 1024, of which only the first is a snapshot. */
static struct run *stored_run(void)
{
    struct run *run =
        run_new(JSON({"StartAt": "M", "States": {"M": {"Type": "Map", "End": true,
                      "ItemProcessor": {"StartAt": "T",
                      "States": {"T": {FUNCTION, "Retry": [{"ErrorEquals": ["E"]}], "End": true}}}}}}));
    disk_adopt(run);
    run_start(run, "[1, 2, [3]]", JSON({"T 2": [{"error": "E"}]}));
    for (int i = 0; i < 2; i++) {
        disk_save(run);
        assert_true(run_advance(run, NEVER_MS));
    }
    disk_reload(run);
    return run;
}

static bool ignore_event(void *context, const struct event *event)
{
    (void)context, (void)event;
    return true;
}

TEST(a_damaged_record_is_named)
{
    static const char *const damage[] = {
        "body = substr(body, 1, length(body) - 1)",
        "body = substr(body, 1, 5)",
        "body = x''",
        "body = zeroblob(length(body))",
        "body = (SELECT body FROM journal WHERE id = 768)",
        "previous = 1024",
        "previous = 512",
        "first_event = first_event - 1",
        "id = 99",
    };
    struct run *run = stored_run();
    uint32_t count = run->execution.event_count;
    change_database("CREATE TABLE whole AS SELECT * FROM journal");
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        struct value *sql = value_printf("DELETE FROM journal; INSERT INTO journal SELECT * FROM whole; "
                                         "UPDATE journal SET %s WHERE id = 1024",
                                         damage[i]);
        change_database(value_str(value_keep(&run->arena, sql)).data);
        disk_open();
        struct error loading, reading;
        if (disk_load(run, &loading))
            fail_msg("loaded despite %s", damage[i]);
        assert_string_equal(loading.message, "journal record 1024 is damaged or missing");
        assert_false(
            journal_read_events(disk.store, &disk.journal.row, 1, count, ignore_event, NULL, &reading));
        assert_string_equal(reading.message, loading.message);
    }
}

static bool makes_sense(const struct run *run, struct str body)
{
    struct execution execution;
    struct parent_slots parents = {0};
    execution_init(&execution);
    execution.workflow = &run->workflow;
    bool applied = record_apply(body, &execution, &parents, NULL) &&
                   frame_tree_relink(&execution.frames, parents.by_slot.items);
    free(parents.by_slot.items);
    execution_free(&execution);
    return applied;
}

TEST(a_cut_or_garbled_body_is_read_safely)
{
    struct run *run = stored_run();
    struct buf body = {0};
    record_write(&body, RECORD_OPENING | RECORD_SNAPSHOT, &run->execution, &run->history, 0, NULL);
    assert_true(makes_sense(run, buf_str(&body)));
    for (size_t i = 0; i < body.len; i++) {
        assert_false(makes_sense(run, (struct str){body.data, i}));
        for (int bit = 1; bit < 256; bit <<= 1) {
            body.data[i] = (char)(body.data[i] ^ bit);
            makes_sense(run, buf_str(&body)); /* either answer will do; the sanitizers judge */
            body.data[i] = (char)(body.data[i] ^ bit);
        }
    }
    buf_free(&body);
}

TEST(an_event_of_any_time_is_read_and_shown)
{
    static const struct {
        int64_t ms;
        const char *shown;
    } times[] = {{INT64_MIN, "-9223372036854775.808"}, {INT64_MAX, "9223372036854775.807"}, {-999, "-0.999"},
                 {-1500, "-1.500"}};
    struct run *run = stored_run();
    for (size_t i = 0; i < COUNT_OF(times); i++)
        run->history.events.items[i].time_ms = times[i].ms;
    struct buf text = {0};
    record_write(&text, RECORD_SNAPSHOT, &run->execution, &run->history, 0, NULL);
    struct outcome read = {0};
    uint32_t next_event;
    assert_true(record_read_events(buf_str(&text), 1, COUNT_OF(times), &read, &next_event, NULL));
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        text.len = 0;
        epoch_seconds_write(&text, read.events.items[i].time_ms);
        assert_str(buf_str(&text), times[i].shown);
    }
    outcome_free(&read);
    buf_free(&text);
}

static bool accepts_empty_slot(struct str number)
{
    struct execution execution;
    execution_init(&execution);
    struct buf body = {0};
    record_write(&body, RECORD_SNAPSHOT, &execution, &(struct outcome){0}, 0, NULL);
    body.data[body.len - 1] = 1; /* the count of frames */
    buf_add(&body, number);
    buf_add_char(&body, 0);
    bool is_accepted = record_apply(buf_str(&body), &execution, &(struct parent_slots){0}, NULL);
    buf_free(&body);
    execution_free(&execution);
    return is_accepted;
}

TEST(a_slot_that_could_not_be_saved_again_is_refused)
{
    assert_true(accepts_empty_slot(STR("\xfd\xff\xff\x07")));
    assert_false(accepts_empty_slot(STR("\xfe\xff\xff\x07")));
}

/* The names and contents of the directory's files, each of which must be private. */
static struct buf read_directory(void)
{
    struct buf all = {0};
    glob_t files;
    buf_printf(&all, "%s/*", disk.directory);
    assert_int_equal(glob(buf_text(&all), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct stat status;
        assert_int_equal(stat(files.gl_pathv[i], &status), 0);
        assert_int_equal(status.st_mode & 077, 0);
        buf_add_text(&all, files.gl_pathv[i]);
        FILE *file = fopen(files.gl_pathv[i], "rb");
        all.len += fread(buf_reserve(&all, (size_t)status.st_size), 1, (size_t)status.st_size, file);
        assert_int_equal(fclose(file), 0);
    }
    globfree(&files);
    return all;
}

TEST(a_newer_format_is_refused_untouched)
{
    stored_run();
    change_database("PRAGMA user_version = 99");
    struct buf before = read_directory();
    struct error error;
    assert_int_equal(store_open(&disk.store, disk.directory, (struct store_access){.writes = true}, &error), STORE_UNUSABLE);
    assert_non_null(strstr(error.message, "written by a newer pawl, in format 99"));
    struct buf after = read_directory();
    assert_true(str_equal(buf_str(&before), buf_str(&after)));
    buf_free(&before);
    buf_free(&after);
}

TEST(a_second_owner_is_refused)
{
    struct store *second;
    struct error error;
    assert_int_equal(store_open(&second, disk.directory, (struct store_access){.writes = true}, &error), STORE_OWNED);
    assert_non_null(strstr(error.message, "another pawl process is using it"));
    assert_ending(stored_run(), "RUNNING");
}

TEST(a_damaged_link_never_shortens_a_page)
{
    struct run *run = stored_run();
    struct error error;
    change_database("UPDATE journal SET first_event = 1000 WHERE id = 768");
    disk_open();
    assert_false(journal_read_events(disk.store, &disk.journal.row, 1, run->execution.event_count,
                                     ignore_event, NULL, &error));
    assert_non_null(strstr(error.message, "damaged"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FIXTURE(a_damaged_record_is_named),
        TEST_IN_FIXTURE(a_cut_or_garbled_body_is_read_safely),
        TEST_IN_FIXTURE(an_event_of_any_time_is_read_and_shown),
        cmocka_unit_test(a_slot_that_could_not_be_saved_again_is_refused),
        TEST_IN_FIXTURE(a_newer_format_is_refused_untouched),
        TEST_IN_FIXTURE(a_second_owner_is_refused),
        TEST_IN_FIXTURE(a_damaged_link_never_shortens_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
