#include "runtime/executions/inbox.h"

#include "runtime/cluster/shards.h"
#include "runtime/executions/drive.h"
#include "runtime/executions/executions.h"
#include "runtime/executions/lookup.h"
#include "runtime/executions/messages.h"
#include "runtime/executions/redrive.h"

enum {
    SLICE_MS = 2,
    MESSAGES_PER_READ = 256,
    /* A page is delivered in one commit, so it is short while a few clients wait for commits. */
    SHARED_MESSAGES_MIN = 32,
    SHARED_MESSAGES_PER_WAITER = 8,
};

struct inbox {
    struct runtime *runtime;
    bool expects_any, is_expected[SHARD_COUNT];
    char shards[SHARD_COUNT]; /* whose messages are being read */
    size_t shard_count, page_size;
    unsigned first_shard;
    struct commit_ref commit; /* that removes the last message to have been delivered */
    struct read_set *reads;
    enum { ANSWERS_DELIVERED, ANSWERS_AWAITED, ANSWERS_STORED, ANSWERS_BEING_READ } answers;
};

static bool deliver_start(struct runtime *runtime, const struct envelope *envelope, struct error *error)
{
    const struct message *message = &envelope->message;
    struct revision *revision = revision_get(runtime, envelope->revision_id, error);
    if (!revision)
        return false;
    struct start_message start = start_message_read(message->value);
    const struct value *input = start.input ? start.input : value_null();
    struct value *text = json_text(input);
    executions_start(runtime, revision,
                     &(struct start){.name = start.name,
                                     .input = input,
                                     .input_text = text,
                                     .mocks = start.mocks,
                                     .origin = start.origin,
                                     .message = message});
    value_release(text);
    return true;
}

static bool apply(struct runtime *runtime, const struct envelope *envelope, struct error *error)
{
    const struct message *message = &envelope->message;
    if (envelope->is_damaged)
        return error_set_code(error, ERROR_CORRUPT, "it is damaged");
    if (message->kind == STIMULUS_START)
        return deliver_start(runtime, envelope, error);
    struct cached_execution *receiver;
    if (!lookup_by_id(runtime, message->to, LOOKUP_OWNED, &receiver, error))
        return false;
    if (!receiver)
        return true;
    struct stimulus stimulus = {.kind = message->kind,
                                .from = message->from,
                                .attempt = message->attempt,
                                .value = message->value,
                                .cause = message->kind == STIMULUS_STOP ? message->value : NULL};
    if (message->kind == STIMULUS_ANSWER)
        stimulus = messages_read_answer(message);
    if (message->kind == STIMULUS_REDRIVE)
        return redrive_by_message(runtime, receiver, envelope, stimulus, error);
    if (envelope->drives && message->kind == STIMULUS_STOP && !drive_execution(runtime, receiver, error))
        return false;
    executions_step(runtime, receiver, stimulus);
    /* The task was aborted while another node was starting its child. */
    if (message->kind == STIMULUS_CHILD_STARTED && child_started_read(message->value).may_stop &&
        !execution_attempt(&receiver->execution, message->attempt))
        messages_send(runtime, receiver,
                      (struct message){.kind = STIMULUS_STOP, .from = message->to, .to = message->from});
    return true;
}

/* False if the message must be delivered again later. `began_ms` is when this slice of deliveries began. */
static bool deliver(struct runtime *runtime, const struct envelope *envelope, int64_t began_ms)
{
    struct error error;
    messages_set_overdue(runtime, elapsed_ms(began_ms) > SLICE_MS);
    bool is_applied = apply(runtime, envelope, &error);
    messages_set_overdue(runtime, false);
    if (!is_applied && !error_is_transient(&error))
        log_error("cannot deliver a message to execution %lld: %s", (long long)envelope->message.to,
                  error.message);
    return is_applied || !error_is_transient(&error);
}

void inbox_deliver_posted(struct runtime *runtime)
{
    int64_t began_ms = 0;
    for (struct envelope envelope; messages_take_posted(runtime, &envelope);) {
        began_ms = began_ms ? began_ms : clock_now_ms();
        deliver(runtime, &envelope, began_ms);
        value_release(envelope.message.value);
    }
}

void inbox_expect(struct runtime *runtime, unsigned shard)
{
    runtime->inbox->is_expected[shard] = runtime->inbox->expects_any = true;
    runtime_request_turn(runtime);
}

void inbox_await_answers(struct runtime *runtime)
{
    runtime->inbox->answers = ANSWERS_AWAITED;
}

void inbox_note_none_leaving(struct runtime *runtime)
{
    if (runtime->inbox->answers == ANSWERS_AWAITED)
        runtime->inbox->answers = ANSWERS_STORED;
}

bool inbox_has_all_answers(const struct runtime *runtime)
{
    return runtime->inbox->answers == ANSWERS_DELIVERED;
}

/* The shards take turns at being first, as a page may fill before the last is reached. */
static void choose_shards(struct inbox *inbox)
{
    inbox->first_shard += 37;
    for (unsigned i = 0; i < SHARD_COUNT; i++) {
        unsigned shard = (inbox->first_shard + i) % SHARD_COUNT;
        if (inbox->is_expected[shard] && shard_is_owned(inbox->runtime, shard))
            inbox->shards[inbox->shard_count++] = (char)shard;
        inbox->is_expected[shard] = false;
    }
    inbox->expects_any = false;
    size_t shared =
        SHARED_MESSAGES_MIN + SHARED_MESSAGES_PER_WAITER * commits_recent_waiter_count(inbox->runtime);
    inbox->page_size =
        commits_are_awaited(inbox->runtime) ? size_min(shared, MESSAGES_PER_READ) : MESSAGES_PER_READ;
    if (inbox->answers == ANSWERS_STORED)
        inbox->answers = ANSWERS_BEING_READ;
}

