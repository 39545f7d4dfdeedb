/* The queue of calls, and the connections that are kept for the next ones. */
#include "base/memory.h"
#include "net/client/connection.h"
#include "net/timer.h"

#include <uthash.h>

enum {
    /* A burst of calls is spread over passes of the loop, and so are its answers. */
    STARTS_PER_PASS = 32,
    /*
     * A request that crosses with the server closing an idle connection is lost, and cannot be sent again.
     * Gunicorn closes after 2 s, and Node.js after 5.
     */
    IDLE_MS_MAX = 1800,
};

enum reach { REACH_ANYHOW, REACH_DIRECTLY, REACH_PUBLIC_ONLY, REACH_COUNT };

/* The connections to one origin. It lasts as long as any of them. */
struct origin_pool {
    struct http_route route;
    enum reach reach;
    size_t count;
    LIST_HEAD(, pooled) idle; /* the latest is first */
    UT_hash_handle hh;
};

struct pooled {
    struct outgoing connection;
    struct origin_pool *pool; /* NULL for a call that is being refused */
    bool is_idle;
    int64_t idle_since_ms;
    LIST_ENTRY(pooled) in_pool;
    TAILQ_ENTRY(pooled) in_client;
};

struct http_client {
    struct outgoing_context context;
    size_t concurrency, calls, connections, started_in_pass;
    struct origin_pool *pools[REACH_COUNT]; /* by origin. A connection serves only calls with its own rules */
    TAILQ_HEAD(, pooled) busy, idle;        /* the oldest is first */
    struct event *this_pass, *next_pass;
    STAILQ_HEAD(, http_call) queue;
};

static void free_pool(struct origin_pool *pool)
{
    arena_free(&pool->route.arena);
    free(pool);
}

static struct origin_pool *find_pool(struct http_client *client, const struct http_post *post,
                                     struct error *error)
{
    struct str origin, target;
    route_split_url(post->url, &origin, &target);
    enum reach reach = post->is_public_only ? REACH_PUBLIC_ONLY
                       : post->is_direct    ? REACH_DIRECTLY
                                            : REACH_ANYHOW;
    struct origin_pool *pool;
    HASH_FIND(hh, client->pools[reach], origin.data, origin.len, pool);
    if (pool)
        return pool;
    pool = NEW(struct origin_pool);
    pool->reach = reach;
    if (client->context.socket_path) {
        pool->route.host_header = "localhost";
    } else if (!route_find(&pool->route, origin, reach == REACH_ANYHOW, error)) {
        free_pool(pool);
        return NULL;
    }
    origin = arena_copy(&pool->route.arena, origin);
    HASH_ADD_KEYPTR(hh, client->pools[reach], origin.data, origin.len, pool);
    return pool;
}

static void unlist(struct http_client *client, struct pooled *pooled)
{
    if (pooled->is_idle) {
        LIST_REMOVE(pooled, in_pool);
        TAILQ_REMOVE(&client->idle, pooled, in_client);
    } else {
        TAILQ_REMOVE(&client->busy, pooled, in_client);
    }
    pooled->is_idle = false;
}

static void release_pool(struct http_client *client, struct origin_pool *pool)
{
    if (!pool || --pool->count)
        return;
    HASH_DEL(client->pools[pool->reach], pool);
    free_pool(pool);
}

static void discard(struct http_client *client, struct pooled *pooled)
{
    unlist(client, pooled);
    outgoing_close(&pooled->connection);
    release_pool(client, pooled->pool);
    client->connections--;
    free(pooled);
}

/* NULL if there is none that the server has left open. */
static struct pooled *take_idle(struct http_client *client, struct origin_pool *pool)
{
    int64_t now_ms = monotonic_ms();
    struct pooled *pooled;
    while ((pooled = TAILQ_FIRST(&client->idle)) && now_ms - pooled->idle_since_ms > IDLE_MS_MAX)
        discard(client, pooled);
    while ((pooled = LIST_FIRST(&pool->idle)) && !stream_is_quiet(&pooled->connection.stream))
        discard(client, pooled);
    if (pooled)
        unlist(client, pooled);
    return pooled;
}

static struct pooled *take_connection(struct http_client *client, struct origin_pool *pool)
{
    struct pooled *pooled = NULL;
    if (pool) {
        pool->count++; /* for a new connection, and so that the pool outlasts the idle ones that are closed */
        if ((pooled = take_idle(client, pool))) {
            pool->count--;
            return pooled;
        }
    }
    if (client->connections >= client->concurrency)
        discard(client, TAILQ_FIRST(&client->idle));
    client->connections++;
    pooled = NEW(struct pooled);
    pooled->pool = pool;
    pooled->connection = (struct outgoing){.context = &client->context, .route = pool ? &pool->route : NULL};
    return pooled;
}

