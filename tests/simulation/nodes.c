#include "nodes.h"

#include "api/api.h"
#include "database.h"
#include "flow.h"
#include "links.h"
#include "runtime/executions/cache.h"

enum { NODES_MAX = 3, LEASE_MS = 3000, MISHAPS_MAX = 12, RESEND_MS = 400 };

/* Forward, in all. It outlasts every timeout, but not the memory of a redrive's client token. */
enum { LEAPS_MS = 12 * MINUTE_MS };

struct node {
    struct event_base process;
    struct store *store;
    struct runtime *runtime;
    struct service *service;
    bool has_closed_api;
    struct node **place;
    LIST_HEAD(, sending) sendings;
};

struct sending {
    struct request request;
    struct str error;
    const struct value *reply;
    struct op *waiting; /* in `process`, if the client is about to hang up */
    const struct event_base *process;
    LIST_ENTRY(sending) link;
};

static struct fleet {
    struct config config;
    struct node *nodes[NODES_MAX]; /* NULL while one is down */
    unsigned size, boots, mishaps, leapt_ms;
    bool is_ending;
} fleet;

static void send_request(void *context);
static void boot(void *place);

static void resend(struct sending *sending)
{
    sending->waiting = NULL;
    after(NULL, RESEND_MS + some_delay_ms(RESEND_MS), send_request, sending);
}

static void end_process(struct node *node)
{
    node->process.is_dead = true;
    *node->place = NULL;
    links_break(&node->process);
    for (struct sending *sending; (sending = LIST_FIRST(&node->sendings));) {
        LIST_REMOVE(sending, link);
        resend(sending);
    }
    bury(node);
    after(NULL, some_delay_ms(2 * LEASE_MS), boot, node->place);
}

static void release(struct node *node)
{
    service_free(node->service);
    if (node->store)
        store_close(node->store);
    node->service = NULL;
    node->runtime = NULL;
    node->store = NULL;
    end_process(node);
}

/* Evicts an execution now and then, as others' executions would. */
static int64_t evict_one(void *runtime)
{
    struct cached_execution *cached = cache_next(runtime, NULL);
    for (unsigned skipped = cached ? pick(4) : 0; cached && (cached->pins || skipped--);)
        cached = cache_next(runtime, cached);
    if (cached && commit_is_visible(runtime, cached->commit) && strikes(EVICTION, 3))
        cache_evict(runtime, cached);
    return NEVER_MS;
}

static const struct module evicting_module = {.tidy = evict_one};

/* As src/cli/instance.c does it. */
static void boot(void *place)
{
    if (fleet.is_ending)
        return;
    struct node *node = NEW(struct node);
    node->place = place;
    *node->place = node;
    process_init(running = &node->process, ++fleet.boots);
    trace("node %u starts", running->number);
    struct error error;
    if (world.is_cluster)
        store_connect(&node->store, "", (struct store_access){.writes = true}, running, &error);
    else
        store_open(&node->store, fleet.config.data_directory, (struct store_access){.writes = true}, &error);
    if (node->store && !world.is_cluster && one_in(3))
        store_defer_reads(node->store, running);
    node->service = node->store ? service_new(running, node->store, &fleet.config, true, &error) : NULL;
    if (node->service) {
        node->runtime = node->service->runtime;
        api_init(node->service);
        runtime_add_module(node->runtime, &evicting_module, node->runtime);
    }
    if (!node->service || (world.is_cluster && !router_join(node->service, NODE_SERVES, &error))) {
        CHECK(world.is_cluster && world.is_troubled, "a node starts", "%s", error.message);
        release(node);
    }
    running = NULL;
}

void nodes_begin(const char *directory)
{
    fleet = (struct fleet){.config = {.data_directory = directory,
                                      .lease_ms = LEASE_MS,
                                      .peer_host = "node",
                                      .region = "us-east-1",
                                      .account = "123456789012",
                                      .wait_scale = 1,
                                      .is_serving = true,
                                      .is_complete = true,
                                      .targets = flow_choose(),
                                      .limits = limits_default()}};
    fleet.config.objects =
        kept(json_parse(STR("{\"b/0\":[],\"b/1\":[0],\"b/2\":[0,1],\"b/3\":[0,1,2]}"), NULL));
    if (one_in(8))
        fleet.config.limits.backlog_bytes = 1 + pick(20000);
    if ((world.has_webhook = one_in(2)))
        fleet.config.status_events.webhook = "http://webhook";
    fleet.size = world.is_cluster ? 2 + one_in(4) : 1;
    for (size_t i = 0; i < fleet.size; i++)
        after(NULL, some_delay_ms(SECOND_MS), boot, &fleet.nodes[i]);
}

static void go_on_draining(struct node *node)
{
    running = &node->process;
    if (runtime_is_settled(node->runtime) && !node->has_closed_api) {
        node->has_closed_api = true;
        router_close(node->service);
    }
    if (runtime_is_settled(node->runtime)) {
        trace("node %u exits", running->number);
        world.may_have_lost_calls |=
            commits_failure(node->runtime) != NULL; /* a start may be stored unheard */
        if (clock_now_ms() > world.latest_exit_ms)
            world.latest_exit_ms = clock_now_ms();
        release(node);
    }
    running = NULL;
}

void nodes_attend(void)
{
    for (size_t i = 0; i < fleet.size; i++) {
        struct node *node = fleet.nodes[i];
        if (node && !node->process.is_frozen && node->runtime->is_draining)
            go_on_draining(node);
    }
}

static void shut_down(void *context)
{
    struct node *node = context;
    trace("node %u is told to stop", node->process.number);
    runtime_drain(node->runtime);
}

