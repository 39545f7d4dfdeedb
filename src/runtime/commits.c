#include "runtime/commits.h"

#include "runtime/cluster/shards.h"

#include <math.h>

enum {
    CONGESTED_EXECUTIONS = 2048,
    CONGESTED_BYTES = 16 << 20,
    CONGESTED_WEIGHT = 64 << 20,
    OVERFULL_WEIGHT = 2 * CONGESTED_WEIGHT,
    RETRY_MS = 250,
    OLDER_READS_RECHECK_MS = 20,
    AWAITED_FOR_MS = 100,
    SHARED_WORK_US_MIN = 250,
    WORK_US_PER_WAITER = 32,
    LATER_US_PER_EXECUTION = 20, /* for its record, its call and that call's answer */
    WORK_SLICE_US = 2000,
    SHARED_BYTES_PER_US = 400,
};

#define WORK_SHARE_MIN 0.05

struct participant {
    const struct commit_hooks *hooks;
    void *context;
};

struct commit {
    struct batch *batch;
    VECTOR(struct participant) participants;
    TAILQ_HEAD(, commit_waiter) waiters;
    size_t waiter_count, execution_count, weight;
    size_t background_bytes; /* of the records of executions that background work has stepped */
    int64_t background_us;   /* spent on background work while it was open */
};

struct commits {
    struct runtime *runtime;
    struct commit both[2];           /* by the parity of their numbers */
    uint64_t open, ended, discarded; /* the last two are the latest of their kind */
    bool is_writing;
    bool awaits_reads;    /* older reads have hidden a commit from someone */
    bool is_held;         /* written, but not to be acted on until the lease is certain */
    struct error failure; /* of the last write, if it has a code */
    struct event *retry;

    int64_t awaited_ms; /* when a commit that someone waited for was last sealed */
    size_t last_execution_count, recent_waiter_count;
    int64_t write_began_us;
    double quick_write_seconds; /* the shortest recent write */
    double work_share;          /* the fraction of its usual time that background work gets */
};

static struct commit *numbered(struct commits *commits, uint64_t number)
{
    return &commits->both[number % 2];
}

static struct commit *open_commit(const struct runtime *runtime)
{
    return numbered(runtime->commits, runtime->commits->open);
}

static bool is_empty(const struct commit *commit)
{
    return commit->participants.count == 0 && batch_size(commit->batch) == 0 && TAILQ_EMPTY(&commit->waiters);
}

struct commit_ref commits_open(const struct runtime *runtime)
{
    return (struct commit_ref){runtime->commits->open};
}

struct commit_ref commit_later(struct commit_ref a, struct commit_ref b)
{
    return a.number > b.number ? a : b;
}

bool commit_is_open(const struct runtime *runtime, struct commit_ref commit)
{
    return commit.number == runtime->commits->open;
}

bool commit_is_pending(const struct runtime *runtime, struct commit_ref commit)
{
    return commit.number > runtime->commits->ended;
}

bool commit_is_visible(const struct runtime *runtime, struct commit_ref commit)
{
    if (commit_is_pending(runtime, commit))
        return false;
    /* A discarded commit has nothing to show, and an idle node may write no later one. */
    bool is_visible =
        commit.number <= store_read_horizon(runtime->store) || commit.number <= runtime->commits->discarded;
    runtime->commits->awaits_reads |= !is_visible;
    return is_visible;
}

struct batch *commits_batch(struct runtime *runtime)
{
    runtime_request_turn(runtime);
    return open_commit(runtime)->batch;
}

void commits_join(struct runtime *runtime, const struct commit_hooks *hooks, void *context)
{
    *VECTOR_PUSH(&open_commit(runtime)->participants) = (struct participant){hooks, context};
}

const struct error *commits_failure(const struct runtime *runtime)
{
    return runtime->commits->failure.code ? &runtime->commits->failure : NULL;
}

const char *commits_refusal(const struct runtime *runtime, bool frees_space)
{
    if (commits_failure(runtime))
        return commits_failure(runtime)->message;
    if (store_is_full(runtime->store) && !frees_space)
        return "the disk is full; free some space, or delete a state machine";
    return store_seal_refusal(runtime->store);
}

