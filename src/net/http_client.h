/*
 * An HTTP client on the caller's event loop. It sends a request at most once, follows no redirect, speaks
 * only http and https, and reaches loopback hosts without a proxy.
 */
#pragma once

#include "base/buf.h"
#include "base/encoding.h"
#include "net/http_server.h"

#include <sys/queue.h>

struct http_client;

struct http_post {
    const char *url;
    const struct http_header *headers; /* ends with a NULL name. One with a line break fails the request */
    struct str body;
    int64_t timeout_ms;    /* from when it leaves the queue; 0 for none */
    size_t response_limit; /* bytes of body */
    const char *method;    /* NULL for POST */
    bool is_public_only;   /* connects only to what address_is_public accepts, and so through no proxy */
    bool is_direct;        /* goes through no proxy */
};

struct http_response {
    enum http_ending {
        HTTP_ANSWERED,
        HTTP_UNREACHED, /* nothing was sent */
        HTTP_DROPPED,   /* the request may have been acted on, as with the next two */
        HTTP_TIMED_OUT,
        HTTP_TOO_LARGE,
        HTTP_WITHDRAWN, /* no longer wanted when its turn came */
    } ending;
    const char *problem; /* in words, unless it was answered or withdrawn */
    int status;
    struct str reason;  /* what follows the status: "Not Found" */
    struct str headers; /* for the two functions below */
    struct str body;
};

/* `data` is NULL if there is no such header. */
struct str http_response_header(const struct http_response *response, const char *name);

/* Takes the first header off a copy of a response's `headers`. False at the end. */
bool http_headers_next(struct str *headers, struct str *name, struct str *value);

/* The caller owns a call, and keeps it and all it points to alive until `ended` is called. */
struct http_call {
    struct http_post post;

    /* May be NULL. Asked when the call's turn comes, and again if it has had to wait for a connection. */
    bool (*is_wanted)(struct http_call *call);

    /* Called once, from the loop and never from within http_client_send. The response is lent. */
    void (*ended)(struct http_call *call, const struct http_response *response);

    /* May be NULL. Asked whenever the call's timeout has passed. If true, the timeout starts again. */
    bool (*is_awaited)(struct http_call *call);

    STAILQ_ENTRY(http_call) link; /* the client's own */
};

/* Calls beyond `concurrency` wait their turn, in order. Costs next to nothing until the first call. */
struct http_client *http_client_new(struct event_base *base, size_t concurrency);

/* Sends every call to the Unix socket at `path`, which outlives the client. Call it before the first. */
void http_client_use_socket(struct http_client *client, const char *path);

void http_client_send(struct http_client *client, struct http_call *call);

/* Calls that are still open never end. Not for use within a callback. */
void http_client_free(struct http_client *client);

static inline bool http_header_name_is_valid(struct str name)
{
    return str_is_word(name, "!#$%&'*+-.^_`|~");
}
