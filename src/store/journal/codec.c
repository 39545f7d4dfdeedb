#include "store/journal/codec.h"

static void skip(struct codec *codec, size_t len)
{
    codec->in = str_slice(codec->in, len, codec->in.len);
}

static void code_u64(struct codec *codec, uint64_t *number)
{
    if (codec->out) {
        uint64_t rest = *number;
        for (; rest >= 0x80; rest >>= 7)
            buf_add_char(codec->out, (char)(rest | 0x80));
        buf_add_char(codec->out, (char)rest);
        return;
    }
    *number = 0;
    for (unsigned shift = 0; !codec->failed && codec->in.len && shift < 64; shift += 7) {
        uint64_t byte = (unsigned char)codec->in.data[0];
        skip(codec, 1);
        *number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return;
    }
    *number = 0;
    codec->failed = true;
}

void code_u32(struct codec *codec, uint32_t *number)
{
    uint64_t wide = *number;
    code_u64(codec, &wide);
    *number = (uint32_t)wide;
}

void code_i64(struct codec *codec, int64_t *number)
{
    uint64_t zigzag = (uint64_t)*number << 1 ^ (*number < 0 ? UINT64_MAX : 0);
    code_u64(codec, &zigzag);
    *number = (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

uint32_t code_below(struct codec *codec, size_t number, size_t bound)
{
    uint64_t wide = number;
    code_u64(codec, &wide);
    codec->failed |= wide >= bound;
    return wide < bound ? (uint32_t)wide : 0;
}

void code_value(struct codec *codec, struct value **value)
{
    if (codec->out) {
        if (*value)
            json_write_shared(codec->out, *value, &codec->sharer);
        buf_add_char(codec->out, '\0');
        return;
    }
    bool is_present = !codec->failed && codec->in.len && codec->in.data[0];
    value_replace(value, is_present ? json_parse_shared(&codec->in, &codec->numbered, codec->sharer.external)
                                    : NULL);
    codec->failed |= (is_present && !*value) || !str_drop_prefix(&codec->in, STR("\0"));
}

static void note_large_parts(struct json_external *external, const struct value *value)
{
    if (!external || value->size < external->large_bytes)
        return;
    for (size_t i = 0; value->form == HOLDS_PARTS && i < value_count(value); i++)
        note_large_parts(external, value_part(value, i));
    external->note_written(external, value);
}

void code_source(struct codec *codec, struct value **text, struct value **parsed)
{
    size_t len = code_below(codec, value_str(*text).len, codec->out ? UINT32_MAX : codec->in.len);
    if (codec->out) {
        buf_add(codec->out, value_str(*text));
        json_sharer_note(&codec->sharer, *text);
        json_sharer_note(&codec->sharer, *parsed);
        note_large_parts(codec->sharer.external, *parsed);
        return;
    }
    struct value *value = len <= codec->in.len ? json_parse(str_slice(codec->in, 0, len), NULL) : NULL;
    if (!value) {
        codec->failed = true;
        return;
    }
    value_replace(parsed, value);
    value_replace(text, value_string(str_slice(codec->in, 0, len)));
    skip(codec, len);
    json_numbered_note(&codec->numbered, *text);
    json_numbered_note(&codec->numbered, *parsed);
}

void codec_free(struct codec *codec)
{
    json_sharer_free(&codec->sharer);
    array_discard(&codec->numbered);
}