/* Asks ahead for what delivering the message will read, so that a whole page shares one wait. */
static void prefetch(struct runtime *runtime, const struct envelope *envelope)
{
    const struct message *message = &envelope->message;
    struct cached_execution *receiver;
    struct error ignored;
    if (envelope->is_damaged || !shard_is_owned(runtime, envelope->shard))
        return;
    if (message->kind == STIMULUS_START || message->kind == STIMULUS_REDRIVE)
        revision_get(runtime, envelope->revision_id, &ignored);
    if (message->to && lookup_by_id(runtime, message->to, LOOKUP_OWNED, &receiver, &ignored) && receiver &&
        message->kind == STIMULUS_REDRIVE)
        redrive_prefetch(runtime, receiver, envelope);
}

/* Each try at a load repeats its work so far, and a whole page may be for one Map Run. */
static bool repeats_earlier_reads(const struct envelopes *page, size_t index)
{
    const struct message *message = &page->list.items[index].message;
    for (size_t i = 0;
         message->to && message->kind != STIMULUS_START && message->kind != STIMULUS_REDRIVE && i < index;
         i++) {
        if (page->list.items[i].message.to == message->to && !page->list.items[i].is_damaged)
            return true;
    }
    return false;
}

/* Returns how many messages it has removed. */
static size_t deliver_page(struct inbox *inbox, const struct envelopes *page)
{
    struct runtime *runtime = inbox->runtime;
    size_t done = 0;
    int64_t began_ms = clock_now_ms();
    for (size_t i = 0; i < page->list.count; i++) {
        const struct envelope *envelope = &page->list.items[i];
        if (!shard_is_owned(runtime, envelope->shard))
            continue;
        if (!deliver(runtime, envelope, began_ms))
            break;
        batch_remove_message(commits_batch(runtime), envelope);
        inbox->commit = commits_open(runtime);
        done++;
    }
    return done;
}

static void deliver_stored(void *self)
{
    struct inbox *inbox = self;
    struct runtime *runtime = inbox->runtime;
    if ((!inbox->expects_any && !inbox->shard_count) || commit_is_pending(runtime, inbox->commit) ||
        !read_set_begin(inbox->reads))
        return;
    if (!inbox->shard_count)
        choose_shards(inbox);
    struct envelopes page = {0};
    struct error error;
    bool read = catalog_catch_up(runtime, &error);
    read &= store_list_messages(runtime->store, (struct str){inbox->shards, inbox->shard_count},
                                inbox->page_size, &page, &error);
    for (size_t i = 0; read && i < page.list.count; i++) {
        if (!repeats_earlier_reads(&page, i))
            prefetch(runtime, &page.list.items[i]);
    }
    size_t done = read && !read_set_is_waiting(inbox->reads) ? deliver_page(inbox, &page) : 0;
    bool has_more = done && (done < page.list.count || done >= inbox->page_size);
    bool is_emptied = read ? done == page.list.count && !has_more : !runtime->cluster;
    envelopes_free(&page);
    if (done)
        read_set_abandon(inbox->reads);
    else if (!read_set_end(inbox->reads))
        return;
    if (inbox->answers ==
        ANSWERS_BEING_READ) /* after a failure, the next heartbeat has every shard read again */
        inbox->answers = is_emptied ? ANSWERS_DELIVERED : has_more ? ANSWERS_STORED : ANSWERS_AWAITED;
    for (size_t i = 0; has_more && i < inbox->shard_count; i++)
        inbox_expect(runtime, (unsigned char)inbox->shards[i]);
    inbox->shard_count = 0;
}

static void expect_stored(void *self, const bool for_shard[SHARD_COUNT])
{
    struct inbox *inbox = self;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        if (for_shard[shard] && shard_is_owned(inbox->runtime, shard))
            inbox_expect(inbox->runtime, shard);
    }
}

/* A notice from another node may have been lost. */
static void expect_all(void *self)
{
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++)
        inbox_expect(((struct inbox *)self)->runtime, shard);
}

/* A store that was copied from a cluster may hold messages, and so may one whose hold has ended. */
static void read_again(void *self)
{
    struct inbox *inbox = self;
    if (!inbox->runtime->drives_all)
        return;
    inbox->answers = inbox->answers == ANSWERS_AWAITED ? ANSWERS_AWAITED : ANSWERS_STORED;
    expect_all(inbox);
}

static void *create(struct runtime *runtime)
{
    struct inbox *inbox = runtime->inbox = NEW(struct inbox);
    inbox->runtime = runtime;
    inbox->reads = runtime_read_set(runtime);
    read_again(inbox);
    return inbox;
}

static void destroy(void *self)
{
    read_set_free(((struct inbox *)self)->reads);
    free(self);
}

const struct module inbox_module = {.create = create,
                                    .destroy = destroy,
                                    .work = deliver_stored,
                                    .hold_changed = read_again,
                                    .messages_stored = expect_stored,
                                    .lease_renewed = expect_all};
