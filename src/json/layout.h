/* What the files of src/json share about how values are allocated. */
#pragma once

#include "json/value.h"

/* A new value with one reference, and `contents_size` uninitialised bytes after its header. */
struct value *value_allocate(enum value_kind kind, size_t count, size_t contents_size);

/* `escaped_size` is escape_size(text), for callers that already know it. */
struct value *value_string_sized(struct str text, size_t escaped_size);

/* The bytes that an array's items take, or an object's members and their index. */
size_t value_parts_size(enum value_kind kind, size_t count);

/* A container that has only its compact text. The other arguments are as in struct skimmed. */
struct value *value_lazy(struct str text, uint32_t count, uint16_t depth, uint32_t numbered);

/* These two functions are for a container whose form is not HOLDS_PARTS. */
struct str value_lazy_text(const struct value *container);
uint32_t value_lazy_numbered(const struct value *container);
