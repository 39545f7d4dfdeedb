#include "random_value.h"
#include "unit.h"
#include "json/json.h"

static void assert_rewritten(const char *text, const char *expected)
{
    struct value *value = json_parse(str_of(text), NULL);
    assert_json(value, expected);
    value_release(value);
}

TEST(values_pass_through_unchanged)
{
    static const char *const texts[] = {
        "[123456789012345678901234567890,9007199254740993,0.1,1.10,-0,1E+2,1e999]",
        "\"a\\u0000b\\n\\\"\\\\\"",
        "\"é😀\"",
        "[\"\\ud800\",\"\\udc00\\ud800x\"]",
        "{\"\":{\"\":[]},\"\\u0000\":{}}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_rewritten(texts[i], texts[i]);
}

TEST(spacing_and_escapes_are_normalised)
{
    assert_rewritten(" {\r\n\t\"a\" : [ 1 , \"\\ud83d\\uDE00\\/\\u0041\" ] } ", "{\"a\":[1,\"😀/A\"]}");
}

TEST(a_repeated_key_keeps_its_last_value_and_can_be_noted)
{
    struct json_repeats repeats = {0};
    struct value *value =
        json_parse_noting_repeats(STR("[{\"a\":1,\"b\":2,\"a\":3},{\"a\":4}]"), NULL, &repeats);
    assert_json(value, "[{\"a\":3,\"b\":2},{\"a\":4}]");
    assert_int_equal(repeats.list.count, 1);
    assert_ptr_equal(repeats.list.items[0].object, value_at(value, 0));
    assert_json(repeats.list.items[0].key, "\"a\"");
    value_release(repeats.list.items[0].object);
    value_release(repeats.list.items[0].key);
    free(repeats.list.items);
    value_release(value);
}

TEST(refuses_what_is_not_json)
{
    static const char *const texts[] = {
        "",           " ",
        "01",         "1.",
        ".5",         "+1",
        "-",          "1e",
        "NaN",        "tru",
        "[1,]",       "[1 2]",
        "{\"a\":1,}", "{a:1}",
        "{\"a\"}",    "'a'",
        "\"a",        "\"\\x\"",
        "\"\\u12\"",  "\"\n\"",
        "\"\xff\"",   "\"\xed\xa0\x80\"",
        "1 2",        "[#0]",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (json_parse(str_of(texts[i]), NULL))
            fail_msg("accepted '%s'", texts[i]);
    }
}

TEST(an_error_has_a_line_and_a_column)
{
    struct json_error error;
    assert_null(json_parse(STR("{\n \"é\": 1 2}"), &error));
    assert_string_equal(error.problem, "expected ',' or '}'");
    assert_int_equal(error.line, 2);
    assert_int_equal(error.column, 9);
}

TEST(nesting_stops_at_the_limit)
{
    char text[2 * (JSON_DEPTH_MAX + 1)];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    assert_null(json_parse((struct str){text, sizeof text}, NULL));
    struct value *deepest = json_parse((struct str){text + 1, sizeof text - 2}, NULL);
    assert_int_equal(deepest->depth, JSON_DEPTH_MAX);
    value_release(deepest);
}

TEST(any_value_reads_back)
{
    struct rng rng = rng_seeded(6);
    struct buf text = {0};
    for (int i = 0; i < 2000; i++, text.len = 0) {
        struct value *value = random_value(&rng, 3);
        (i % 2 ? json_write : json_write_pretty)(&text, value);
        struct value *read = json_parse(buf_str(&text), NULL);
        assert_true(value_equal(read, value));
        assert_int_equal(read->size, value->size);
        assert_int_equal(value_hash(read), value_hash(value));
        value_release(read);
        value_release(value);
    }
    buf_free(&text);
}

/* Returns whether the text is JSON. Nothing reads the lazy value's parts until the last comparison. */
static bool assert_lazy_agrees(struct str text)
{
    struct json_error error, lazy_error;
    struct value *value = json_parse(text, &error), *lazy = json_parse_lazily(text, &lazy_error);
    if (!value) {
        assert_null(lazy);
        assert_true(error.problem == lazy_error.problem && error.offset == lazy_error.offset);
        return false;
    }
    struct value *written = json_text(value), *lazily_written = json_text(lazy), *copy = value_copy(lazy);
    assert_true(value_equal(written, lazily_written));
    assert_true(lazy->size == value->size && lazy->depth == value->depth);
    assert_true(value_equal(copy, value) && value_equal(lazy, value));
    struct value *const all[] = {value, lazy, written, lazily_written, copy};
    value_release(value_array(all, COUNT_OF(all)));
    return true;
}

TEST(a_lazy_parse_gives_the_same_value_or_error)
{
    static const char *const texts[] = {"[{\"a\":1,\"a\":2}]",
                                        "[[{\"a\":1,\"\\u0061\":2}]]",
                                        "[[\"\\/\"],[\"\\u00e9\\n\"]]",
                                        "[[1,]]",
                                        "[{\"a\":1,}]",
                                        "[[,1]]",
                                        "[[01]]",
                                        "[[1 2]]",
                                        "[{\"a\" 1}]",
                                        "[[nul]]",
                                        "[[\"\xed\xa0\x80\"]]",
                                        "[[\"\t\"]]",
                                        "[[}]",
                                        "[[ ],{ }]",
                                        "[{\"\":1,\"\":2}]"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_lazy_agrees(str_of(texts[i]));
    struct rng rng = rng_seeded(9);
    struct buf text = {0};
    for (int i = 0; i < 6000; i++, text.len = 0) {
        struct value *value = random_value(&rng, 3);
        (i % 2 ? json_write : json_write_pretty)(&text, value);
        assert_true(assert_lazy_agrees(buf_str(&text)));
        text.data[rng_below(&rng, text.len)] = "[]{},:\"\\ 0e-\x80"[rng_below(&rng, 13)];
        assert_lazy_agrees(buf_str(&text));
        value_release(value);
    }
    for (int depth = JSON_DEPTH_MAX; depth <= JSON_DEPTH_MAX + 1; depth++, text.len = 0) {
        for (int i = 0; i < 2 * depth; i++)
            buf_add_char(&text, i < depth ? '[' : ']');
        assert_int_equal(assert_lazy_agrees(buf_str(&text)), depth == JSON_DEPTH_MAX);
    }
    buf_free(&text);
}

TEST(a_lazy_part_is_parsed_only_when_it_is_read)
{
    struct value *value = json_parse_lazily(STR("{\"a\": {\"b\": [1, \"\xc3\xa9\\n\"]}}"), NULL),
                 *text = json_text(value);
    const struct value *part = value_field(value, "a");
    assert_str(value_str(text), "{\"a\":{\"b\":[1,\"\xc3\xa9\\n\"]}}");
    assert_int_equal(part->form, HOLDS_TEXT);
    assert_int_equal(value_count(value_field(part, "b")), 2);
    assert_int_equal(part->form, HOLDS_TEXT_AND_PARTS);
    value_release(text);
    value_release(value);
}

TEST(long_strings_are_spelt_as_their_characters_are)
{
    static const char *const spellings[] = {"a",        "plain text",   "\\\"",    "\\\\", "\\n", "\\u0001",
                                            "\xc3\xa9", "\xed\x95\x9c", "\\ud800", "/",    "n"};
    struct rng rng = rng_seeded(10);
    struct buf spelt = {0}, meant = {0}, one = {0};
    for (int i = 0; i < 2000; i++, spelt.len = meant.len = 0) {
        size_t kinds = 1 + rng_below(&rng, COUNT_OF(spellings));
        buf_add_char(&spelt, '"');
        for (size_t count = rng_below(&rng, 150); count; count--, one.len = 0) {
            const char *spelling = spellings[rng_below(&rng, kinds)];
            buf_printf(&one, "\"%s\"", spelling);
            struct value *character = json_parse(buf_str(&one), NULL);
            buf_add_text(&spelt, spelling);
            buf_add(&meant, value_str(character));
            value_release(character);
        }
        buf_add_char(&spelt, '"');
        struct value *read = json_parse(buf_str(&spelt), NULL), *made = value_string(buf_str(&meant)),
                     *text = json_text(made);
        assert_true(value_equal(read, made) && read->size == spelt.len);
        assert_true(str_equal(value_str(text), buf_str(&spelt)));
        json_write_as_string(&one, made);
        value_replace(&read, json_parse(buf_str(&one), NULL));
        assert_true(value_equal(read, text));
        one.len = 0;
        value_release(value_array((struct value *[]){read, made, text}, 3));
    }
    buf_free(&spelt);
    buf_free(&meant);
    buf_free(&one);
}

TEST(damaged_text_is_read_or_refused_within_its_bounds)
{
    struct rng rng = rng_seeded(7);
    for (int i = 0; i < 3000; i++) {
        struct value *value = random_value(&rng, 2), *text = json_text(value);
        size_t len = i % 2 ? text->count : 1 + rng_below(&rng, text->count);
        char *damaged = memcpy(mem_alloc(len), value_str(text).data, len);
        damaged[rng_below(&rng, len)] = (char)rng_next(&rng);
        struct json_error error;
        value_replace(&value, json_parse((struct str){damaged, len}, &error));
        value_replace(&text, value ? json_text(value) : NULL);
        assert_true(value ? text->count == value->size : error.offset <= len);
        free(damaged);
        value_release(text);
        value_release(value);
    }
}

TEST(a_value_written_as_a_string_reads_back_as_its_text)
{
    struct rng rng = rng_seeded(7);
    for (int i = 0; i < 2000; i++) {
        struct value *value = random_value(&rng, i % 4), *text = json_text(value);
        struct buf written = {0}, expected = {0};
        json_write_as_string(&written, value);
        json_write(&expected, text);
        assert_true(str_equal(buf_str(&written), buf_str(&expected)));
        buf_free(&written);
        buf_free(&expected);
        value_release(text);
        value_release(value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_pass_through_unchanged),
        cmocka_unit_test(spacing_and_escapes_are_normalised),
        cmocka_unit_test(a_repeated_key_keeps_its_last_value_and_can_be_noted),
        cmocka_unit_test(refuses_what_is_not_json),
        cmocka_unit_test(an_error_has_a_line_and_a_column),
        cmocka_unit_test(nesting_stops_at_the_limit),
        cmocka_unit_test(any_value_reads_back),
        cmocka_unit_test(long_strings_are_spelt_as_their_characters_are),
        cmocka_unit_test(a_lazy_parse_gives_the_same_value_or_error),
        cmocka_unit_test(a_lazy_part_is_parsed_only_when_it_is_read),
        cmocka_unit_test(a_value_written_as_a_string_reads_back_as_its_text),
        cmocka_unit_test(damaged_text_is_read_or_refused_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
