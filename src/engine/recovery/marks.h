/* Which visits of a history a frame tree rests on. Private to src/engine. */
#pragma once

#include "engine/frame.h"
#include "engine/recovery/trace.h"

/*
 * The frame's visit. A frame that has yet to enter its state has none, unless a rewind has left it the child
 * of an earlier one.
 */
uint32_t frame_visit(const struct trace *trace, const struct frame *frame);

/* Sets `marks[visit]` for each visit that led to the tree's frames, or is part of what they keep. */
void marks_of_tree(bool *marks, const struct trace *trace, const struct frame_tree *tree);