static void start(struct http_client *client, struct http_call *call)
{
    client->calls++;
    if (client->started_in_pass++ == 0)
        timer_start(client->next_pass, 0);
    struct error error;
    struct origin_pool *pool = NULL;
    if (route_request_is_safe(&call->post))
        pool = find_pool(client, &call->post, &error);
    else
        error_set(&error,
                  "The request has a line break in a header, or a space or control character in its URL");
    struct pooled *pooled = take_connection(client, pool);
    TAILQ_INSERT_TAIL(&client->busy, pooled, in_client);
    if (pool)
        outgoing_send(&pooled->connection, call);
    else
        outgoing_refuse(&pooled->connection, call, error.message);
}

static bool has_room(const struct http_client *client)
{
    return client->started_in_pass < STARTS_PER_PASS && client->calls < client->concurrency;
}

static void start_queued(struct http_client *client)
{
    while (has_room(client) && !STAILQ_EMPTY(&client->queue)) {
        struct http_call *call = STAILQ_FIRST(&client->queue);
        bool is_wanted = !call->is_wanted || call->is_wanted(call);
        STAILQ_REMOVE_HEAD(&client->queue, link);
        if (is_wanted)
            start(client, call);
        else
            call->ended(call, &(struct http_response){.ending = HTTP_WITHDRAWN});
    }
}

static void on_next_pass(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct http_client *client = context;
    client->started_in_pass = 0;
    start_queued(client);
}

static void on_this_pass(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    start_queued(context);
}

/* Calls are sent after the events at hand, so that the next commit is being written meanwhile. */
static void start_in_this_pass(struct http_client *client)
{
    if (!STAILQ_EMPTY(&client->queue))
        event_active(client->this_pass, EV_TIMEOUT, 0);
}

static void on_ended(struct outgoing *connection, const struct http_response *response)
{
    struct http_client *client = CONTAINER_OF(connection->context, struct http_client, context);
    struct pooled *pooled = CONTAINER_OF(connection, struct pooled, connection);
    struct http_call *call = connection->call;
    if (connection->stage == OUTGOING_IDLE) {
        unlist(client, pooled);
        pooled->is_idle = true;
        pooled->idle_since_ms = monotonic_ms();
        LIST_INSERT_HEAD(&pooled->pool->idle, pooled, in_pool);
        TAILQ_INSERT_TAIL(&client->idle, pooled, in_client);
    } else {
        discard(client, pooled);
    }
    if (!response)
        return;
    client->calls--;
    call->ended(call, response);
    start_in_this_pass(client);
}

struct http_client *http_client_new(struct event_base *base, size_t concurrency)
{
    struct http_client *client = NEW(struct http_client);
    client->context = (struct outgoing_context){.base = base, .ended = on_ended};
    client->concurrency = concurrency;
    TAILQ_INIT(&client->busy);
    TAILQ_INIT(&client->idle);
    STAILQ_INIT(&client->queue);
    return client;
}

void http_client_use_socket(struct http_client *client, const char *path)
{
    client->context.socket_path = path;
}

void http_client_send(struct http_client *client, struct http_call *call)
{
    if (!client->next_pass) {
        client->this_pass = evtimer_new(client->context.base, on_this_pass, client);
        client->next_pass = evtimer_new(client->context.base, on_next_pass, client);
    }
    STAILQ_INSERT_TAIL(&client->queue, call, link);
    start_in_this_pass(client);
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    while (!TAILQ_EMPTY(&client->busy))
        discard(client, TAILQ_FIRST(&client->busy));
    while (!TAILQ_EMPTY(&client->idle))
        discard(client, TAILQ_FIRST(&client->idle));
    outgoing_context_free(&client->context);
    if (client->next_pass) {
        event_free(client->this_pass);
        event_free(client->next_pass);
    }
    free(client);
}

bool http_headers_next(struct str *headers, struct str *name, struct str *value)
{
    for (struct str line; str_take_item(headers, '\n', &line);) {
        if (str_cut(line, ':', name, value)) {
            *value = str_trim(*value);
            return true;
        }
    }
    return false;
}

struct str http_response_header(const struct http_response *response, const char *name)
{
    return http_headers_find(response->headers, name);
}
