/*
 * An HTTP/1.1 server on the caller's event loop. Nothing outside this interface knows the library behind it.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct event_base;
struct http_server;
struct tls;

/* One request, from its arrival until it is answered or its client leaves. */
struct http_exchange;

/* Valid until the exchange ends. */
struct http_request {
    struct str method, path, query, body;
    struct str address; /* the client's, without its port; or "local" */
    bool is_local;      /* it came through the Unix socket, so from the owner of the data directory */
};

/* Must answer each exchange exactly once, now or later, unless told that its client has left. */
typedef void http_handler(void *context, struct http_exchange *exchange, const struct http_request *request);

/* Bodies over `body_limit` bytes are refused, without being held in memory. */
struct http_server *http_server_new(struct event_base *base, size_t body_limit, http_handler *handler,
                                    void *context);

/* For a server that belongs to one client. The hooks get the server's context, and must not free it. */
struct http_restriction {
    size_t connections_max, headers_limit;
    bool (*admits)(void *context, int socket); /* if not, the connection is closed unread */
    void (*refused_oversize)(void *context);
};

/* Call it before listening. */
void http_server_restrict(struct http_server *server, const struct http_restriction *restriction);

/* New connections to the port speak TLS. Takes over `tls`, and frees the one before it. */
void http_server_use_tls(struct http_server *server, struct tls *tls);

/* With `*port` 0, takes a free port and stores it there. */
bool http_server_listen(struct http_server *server, const char *host, int *port, struct error *error);

/* The same, for a socket that is listening already, which it takes over. */
void http_server_accept_from(struct http_server *server, int fd);

/* Listens on the Unix socket `name` in `directory`, replacing a stale one. The path may be of any length. */
bool http_server_listen_local(struct http_server *server, const char *directory, const char *name,
                              struct error *error);

/* Takes no new connections, and removes the Unix socket. Open connections are still served. */
void http_server_stop_listening(struct http_server *server);

/* Sends what has been answered, briefly running the loop for that, then closes. No exchange may be open. */
void http_server_free(struct http_server *server);

/* Like http_server_free, but drops unsent answers and so never runs the loop. Not for use in a handler. */
void http_server_abort(struct http_server *server);

/* `data` is NULL if there is no such header. */
struct str http_exchange_header(const struct http_exchange *exchange, const char *name);

/* For long polls: calls `left` if the client goes away before the answer, which ends the exchange. */
void http_exchange_watch(struct http_exchange *exchange, void (*left)(void *context), void *context);

/* Whether the client of a watched exchange has gone, although `left` has yet to say so. */
bool http_exchange_is_abandoned(const struct http_exchange *exchange);

struct http_header {
    const char *name, *value;
};

/*
 * Ends the exchange; safe even if the client has gone. Copies all it needs. `headers` ends with a NULL name.
 */
void http_exchange_reply(struct http_exchange *exchange, int status, const struct http_header *headers,
                         struct str body);
