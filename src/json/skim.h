/* Checks and measures an array or an object without making values of its parts. Private to src/json. */
#pragma once

#include "base/buf.h"

struct skimmed {
    struct str text;   /* compact; it is part of the source, or else in `compacted` */
    uint32_t count;    /* of its items or members */
    uint32_t numbered; /* how many numbers it takes in shared JSON */
    uint16_t depth;
    struct buf compacted;
};

/*
 * Takes a container from the start of `source`, if its text is, apart from spaces, just what json_write would
 * give. So it declines bad JSON, repeated keys and unusual escapes, and leaves those to the parser.
 */
bool json_skim(struct str *source, int depth_max, struct skimmed *skimmed);
