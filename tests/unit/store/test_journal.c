#include "engine/generated.h"
#include "store/disk.h"

/* The formatter cannot lay out JSON(). */
// clang-format off

struct page {
    struct run *run;
    uint32_t next;
    int direction;
};

static bool compare_event(void *context, const struct event *event)
{
    struct page *page = context;
    struct buf found = {0}, wanted = {0};
    event_write(&found, event, true);
    event_write(&wanted, run_event(page->run, page->next), true);
    assert_string_equal(buf_text(&found), buf_text(&wanted));
    buf_free(&found);
    buf_free(&wanted);
    page->next += (uint32_t)page->direction;
    return true;
}

static void assert_page(struct run *run, uint32_t from, uint32_t to)
{
    struct page page = {run, from, from > to ? -1 : 1};
    struct error error;
    assert_true(journal_read_events(disk.store, &disk.journal.row, from, to, compare_event, &page, &error));
    assert_int_equal(page.next, to + (uint32_t)page.direction);
}

static void assert_pages(struct run *run, struct rng *rng)
{
    uint32_t count;
    struct error error;
    assert_true(journal_count_events(disk.store, &disk.journal.row, &count, &error));
    assert_int_equal(count, run->history.events.count);
    assert_page(run, 1, count);
    assert_page(run, count, 1);
    for (int i = 0; i < 10; i++) {
        uint32_t low = 1 + (uint32_t)rng_below(rng, count), high = low + (uint32_t)rng_below(rng, 9);
        high = high < count ? high : count;
        assert_page(run, i % 2 ? low : high, i % 2 ? high : low);
    }
}

static void assert_queue_is_stored(const struct run *run)
{
    size_t queued = 0;
    for (const struct frame *frame = run->execution.frames.root; frame; frame = frame_walk_next(frame))
        queued += frame->phase == PHASE_QUEUED && !frame->frozen;
    struct queued_task *tasks = mem_zeroed(queued + 1, sizeof *tasks);
    size_t count;
    struct error error;
    assert_true(store_list_queued(disk.store, STR("arn:aws:states:us-east-1:123456789012:activity:a"), queued + 1, tasks, &count, &error));
    assert_int_equal(count, queued);
    for (size_t i = 0; i < count; i++)
        assert_non_null(execution_attempt(&run->execution, tasks[i].attempt));
    free(tasks);
}

static struct run *finish(struct run *run)
{
    while (generated_advance(run, true))
        continue;
    return run;
}

TEST(reloading_changes_nothing)
{
    for (uint64_t seed = 0; seed < 60; seed++, runs_free(NULL)) {
        struct rng rng = rng_seeded(~seed);
        uint32_t budget = (uint32_t[]){0, 2, 7, 1000}[seed % 4];
        struct run *run = generated_run(seed, budget, true);
        disk_adopt(run);
        while (generated_advance(run, true)) {
            if (rng_below(&rng, 3) == 0)
                disk_save(run);
            if (rng_below(&rng, 12) == 0) {
                disk_reload(run);
                assert_queue_is_stored(run);
            }
        }
        disk_reload(run);
        assert_well_formed(run);
        assert_pages(run, &rng);
        if (!str_equal(run_history(run), run_history(finish(generated_run(seed, budget, true)))))
            fail_msg("seed %d gives another history when it is reloaded", (int)seed);
        assert_true(
            value_equal(run->execution.output, finish(generated_run(seed, 1000, false))->execution.output));
    }
}

static struct run *new_map(void)
{
    struct run *run =
        run_new(JSON({"StartAt": "M", "States": {"M": {"Type": "Map", "MaxConcurrency": 4, "End": true,
                      "ItemProcessor": {"StartAt": "T", "States": {"T": {FUNCTION, "End": true}}}}}}));
    disk_adopt(run);
    return run;
}

static size_t bytes_per_item(size_t width)
{
    struct run *run = new_map();
    struct buf input = {0};
    for (size_t i = 0; i < width; i++)
        buf_printf(&input, "%c%zu%s", i ? ',' : '[', 1000 + i, i + 1 < width ? "" : "]");
    run_start(run, buf_text(&input), NULL);
    buf_free(&input);
    size_t bytes = disk_save(run);
    while (run_advance(run, NEVER_MS))
        bytes += disk_save(run);
    assert_int_equal(value_count(run->execution.output), width);
    return bytes / width;
}

