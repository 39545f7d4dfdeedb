#include "random_value.h"
#include "unit.h"
#include "json/shared.h"

TEST(a_value_that_recurs_is_written_once)
{
    struct value *payload = json_parse(STR("{\"a\":[1]}"), NULL);
    struct value *event = OBJECT({"input", value_retain(payload)}, {"output", payload});
    struct json_sharer sharer = {0};
    struct buf text = {0};
    json_write_shared(&text, event, &sharer);
    assert_str(buf_str(&text), "{\"input\":{\"a\":[1]},\"output\":#1}");
    buf_free(&text);
    json_sharer_free(&sharer);
    value_release(event);
}

TEST(an_unknown_reference_is_refused)
{
    struct array_builder numbered = {0};
    assert_null(json_parse_shared(&STR("[[],#1]"), &numbered, NULL));
    array_discard(&numbered);
}

/* A value with lazy parts, of which the first may have been read. */
static struct value *random_payload(struct rng *rng)
{
    struct value *value = random_value(rng, 3), *text = json_text(value);
    value_replace(&value, json_parse_lazily(value_str(text), NULL));
    if (value_count(value) && rng_below(rng, 2))
        value_hash(value_part(value, 0));
    value_release(text);
    return value;
}

/* Each entry holds something new and something earlier. */
static struct value *random_series(struct rng *rng)
{
    struct array_builder series = {0};
    array_add(&series, random_value(rng, 2));
    for (size_t i = 1; i < 30; i++) {
        struct value *earlier = value_retain(series.list.items[rng_below(rng, i)]);
        array_add(&series,
                  OBJECT({"new", i % 2 ? random_value(rng, 2) : random_payload(rng)}, {"old", earlier}));
    }
    return array_finish(&series);
}

TEST(any_series_reads_back_after_a_noted_value)
{
    struct rng rng = rng_seeded(8);
    for (int round = 0; round < 50; round++) {
        struct value *series = random_series(&rng);
        struct json_sharer sharer = {0};
        struct array_builder numbered = {0};
        struct buf text = {0};
        json_sharer_note(&sharer, value_at(series, 3));
        json_numbered_note(&numbered, value_at(series, 3));
        for (size_t i = 0; i < series->count; i++, text.len = 0) {
            json_write_shared(&text, value_at(series, i), &sharer);
            struct str rest = buf_str(&text);
            struct value *read = json_parse_shared(&rest, &numbered, NULL);
            assert_true(value_equal(read, value_at(series, i)));
            assert_int_equal(rest.len, 0);
            value_release(read);
        }
        buf_free(&text);
        array_discard(&numbered);
        json_sharer_free(&sharer);
        value_release(series);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_that_recurs_is_written_once),
        cmocka_unit_test(an_unknown_reference_is_refused),
        cmocka_unit_test(any_series_reads_back_after_a_noted_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