bool nodes_tempt_handover(struct event_base *process)
{
    if (!world.is_cluster || fleet.mishaps >= MISHAPS_MAX || !strikes(SHUTDOWN, 20))
        return false;
    fleet.mishaps++;
    after(process, 0, shut_down, CONTAINER_OF(process, struct node, process));
    return true;
}

bool nodes_end(void)
{
    bool are_gone = true;
    for (size_t i = 0; i < fleet.size; i++) {
        if (fleet.nodes[i] && !fleet.is_ending)
            after(&fleet.nodes[i]->process, 0, shut_down, fleet.nodes[i]);
        are_gone &= !fleet.nodes[i];
    }
    fleet.is_ending = true;
    return are_gone;
}

static void crash(void *context)
{
    struct node *node = context;
    trace("node %u crashes", node->process.number);
    world.may_have_lost_calls = true;
    world.counts[UNHEARD_COMMIT] += node->process.has_unheard_commit;
    database_unlock(node->store);
    end_process(node);
}

static void freeze(void *context)
{
    struct node *node = context;
    trace("node %u freezes", node->process.number);
    process_freeze(&node->process, pick(2 * (size_t)LEASE_MS));
}

static void cut_off(void *context)
{
    struct node *node = context;
    trace("node %u is cut off from its store", node->process.number);
    node->process.cut_off_until_ms = world.now_ms + pick(2 * (size_t)LEASE_MS);
}

static void jump_clock(void *context)
{
    (void)context;
    int64_t jump_ms = one_in(2) ? -some_delay_ms(20 * SECOND_MS) : some_delay_ms(LEAPS_MS - fleet.leapt_ms);
    fleet.leapt_ms += jump_ms > 0 ? (unsigned)jump_ms : 0;
    trace("the clock jumps by %lld ms", (long long)jump_ms);
    world.wall_offset_ms += jump_ms;
    world.has_clock_gone_back |= jump_ms < 0;
}

void nodes_tempt_fate(struct event_base *process)
{
    static const struct {
        enum happening fault;
        unsigned odds;
        void (*befall)(void *node);
    } mishaps[] = {{CRASH, 30, crash},
                   {SHUTDOWN, 90, shut_down},
                   {FREEZE, 60, freeze},
                   {OUTAGE, 60, cut_off},
                   {CLOCK_JUMP, 60, jump_clock}};
    for (size_t i = 0; i < COUNT_OF(mishaps) && fleet.mishaps < MISHAPS_MAX; i++) {
        if (strikes(mishaps[i].fault, mishaps[i].odds)) {
            fleet.mishaps++;
            after(process, some_delay_ms(40), mishaps[i].befall, CONTAINER_OF(process, struct node, process));
        }
    }
}

/* A step may yield after any transition, as those of large machines do. */
SUBSTITUTE(execution_step);
bool fake_execution_step(struct execution *execution, const struct stimulus *in, struct outcome *out)
{
    struct stimulus stimulus = *in;
    if (stimulus.budget > 1 && strikes(SHORT_STEP, 4))
        stimulus.budget = 1 + pick(6);
    return real_execution_step(execution, &stimulus, out);
}

static void hear_reply(void *context)
{
    const struct sending *sending = context;
    sending->request.answered(&sending->request, sending->error, sending->reply);
}

static void respond(struct runtime *runtime, void *context, int status, struct str body)
{
    (void)runtime;
    struct sending *sending = context;
    trace("node %u answers %s: %.*s", running->number, sending->request.target,
          body.len < 300 ? (int)body.len : 300, body.data);
    world.digest = hash_text(world.digest, body);
    LIST_REMOVE(sending, link);
    sending->waiting = NULL;
    sending->reply = kept(json_parse(body, NULL));
    CHECK(sending->reply && status != 500, "no request fails for a reason of pawl's own", "%s: %.*s",
          sending->request.target, STR_ARG(body));
    struct str namespace;
    str_cut(value_str(value_field(sending->reply, "__type")), '#', &namespace, &sending->error);
    if (status == 200 && sending->request.check)
        sending->request.check(&sending->request, sending->reply);
    if (status > 500 || str_is(sending->error, "ThrottlingException") || strikes(LOST_REPLY, 20))
        resend(sending);
    else if (sending->request.answered)
        after(NULL, 0, hear_reply, sending);
}

static void hang_up(void *context)
{
    struct sending *sending = context;
    if (!sending->waiting || sending->process != running)
        return;
    trace("the client of %s hangs up", sending->request.target);
    op_abandon(sending->waiting);
    LIST_REMOVE(sending, link);
    resend(sending);
}

static void receive_request(void *context)
{
    struct sending *sending = context;
    const struct node *node = CONTAINER_OF(running, struct node, process);
    struct value *body = json_text(sending->request.body);
    trace("node %u is asked %s %s", running->number, sending->request.target, value_str(body).data);
    struct op *call = api_call(node->service, &(struct api_request){.target = str_of(sending->request.target),
                                                                    .body = value_str(body),
                                                                    .respond = respond,
                                                                    .context = sending});
    value_release(body);
    if (call && strikes(HANG_UP, 12)) {
        sending->waiting = call;
        sending->process = running;
        after(running, some_delay_ms(RESEND_MS), hang_up, sending);
    }
}

static void send_request(void *context)
{
    struct sending *sending = context;
    struct node *node = fleet.nodes[pick(fleet.size)];
    if (!node) {
        resend(sending);
        return;
    }
    LIST_INSERT_HEAD(&node->sendings, sending, link);
    after(&node->process, 0, receive_request, sending);
}

void nodes_ask(int64_t delay_ms, struct request request)
{
    struct sending *sending = WORLD_NEW(struct sending);
    sending->request = request;
    after(NULL, delay_ms, send_request, sending);
}