TEST(a_step_costs_the_same_in_a_map_of_any_width)
{
    size_t narrow = bytes_per_item(50), wide = bytes_per_item(2000);
    assert_in_range(wide, narrow / 2, narrow * 5 / 4);
}

/* Each item is given the whole input, and is stored in a commit of its own. */
static size_t bytes_per_item_with_input(size_t width, size_t reloads_every)
{
    struct rng rng = rng_seeded(width);
    struct run *run = run_new(JSON({"StartAt": "M", "States": {"M": {"Type": "Map", "MaxConcurrency": 4, "End": true,
        "ItemSelector": {"all.$": "$", "one.$": "$$.Map.Item.Value"},
        "ItemProcessor": {"StartAt": "T", "States": {"T": {FUNCTION, "Parameters": {"n.$": "$.one"}, "End": true}}}}}}));
    disk_adopt(run);
    struct buf input = {0};
    for (size_t i = 0; i < width; i++)
        buf_printf(&input, "%c\"%0100zu\"%s", i ? ',' : '[', i, i + 1 < width ? "" : "]");
    run_start(run, buf_text(&input), NULL);
    buf_free(&input);
    size_t bytes = disk_save(run);
    while (run_advance(run, NEVER_MS)) {
        bytes += disk_save(run);
        if (rng_below(&rng, reloads_every) == 0)
            disk_reload(run);
    }
    disk_reload(run);
    assert_int_equal(value_count(run->execution.output), width);
    assert_pages(run, &rng);
    return bytes / width;
}

TEST(a_large_value_is_not_stored_again_in_each_record)
{
    size_t narrow = bytes_per_item_with_input(50, SIZE_MAX);
    assert_in_range(bytes_per_item_with_input(400, SIZE_MAX), narrow / 2, narrow * 5 / 4);
    assert_in_range(bytes_per_item_with_input(100, 10), narrow / 2, narrow * 2);
}

/* A long number is large, but is never written as a reference within its record. */
TEST(an_input_that_is_passed_on_is_not_stored_in_each_commit)
{
    enum { PAYLOAD_BYTES = 50000 };
    static const char *const quotes[] = {"\"", ""};
    for (size_t i = 0; i < COUNT_OF(quotes); i++, runs_free(NULL)) {
        struct rng rng = rng_seeded(i);
        struct run *run = run_new(JSON({"StartAt": "A", "States": {
            "A": {FUNCTION, "Parameters": {"a.$": "$.a"}, "ResultPath": null, "Next": "B"},
            "B": {FUNCTION, "Parameters": {}, "ResultPath": "$.b", "Next": "C"},
            "C": {FUNCTION, "Parameters": {}, "ResultPath": "$.c", "End": true}}}));
        disk_adopt(run);
        run_start(run, value_str(value_keep(&run->arena, value_printf("{\"a\": %s1%0*d%s}", quotes[i], PAYLOAD_BYTES, 0, quotes[i]))).data, JSON({"A": [{"return": 1}]}));
        disk_save(run);
        size_t bytes = 0;
        while (run_advance(run, NEVER_MS))
            bytes += disk_save(run);
        assert_in_range(bytes, PAYLOAD_BYTES, 2 * PAYLOAD_BYTES + 5000);
        disk_reload(run);
        assert_int_equal(value_field(run->execution.input, "a")->size, PAYLOAD_BYTES + 1 + 2 * strlen(quotes[i]));
        assert_pages(run, &rng);
    }
}

TEST(a_record_holds_a_payload_once)
{
    enum { PAYLOAD_BYTES = 50000 };
    struct run *run = new_map();
    run_play(run,
             value_str(value_keep(&run->arena, value_printf("[{\"a\": \"%0*d\"}]", PAYLOAD_BYTES, 0))).data,
             NULL);
    assert_true(run_history(run).len > 8 * (size_t)PAYLOAD_BYTES);
    assert_in_range(disk_save(run), PAYLOAD_BYTES, PAYLOAD_BYTES + 2000);
    disk_commit();
    assert_page(run, 1, run->execution.event_count);
}