/* Of the commits before a lost lease, it is no longer known which were durable, so none counts as such. */
void commits_await(struct runtime *runtime, struct commit_ref commit, struct commit_waiter *waiter)
{
    static const struct error lease_lost = {ERROR_UNAVAILABLE, .message = "this node has lost its lease"};
    struct commits *commits = runtime->commits;
    if (!commit_is_pending(runtime, commit)) {
        waiter->done(waiter, commit.number && commit.number <= commits->discarded ? &lease_lost : NULL);
    } else if (commits->failure.code) {
        waiter->done(waiter, &commits->failure);
    } else {
        if (is_empty(numbered(commits, commit.number)))
            runtime_request_turn(runtime);
        TAILQ_INSERT_TAIL(&numbered(commits, commit.number)->waiters, waiter, link);
        numbered(commits, commit.number)->waiter_count += !waiter->is_background;
    }
}

static void answer_waiters(struct commit *commit, const struct error *failure)
{
    for (struct commit_waiter *waiter; (waiter = TAILQ_FIRST(&commit->waiters));) {
        TAILQ_REMOVE(&commit->waiters, waiter, link);
        waiter->done(waiter, failure);
    }
}

/* `failure` is NULL if the commit is durable, and otherwise says why it is discarded. */
static void end(struct commit *commit, const struct error *failure)
{
    for (size_t i = 0; i < commit->participants.count; i++) {
        const struct participant *participant = &commit->participants.items[i];
        (failure ? participant->hooks->on_discarded : participant->hooks->on_durable)(participant->context);
    }
    answer_waiters(commit, failure);
    commit->participants.count = commit->waiter_count = commit->execution_count = commit->weight = 0;
    commit->background_bytes = 0;
    commit->background_us = 0;
    batch_clear(commit->batch);
}

static void note_failure(struct commits *commits, const struct error *failure)
{
    if (!commits->failure.code)
        log_error("cannot write to the store: %s; nothing new will begin until it can", failure->message);
    error_set_code(&commits->failure, ERROR_UNAVAILABLE, "%s", failure->message);
    answer_waiters(&commits->both[0], &commits->failure);
    answer_waiters(&commits->both[1], &commits->failure);
    timer_start(commits->retry, RETRY_MS);
}

static void on_written(void *context, const struct error *failure)
{
    struct commits *commits = context;
    struct runtime *runtime = commits->runtime;
    commits->is_held = !failure && shards_lease_doubt(runtime);
    if (commits->is_held)
        return;
    commits->is_writing = false;
    double seconds = (double)(monotonic_us() - commits->write_began_us) / 1e6;
    commits->quick_write_seconds = fmin(seconds, commits->quick_write_seconds + seconds / 1000);
    metrics_count_commit(&runtime->metrics, seconds, failure != NULL);
    if (failure) {
        note_failure(commits, failure);
        return;
    }
    if (commits->failure.code)
        log_message("the store can be written again");
    commits->failure.code = ERROR_NONE;
    store_note_commit(runtime->store, ++commits->ended);
    runtime_request_turn(runtime); /* first, so that the next commit does not wait for this one's calls */
    end(numbered(commits, commits->ended), NULL);
}

static void write_sealed(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct commits *commits = context;
    commits->is_writing = true;
    commits->write_began_us = monotonic_us();
    store_commit(commits->runtime->store, commits->runtime->base,
                 numbered(commits, commits->ended + 1)->batch, on_written, commits);
}

static double usual_work_us(const struct commits *commits)
{
    return fmax(commits->quick_write_seconds * 1e6, SHARED_WORK_US_MIN);
}

/* What a step will write is known only once it is saved, so work that wrote much gets less time in the next
 * commit. */
static void adjust_work_share(struct commits *commits, const struct commit *sealed)
{
    double fitting = usual_work_us(commits) * SHARED_BYTES_PER_US / (double)(sealed->background_bytes + 1);
    commits->work_share = fmax(WORK_SHARE_MIN, fmin(1, commits->work_share * fmin(fitting, 2)));
}

void commits_flush(struct runtime *runtime, int64_t spent_us)
{
    struct commits *commits = runtime->commits;
    struct commit *commit = open_commit(runtime);
    if (is_empty(commit))
        return;
    commit->background_us += spent_us;
    if (commits->is_writing || commits->failure.code)
        return;
    for (size_t i = 0; i < commit->participants.count; i++) {
        struct participant participant = commit->participants.items[i]; /* sealing may add more */
        if (participant.hooks->on_sealed)
            participant.hooks->on_sealed(participant.context);
    }
    adjust_work_share(commits, commit);
    commits->last_execution_count = commit->execution_count;
    if (commit->waiter_count) {
        commits->awaited_ms = clock_now_ms();
        commits->recent_waiter_count = commit->waiter_count;
    }
    commits->open++;
    write_sealed(-1, 0, commits);
}

bool commits_are_being_written(const struct runtime *runtime)
{
    return runtime->commits->is_writing && !runtime->commits->is_held;
}

