#include "json/skim.h"

#include "base/utf8.h"
#include "json/escape.h"
#include "json/shared.h"
#include "json/tokens.h"

/* The keys of all open objects. Each is compared with its siblings, so their number must be small. */
enum { KEYS_MAX = 128 };

struct skimmer {
    const char *end;
    const char *uncopied; /* where the text since the last space begins */
    int depth, depth_max;
    struct skimmed *skimmed;
    size_t key_count;
    struct str keys[KEYS_MAX];
};

/* Each function below returns the end of what it has passed, or NULL if it declines. */

static bool is_at(const struct skimmer *skimmer, const char *at, char expected)
{
    return at < skimmer->end && *at == expected;
}

static const char *drop_space(struct skimmer *skimmer, const char *at)
{
    buf_add(&skimmer->skimmed->compacted, (struct str){skimmer->uncopied, (size_t)(at - skimmer->uncopied)});
    while (at < skimmer->end && json_is_space(*at))
        at++;
    return skimmer->uncopied = at;
}

static inline const char *skim_space(struct skimmer *skimmer, const char *at)
{
    return at < skimmer->end && json_is_space(*at) ? drop_space(skimmer, at) : at;
}

/* `length` is set to that of the string without its escapes. */
static inline const char *skim_string(const char *at, const char *end, size_t *length)
{
    const char *start = ++at;
    size_t escapes = 0;
    while ((at += escape_plain_run(at, end)) < end && *at != '"') {
        bool is_escape = *at == '\\' && end - at >= 2 && escape_meanings[(unsigned char)at[1]];
        size_t size = is_escape    ? 2
                      : *at & 0x80 ? utf8_valid_length((struct str){at, (size_t)(end - at)})
                                   : 0;
        if (!size)
            return NULL;
        at += size;
        escapes += is_escape;
    }
    *length = (size_t)(at - start) - escapes;
    return at < end ? at + 1 : NULL;
}

/* `seen` has a bit for each of the object's keys so far, which spares most of the comparisons. */
static const char *skim_key(struct skimmer *skimmer, const char *at, size_t first_key, uint64_t *seen)
{
    size_t length;
    const char *end = is_at(skimmer, at, '"') ? skim_string(at, skimmer->end, &length) : NULL;
    if (!end || skimmer->key_count == KEYS_MAX)
        return NULL;
    struct str key = {at, (size_t)(end - at)};
    uint64_t bit = UINT64_C(1) << (key.len + (size_t)at[1] * 7 + (size_t)end[-2] * 3) % 64;
    for (size_t i = first_key; *seen & bit && i < skimmer->key_count; i++) {
        if (str_equal(skimmer->keys[i], key))
            return NULL;
    }
    *seen |= bit;
    skimmer->keys[skimmer->key_count++] = key;
    end = skim_space(skimmer, end);
    return is_at(skimmer, end, ':') ? skim_space(skimmer, end + 1) : NULL;
}

static inline const char *skim_scalar(struct skimmer *skimmer, const char *at)
{
    struct str rest = {at, (size_t)(skimmer->end - at)};
    if (is_at(skimmer, at, '"')) {
        size_t length = 0;
        at = skim_string(at, skimmer->end, &length);
        skimmer->skimmed->numbered += length >= JSON_NUMBERED_STRING_MIN;
        return at;
    }
    if (rest.len && *at > '9')
        return str_drop_prefix(&rest, STR("true")) || str_drop_prefix(&rest, STR("false")) ||
                       str_drop_prefix(&rest, STR("null"))
                   ? rest.data
                   : NULL;
    return json_pass_number(&at, skimmer->end) ? NULL : at;
}

static const char *skim_container(struct skimmer *skimmer, const char *at)
{
    bool is_object = *at == '{';
    char closing = is_object ? '}' : ']';
    size_t first_key = skimmer->key_count;
    uint64_t seen = 0;
    uint32_t count = 0;
    if (++skimmer->depth > skimmer->depth_max)
        return NULL;
    if (skimmer->depth > skimmer->skimmed->depth)
        skimmer->skimmed->depth = (uint16_t)skimmer->depth;
    at = skim_space(skimmer, at + 1);
    for (; !is_at(skimmer, at, closing); count++) {
        if (count && !is_at(skimmer, at, ','))
            return NULL;
        at = count ? skim_space(skimmer, at + 1) : at;
        if (is_object && !(at = skim_key(skimmer, at, first_key, &seen)))
            return NULL;
        at = is_at(skimmer, at, '{') || is_at(skimmer, at, '[') ? skim_container(skimmer, at)
                                                                : skim_scalar(skimmer, at);
        if (!at)
            return NULL;
        at = skim_space(skimmer, at);
    }
    skimmer->depth--;
    skimmer->key_count = first_key;
    skimmer->skimmed->count = count; /* the outermost ends last */
    skimmer->skimmed->numbered++;
    return at + 1;
}

bool json_skim(struct str *source, int depth_max, struct skimmed *skimmed)
{
    struct skimmer skimmer; /* its keys are too many to zero */
    skimmer.end = source->data + source->len;
    skimmer.uncopied = source->data;
    skimmer.depth = 0;
    skimmer.depth_max = depth_max;
    skimmer.skimmed = skimmed;
    skimmer.key_count = skimmed->compacted.len = skimmed->numbered = skimmed->depth = 0;
    const char *end = skim_container(&skimmer, source->data);
    if (!end)
        return false;
    skimmed->text = (struct str){skimmer.uncopied, (size_t)(end - skimmer.uncopied)};
    if (skimmed->compacted.len) {
        buf_add(&skimmed->compacted, skimmed->text);
        skimmed->text = buf_str(&skimmed->compacted);
    }
    *source = (struct str){end, (size_t)(skimmer.end - end)};
    return true;
}