TEST(large_events_that_share_nothing_take_several_records)
{
    enum { TEXT_BYTES = 40000 };
    struct rng rng = rng_seeded(1);
    struct run *run = run_new(JSON({"StartAt": "P", "States": {
        "P": {"Type": "Pass", "Next": "C",
              "Parameters": {"n.$": "States.MathAdd($.n, 1)", "text.$": "States.Format('{}.', $.text)"}},
        "C": {"Type": "Choice", "Choices": [{"Variable": "$.n", "NumericLessThan": 30, "Next": "P"}], "Default": "T"},
        "T": {FUNCTION, "End": true}}}));
    disk_adopt(run);
    run->budget = 100000;
    run_start(run, value_str(value_keep(&run->arena, value_printf("{\"n\": 0, \"text\": \"%0*d\"}", TEXT_BYTES, 0))).data, NULL);
    disk_reload(run);
    assert_true(disk.journal.row.last_record != disk.journal.row.first_record);
    assert_pages(run, &rng);
    while (run_advance(run, NEVER_MS))
        disk_reload(run);
    assert_int_equal(value_integer_or(value_field(run->execution.output, "n"), 0), 30);
    assert_int_equal(value_integer_or(value_field(run->execution.input, "n"), 1), 0);
    assert_pages(run, &rng);
}

TEST(a_result_deeper_than_any_payload_is_loaded)
{
    char nested[2 * JSON_DEPTH_MAX + 1] = {0};
    memset(nested, ']', sizeof nested - 1);
    memset(nested, '[', JSON_DEPTH_MAX);
    struct run *run =
        run_new(JSON({"StartAt": "P", "States": {"P": {"Type": "Parallel", "End": true,
                      "Branches": [{"StartAt": "S", "States": {"S": {"Type": "Succeed"}}}]}}}));
    disk_adopt(run);
    run->budget = 1;
    run_start(run, nested, NULL);
    do
        disk_reload(run);
    while (run_advance(run, NEVER_MS));
    assert_ending(run, "FAILED States.DataLimitExceeded");
}

TEST(a_call_in_flight_is_reported_lost_after_a_restart)
{
    struct run *run = new_map();
    struct error error;
    run_start(run, "[1, 2]", NULL);
    disk_reload(run);
    disk_close();
    disk_open();
    assert_true(disk_load(run, &error));
    assert_int_equal(disk.journal.row.wake_ms, 0);
    assert_true(run_apply(run, (struct stimulus){.kind = STIMULUS_RELOADED}));
    assert_int_equal(run->history.effects.count, 4);
    assert_int_equal(run->history.effects.items[3].kind, EFFECT_LOST_CALL);
    assert_calls(run, "T T");
}

TEST(the_history_may_fill_at_any_point)
{
    for (uint32_t limit = 20; limit < 100; limit++, runs_free(NULL)) {
        struct run *run = generated_run(limit % 8, 1, true);
        run->rules.history_events_max = limit;
        disk_adopt(run);
        while (run_advance(run, NEVER_MS) || run_redrive(run, NULL))
            disk_save(run);
        disk_reload(run);
        assert_queue_is_stored(run);
        assert_in_range(run->execution.event_count, run->execution.status == STATUS_SUCCEEDED ? 1 : limit - 1,
                        limit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FIXTURE(reloading_changes_nothing),
        TEST_IN_FIXTURE(a_step_costs_the_same_in_a_map_of_any_width),
        TEST_IN_FIXTURE(a_large_value_is_not_stored_again_in_each_record),
        TEST_IN_FIXTURE(an_input_that_is_passed_on_is_not_stored_in_each_commit),
        TEST_IN_FIXTURE(a_record_holds_a_payload_once),
        TEST_IN_FIXTURE(large_events_that_share_nothing_take_several_records),
        TEST_IN_FIXTURE(a_result_deeper_than_any_payload_is_loaded),
        TEST_IN_FIXTURE(a_call_in_flight_is_reported_lost_after_a_restart),
        TEST_IN_FIXTURE(the_history_may_fill_at_any_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