void commits_discard(struct runtime *runtime, const char *reason)
{
    struct commits *commits = runtime->commits;
    error_set_code(&commits->failure, ERROR_UNAVAILABLE, "%s", reason);
    /* A waiter may step an execution, which joins the open commit and must be discarded with it. */
    answer_waiters(&commits->both[0], &commits->failure);
    answer_waiters(&commits->both[1], &commits->failure);
    end(&commits->both[0], &commits->failure);
    end(&commits->both[1], &commits->failure);
    evtimer_del(commits->retry);
    commits->is_writing = commits->is_held = false;
    commits->failure.code = ERROR_NONE;
    commits->ended = commits->discarded = commits->open++;
    store_note_commit(runtime->store, commits->ended);
}

void commits_count_execution(struct runtime *runtime, size_t weight)
{
    open_commit(runtime)->execution_count++;
    open_commit(runtime)->weight += weight;
    if (runtime->is_working)
        open_commit(runtime)->background_us += LATER_US_PER_EXECUTION;
}

void commits_count_background_bytes(struct runtime *runtime, size_t bytes)
{
    open_commit(runtime)->background_bytes += bytes;
}

size_t commits_last_execution_count(const struct runtime *runtime)
{
    return runtime->commits->last_execution_count;
}

size_t commits_recent_waiter_count(const struct runtime *runtime)
{
    return runtime->commits->recent_waiter_count;
}

bool commits_are_awaited(const struct runtime *runtime)
{
    return elapsed_ms(runtime->commits->awaited_ms) < AWAITED_FOR_MS;
}

static bool is_congested(const struct commit *commit)
{
    return commit->execution_count >= CONGESTED_EXECUTIONS || batch_size(commit->batch) >= CONGESTED_BYTES ||
           commit->weight >= CONGESTED_WEIGHT;
}

/*
 * Background work gets as long as the disk needs anyway, and more as the clients' own share grows. It keeps
 * that second part when clients have congested the commit, or what they start would not go on.
 */
bool commits_allow_work(const struct runtime *runtime, int64_t spent_us)
{
    const struct commit *commit = open_commit(runtime);
    int64_t used_us = commit->background_us + spent_us,
            usual_us = (int64_t)(usual_work_us(runtime->commits) * runtime->commits->work_share),
            earned_us = (int64_t)commit->waiter_count * WORK_US_PER_WAITER;
    if (spent_us >= WORK_SLICE_US || commits_failure(runtime))
        return false;
    return is_congested(commit) ? used_us < earned_us
                                : used_us <= usual_us + earned_us || !commits_are_awaited(runtime);
}

bool commits_are_overfull(const struct runtime *runtime)
{
    return open_commit(runtime)->weight >= OVERFULL_WEIGHT;
}

static void *create(struct runtime *runtime)
{
    struct commits *commits = runtime->commits = NEW(struct commits);
    commits->runtime = runtime;
    commits->open = 1;
    commits->work_share = 1;
    commits->retry = evtimer_new(runtime->base, write_sealed, commits);
    for (size_t i = 0; i < COUNT_OF(commits->both); i++) {
        commits->both[i].batch = batch_new();
        TAILQ_INIT(&commits->both[i].waiters);
    }
    return commits;
}

static void destroy(void *self)
{
    struct commits *commits = self;
    event_free(commits->retry);
    for (size_t i = 0; i < COUNT_OF(commits->both); i++) {
        batch_free(commits->both[i].batch);
        free(commits->both[i].participants.items);
    }
    free(commits);
}

static bool is_settled(void *self)
{
    const struct commits *commits = self;
    return !commits->is_writing && (commits->failure.code || is_empty(open_commit(commits->runtime)));
}

/* A client's reads end without a turn, so whoever waits for them needs one later. */
static int64_t recheck_reads(void *self)
{
    struct commits *commits = self;
    int64_t due_ms = commits->awaits_reads ? clock_now_ms() + OLDER_READS_RECHECK_MS : NEVER_MS;
    commits->awaits_reads = false;
    return due_ms;
}

static void release_held(void *self)
{
    if (((struct commits *)self)->is_held)
        on_written(self, NULL);
}

static void discard_all(void *self)
{
    commits_discard(((struct commits *)self)->runtime, "this node has lost its lease");
}

const struct module commits_module = {.create = create,
                                      .destroy = destroy,
                                      .tidy = recheck_reads,
                                      .is_settled = is_settled,
                                      .lease_renewed = release_held,
                                      .lease_lost = discard_all};
