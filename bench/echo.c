/* A worker on loopback that answers each request with its body. Prints its port, and runs until it is killed.
 * The function "slow" takes a quarter of a second. With the paths of a certificate and its key, it serves
 * TLS.
 */
#include "net/http_server.h"
#include "net/tls.h"

#include <event2/event.h>
#include <stdio.h>

static const struct http_header headers[] = {{"Content-Type", "application/json"}, {NULL, NULL}};

static void answer_late(evutil_socket_t fd, short what, void *exchange)
{
    (void)fd, (void)what;
    http_exchange_reply(exchange, 200, headers, STR("{}"));
}

static void echo(void *base, struct http_exchange *exchange, const struct http_request *request)
{
    if (str_ends_with(request->path, STR("slow/invocations")))
        event_base_once(base, -1, EV_TIMEOUT, answer_late, exchange, &(struct timeval){.tv_usec = 250000});
    else
        http_exchange_reply(exchange, 200, headers, request->body);
}

int main(int argc, char **argv)
{
    struct event_base *base = event_base_new();
    struct error error;
    int port = 0;
    struct http_server *server = http_server_new(base, 1 << 20, echo, base);
    struct tls *tls = argc == 3 ? tls_new(argv[1], argv[2], &error) : NULL;
    http_server_use_tls(server, tls);
    if ((argc == 3 && !tls) || !http_server_listen(server, "127.0.0.1", &port, &error)) {
        fprintf(stderr, "echo: %s\n", error.message);
        return 1;
    }
    printf("%d\n", port);
    fflush(stdout);
    return event_base_dispatch(base);
}
