/* Opening and closing the server and its listening sockets. */
#include "net/listen.h"
#include "net/server/parts.h"
#include "net/timer.h"
#include "net/tls.h"

#include <event2/listener.h>
#include <unistd.h>

enum {
    ACCEPT_PAUSE_MS = 50,
    FLUSH_TIMEOUT_MS = 1000,
    /* Few, so that work already begun gets ahead of a burst of requests. */
    REQUESTS_PER_PASS = 4,
};

static void acceptor_update(struct acceptor *acceptor)
{
    if (!acceptor->listener)
        return;
    bool may_accept =
        !evtimer_pending(acceptor->resume, NULL) &&
        client_limits_may_accept(acceptor->server->limits, acceptor == &acceptor->server->local);
    (may_accept ? evconnlistener_enable : evconnlistener_disable)(acceptor->listener);
}

static void update_accepting(void *context)
{
    struct http_server *server = context;
    acceptor_update(&server->port);
    acceptor_update(&server->local);
}

static void resume_accepting(evutil_socket_t fd, short what, void *acceptor)
{
    (void)fd, (void)what;
    acceptor_update(acceptor);
}

/* With no descriptors left, the listener stays readable. Pausing keeps the loop from spinning; clients wait
 * in the backlog. */
static void pause_accepting(struct evconnlistener *listener, void *context)
{
    struct acceptor *acceptor = context;
    timer_start(acceptor->resume, ACCEPT_PAUSE_MS);
    evconnlistener_disable(listener);
}

static void on_accepted(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer, int size,
                        void *context)
{
    (void)listener;
    struct acceptor *acceptor = context;
    const struct http_server *server = acceptor->server;
    if (server->restriction.admits && !server->restriction.admits(server->context, fd))
        close(fd);
    else
        http_connection_open(acceptor, fd, peer, (socklen_t)size);
}

static void acceptor_open(struct acceptor *acceptor, struct http_server *server, int fd)
{
    ENSURE(!acceptor->listener);
    acceptor->server = server;
    acceptor->resume = evtimer_new(server->base, resume_accepting, acceptor);
    acceptor->listener = evconnlistener_new(server->base, on_accepted, acceptor,
                                            LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    ENSURE(acceptor->listener);
    evconnlistener_set_error_cb(acceptor->listener, pause_accepting);
}

static void acceptor_stop_listening(struct acceptor *acceptor)
{
    if (!acceptor->listener)
        return;
    event_free(acceptor->resume);
    evconnlistener_free(acceptor->listener);
    acceptor->listener = NULL;
}

struct http_server *http_server_new(struct event_base *base, size_t body_limit, http_handler *handler,
                                    void *context)
{
    struct http_server *server = NEW(struct http_server);
    *server =
        (struct http_server){.base = base, .body_limit = body_limit, .handler = handler, .context = context};
    server->requests = work_queue_new(base, REQUESTS_PER_PASS, http_exchange_serve, server);
    server->restriction.headers_limit = HEADERS_LIMIT;
    server->limits = client_limits_new(
        base, (struct client_limits_hooks){http_connection_set_reading, http_connection_close,
                                           http_connection_has_unread_input, update_accepting, server});
    return server;
}

void http_server_restrict(struct http_server *server, const struct http_restriction *restriction)
{
    server->restriction = *restriction;
    client_limits_set_max(server->limits, restriction->connections_max);
}

void http_server_use_tls(struct http_server *server, struct tls *tls)
{
    tls_free(server->port.tls);
    server->port.tls = tls;
}

void http_server_accept_from(struct http_server *server, int fd)
{
    acceptor_open(&server->port, server, fd);
}

bool http_server_listen(struct http_server *server, const char *host, int *port, struct error *error)
{
    int fd = listen_on_port(host, port, error);
    if (fd < 0)
        return error_wrap(error, "cannot listen on %s port %d", host, *port);
    http_server_accept_from(server, fd);
    return true;
}

bool http_server_listen_local(struct http_server *server, const char *directory, const char *name,
                              struct error *error)
{
    server->local_directory = local_socket_address(&server->local_address, directory, name, error);
    if (server->local_directory >= 0) {
        int fd = listen_on_local_socket(&server->local_address, error);
        if (fd >= 0) {
            acceptor_open(&server->local, server, fd);
            return true;
        }
        close(server->local_directory);
    }
    return error_wrap(error, "cannot listen on %s/%s", directory, name);
}

void http_server_stop_listening(struct http_server *server)
{
    if (server->local.listener) {
        unlink(server->local_address.sun_path);
        close(server->local_directory);
    }
    acceptor_stop_listening(&server->local);
    acceptor_stop_listening(&server->port);
}

static void note_expiry(evutil_socket_t fd, short what, void *expired)
{
    (void)fd, (void)what;
    *(bool *)expired = true;
}

static void flush_replies(struct http_server *server)
{
    bool expired = false;
    struct event *deadline = evtimer_new(server->base, note_expiry, &expired);
    timer_start(deadline, FLUSH_TIMEOUT_MS);
    server->is_closing = true;
    do
        work_queue_serve_all(server->requests);
    while (client_limits_have_unsent(server->limits) && !expired &&
           event_base_loop(server->base, EVLOOP_ONCE) == 0);
    event_free(deadline);
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    http_server_stop_listening(server);
    flush_replies(server);
    http_server_abort(server);
}

void http_server_abort(struct http_server *server)
{
    http_server_stop_listening(server);
    server->is_closing = true;
    work_queue_serve_all(server->requests);
    while (!LIST_EMPTY(&server->clients))
        http_connection_close(&LIST_FIRST(&server->clients)->usage);
    work_queue_free(server->requests);
    client_limits_free(server->limits);
    tls_free(server->port.tls);
    free(server);
}
