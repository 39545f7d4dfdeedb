/*
 * A history, indexed by visits. A visit is one entry of a state, and is known by its StateEntered event. An
 * attempt is one run of a Parallel's or Map's branches, and is known by its StateStarted event. A scope is
 * the top level or one branch of an attempt; its visits form a chain by previousEventId, which a rewind
 * forks.
 */
#pragma once

#include "asl/machine.h"
#include "base/error.h"
#include "engine/event.h"
#include "json/set.h"

#define CHILD_NAME_TAKEN "StepFunctions.ExecutionAlreadyExistsException"

struct trace_entry {
    enum event_type type;
    uint32_t previous, link;
    int64_t time_ms;
    bool holds_details, has_verdicts;
    struct details details;

    /* For a visit or a MapIterationStarted: its scope, and the latest event that shows it as open. */
    uint32_t attempt, index, earlier_in_attempt, touched;

    /* For a visit. Each id is that of the latest such event, or 0. */
    struct value *name;
    enum state_type state_type;
    uint32_t exited, inner_attempt, result, submitted;
    uint32_t last_submitted;  /* in any attempt */
    bool has_run_succeeded;   /* its latest Map Run has */
    bool has_unawaited_child; /* its result names an execution that it started and did not wait for */

    uint32_t namesake; /* the latest earlier visit of its state in another scope */

    uint32_t last_member; /* of an attempt: the head of its list by `earlier_in_attempt` */

    /* For an exit. */
    bool assigns, ends_scope;
    uint32_t earlier_assigning; /* an exit of its chain; any between them assigned only what this one does */
    struct value *next;         /* the state's name, unless it is the one that Next gives */
    uint32_t culprit;           /* if an error was caught: the visit in which it arose */
};

/* A trace starts zeroed except for `read`. Large payloads are not held, and are read again when needed. */
struct trace {
    bool (*read)(struct trace *trace, uint32_t id, struct details *details, struct error *error);

    VECTOR(struct trace_entry) entries;
    struct value_set names;         /* of the states that were entered */
    VECTOR(uint32_t) latest_visits; /* in the order of `names` */
    size_t held_bytes;
    bool has_failed;
    struct error error;
};

/* Events must be added in order, from the first. */
void trace_add(struct trace *trace, const struct event *event);
void trace_free(struct trace *trace);

/* All zeros for an id that is not there. */
const struct trace_entry *trace_at(const struct trace *trace, uint32_t id);

/* NULL if the detail is absent, or if `has_failed` has been set. */
struct value *trace_detail(struct trace *trace, uint32_t id, size_t position);

/* The visit that holds this one's scope, or 0. */
uint32_t trace_owner(const struct trace *trace, uint32_t visit);

/* The exit that led to this visit within its scope, or 0. */
uint32_t trace_exit_before(const struct trace *trace, uint32_t visit);

/* The latest exit of the chain that assigned variables, which may be this one, or 0. */
uint32_t trace_assigning(const struct trace *trace, uint32_t exit);
bool trace_is_closed(const struct trace *trace, uint32_t visit);

/* Where each scope of the attempt last stood: a visit, a MapIterationStarted or 0. The caller frees it. */
uint32_t *trace_scopes(const struct trace *trace, uint32_t attempt, uint32_t *count);

/* "Each[3] > Charge" */
void trace_write_place(struct buf *out, const struct trace *trace, uint32_t visit);

/* The visit whose error led to the failure in `failed`; `caught` is the exit that took it, or 0 if it is
 * `failed`. */
uint32_t trace_cause(const struct trace *trace, const struct machine *machine, uint32_t failed,
                     uint32_t *caught);

/* Finds the last visit that a name, a place or "#<event id>" means. If that is ambiguous or missing, returns
 * 0, and `refusal` says why. */
uint32_t trace_find_visit(const struct trace *trace, struct str wanted, struct buf *refusal);
