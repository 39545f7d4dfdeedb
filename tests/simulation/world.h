/* What one seed decides: chance, the faults that may strike, and a digest of all that happens. */
#pragma once

#include "base/rng.h"
#include "base/time_text.h"
#include "json/json.h"

/* Things that are counted, so that a run shows what it tried. The faults come first. */
// clang-format off
#define HAPPENINGS(X) \
    X(TASK_ERROR, "task errors") X(WEBHOOK_ERROR, "webhook errors") X(SILENCE, "silent tasks") X(LOST_REPLY, "lost replies") \
    X(STOP, "stops") X(CRASH, "crashes") X(SHUTDOWN, "shutdowns") X(FAILED_STATEMENT, "failed statements") \
    X(OUTAGE, "store outages") X(CLOCK_JUMP, "clock jumps") X(FREEZE, "frozen nodes") \
    X(BROKEN_LINK, "broken links") X(EVICTION, "evictions") X(SHORT_STEP, "short steps") \
    X(SLOW_CPU, "slow moments") X(HANG_UP, "clients that hang up") X(OVERSIZE, "oversized results") X(MEDDLING, "stops of callers") \
    X(COMMIT, "commits") X(UNHEARD_COMMIT, "commits that a crash left unheard") \
    X(DOUBTFUL_COMMIT, "commits whose reply was lost") X(LEASE_LOSS, "lease losses") \
    X(CALL, "attempts sent") X(RESENT_CALL, "idempotent calls sent again") X(EVENT, "history events") \
    X(MAP_RUN, "Map Runs") X(NESTED, "nested executions") X(REDRIVE, "redrives") X(REWIND, "rewinds") \
    X(SKIP, "skips") X(FROM_CAUSE, "recoveries from the cause") X(CLUSTER, "clusters") \
    X(QUEUED_CALL, "calls that waited") X(PROBE, "probes of breakers") X(PAUSE, "pauses") X(HOLD, "holds") \
    X(HANDED_OVER, "calls of a node that had handed their shard over") \
    X(CHECKED_PLAN, "plans checked") X(STALE_PLAN, "stale plans") \
    X(BULK, "bulk redrives") X(ANNOUNCEMENT, "status events") X(FIRING, "firings") X(CALM, "seeds without faults")
#define AS_ENUMERATOR(name, words) name,
enum happening { HAPPENINGS(AS_ENUMERATOR) HAPPENING_COUNT, FAULT_COUNT = COMMIT };
// clang-format on

struct world {
    uint64_t seed, digest;
    struct rng rng;
    struct arena arena; /* lasts for the seed */
    int64_t now_ms;     /* never jumps */
    int64_t wall_offset_ms;
    bool is_cluster, is_traced, has_webhook, has_rules;
    bool is_troubled, has_had_faults, has_clock_gone_back;
    bool may_have_lost_calls;       /* a node has died, lost its lease, or given up on a commit */
    int64_t latest_exit_ms;         /* the latest time of day at which a node has exited */
    unsigned open_meddlings;        /* redrives that the operator knows nothing of */
    unsigned store_distance_ms;     /* the least that a round trip to the store takes */
    unsigned severity[FAULT_COUNT]; /* 0 for a fault that this seed leaves out */
    uint64_t *counts;               /* by happening */
};

extern struct world world;

#define WORLD_NEW(type) ARENA_NEW(&world.arena, type)

void world_begin(uint64_t seed);
void world_end(void);

unsigned pick(size_t bound);
bool one_in(unsigned odds);

/* Mostly small, and sometimes as much as `most_ms`. */
int64_t some_delay_ms(unsigned most_ms);

/* Whether the fault strikes now. `odds` are for its mildest setting. */
bool strikes(enum happening fault, unsigned odds);
void count(enum happening happening);

uint64_t hash_text(uint64_t so_far, struct str text);

/* A value that lasts for the seed. */
const struct value *kept(struct value *value);

void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process, naming the seed and the promise that was broken. */
_Noreturn void violation(const char *check, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define CHECK(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))

/* Declares the stand-in that the linker puts in place of a function, and the function's own name. */
#define SUBSTITUTE(name)                                   \
    __typeof__(name) fake_##name __asm__("__wrap_" #name); \
    __typeof__(name) real_##name __asm__("__real_" #name)
