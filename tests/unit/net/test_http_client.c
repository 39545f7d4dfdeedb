#include "net/peer.h"

#include "base/memory.h"
#include "net/client/proxy.h"
#include "net/http_client.h"

#include <netdb.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static struct event_base *base;
static struct http_client *client;
static int listener;
static char url[64];

struct probe {
    struct http_call call;
    bool is_unwanted, has_ended;
    enum http_ending ending;
    int status, timeouts;
    char body[32], tag[32];
};

static bool is_wanted(struct http_call *call)
{
    return !CONTAINER_OF(call, struct probe, call)->is_unwanted;
}

static bool is_wanted_once(struct http_call *call)
{
    bool was_wanted = is_wanted(call);
    CONTAINER_OF(call, struct probe, call)->is_unwanted = true;
    return was_wanted;
}

static void note_ending(struct http_call *call, const struct http_response *response)
{
    struct probe *probe = CONTAINER_OF(call, struct probe, call);
    assert_false(probe->has_ended);
    probe->has_ended = true;
    probe->ending = response->ending;
    probe->status = response->status;
    if (response->body.len)
        snprintf(probe->body, sizeof probe->body, "%.*s", STR_ARG(response->body));
    struct str tag = http_response_header(response, "x-tag");
    if (tag.data)
        snprintf(probe->tag, sizeof probe->tag, "%.*s", STR_ARG(tag));
}

static struct probe probe_of(const char *body)
{
    return (struct probe){
        .call = {{.url = url, .body = str_of(body), .response_limit = 16}, is_wanted, .ended = note_ending}};
}

static void assert_ends(const struct probe *probe, enum http_ending ending)
{
    RUN_UNTIL(base, probe->has_ended);
    assert_int_equal(probe->ending, ending);
}

static int set_up(void **state)
{
    (void)state;
    signal(SIGPIPE, SIG_IGN);
    int port;
    listener = peer_listen(&port);
    snprintf(url, sizeof url, "http://127.0.0.1:%d/path", port);
    base = event_base_new();
    client = http_client_new(base, 1);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    http_client_free(client);
    event_base_free(base);
    return close(listener);
}

/* Makes one call, and returns the connection that the client has kept. */
static int warm_up(void)
{
    struct probe probe = probe_of("first");
    http_client_send(client, &probe.call);
    int fd = peer_accept(base, listener);
    assert_holds(peer_read(base, fd, "first"), "POST /path HTTP/1.1\r\n");
    peer_answer(base, fd, "201 Created\r\nX-Tag:  a: b ", "made");
    assert_ends(&probe, HTTP_ANSWERED);
    assert_int_equal(probe.status, 201);
    assert_string_equal(probe.body, "made");
    assert_string_equal(probe.tag, "a: b");
    return fd;
}

TEST(a_call_that_is_read_and_dropped_is_not_sent_again)
{
    int fd = warm_up();
    struct probe probe = probe_of("charge");
    http_client_send(client, &probe.call);
    assert_holds(peer_read(base, fd, "charge"), "charge");
    close(fd);
    assert_ends(&probe, HTTP_DROPPED);
    while (is_readable(listener)) {
        fd = accept(listener, NULL, NULL);
        assert_string_equal(peer_read(base, fd, NULL), "");
        close(fd);
    }
}

TEST(a_connection_that_closed_while_idle_is_replaced)
{
    close(warm_up());
    close(warm_up());
}

TEST(a_connection_that_has_idled_is_not_used_again)
{
    int fd = warm_up();
    usleep(2100 * 1000);
    close(warm_up());
    assert_string_equal(peer_read(base, fd, NULL), "");
    close(fd);
}

TEST(queued_calls_go_in_order_unless_withdrawn)
{
    int fd = warm_up();
    struct probe probes[] = {probe_of("one"), probe_of("two"), probe_of("three"), probe_of("four")};
    probes[1].is_unwanted = true;
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        http_client_send(client, &probes[i].call);
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        if (!probes[i].is_unwanted) {
            assert_holds(peer_read(base, fd, probes[i].call.post.body.data), probes[i].call.post.body.data);
            peer_answer(base, fd, "200 OK", "");
        }
        assert_ends(&probes[i], probes[i].is_unwanted ? HTTP_WITHDRAWN : HTTP_ANSWERED);
    }
    assert_false(is_readable(listener));
    close(fd);
}

TEST(a_large_body_goes_at_once_and_a_redirect_is_not_followed)
{
    int fd = warm_up();
    struct buf body = {0};
    buf_printf(&body, "%1500000s", "end");
    struct probe probe = probe_of(buf_text(&body));
    http_client_send(client, &probe.call);
    assert_null(strstr(peer_read(base, fd, "end"), "Expect"));
    peer_answer(base, fd, "307 Temporary Redirect\r\nLocation: /other", "");
    assert_ends(&probe, HTTP_ANSWERED);
    assert_int_equal(probe.status, 307);
    buf_free(&body);
    close(fd);
}

TEST(size_and_time_are_bounded)
{
    int fd = warm_up();
    struct probe large = probe_of("large"), slow = probe_of("slow");
    http_client_send(client, &large.call);
    peer_read(base, fd, "large");
    peer_answer(base, fd, "200 OK", "seventeen bytes..");
    assert_ends(&large, HTTP_TOO_LARGE);
    close(fd);

    fd = warm_up();
    slow.call.post.timeout_ms = 300;
    http_client_send(client, &slow.call);
    assert_ends(&slow, HTTP_TIMED_OUT);
    close(fd);
}

static bool is_awaited(struct http_call *call)
{
    struct probe *probe = CONTAINER_OF(call, struct probe, call);
    probe->timeouts++;
    return !probe->is_unwanted;
}

TEST(a_call_outlasts_its_timeout_while_it_is_awaited)
{
    for (int is_abandoned = 0; is_abandoned < 2; is_abandoned++) {
        int fd = warm_up();
        struct probe slow = probe_of("slow");
        slow.call.post.timeout_ms = 5;
        slow.call.is_awaited = is_awaited;
        http_client_send(client, &slow.call);
        peer_read(base, fd, "slow");
        RUN_UNTIL(base, slow.timeouts >= 3);
        slow.is_unwanted = is_abandoned;
        if (!is_abandoned)
            peer_answer(base, fd, "200 OK", "late");
        assert_ends(&slow, is_abandoned ? HTTP_TIMED_OUT : HTTP_ANSWERED);
        close(fd);
    }
}

TEST(other_schemes_and_broken_headers_are_never_sent)
{
    char ftp[64];
    snprintf(ftp, sizeof ftp, "ftp%s", url + strlen("http"));
    struct probe probes[] = {probe_of("a"), probe_of("b")};
    probes[0].call.post.url = ftp;
    probes[1].call.post.headers = (struct http_header[]){{"X-Tag", "a\r\nX-Other: b"}, {0}};
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        http_client_send(client, &probes[i].call);
        assert_false(probes[i].has_ended);
        assert_ends(&probes[i], HTTP_UNREACHED);
    }
    assert_false(is_readable(listener));
}

TEST(loopback_is_reached_without_the_proxy)
{
    setenv("http_proxy", url, 1); /* a request to a proxy would have the whole URL in its first line */
    close(warm_up());
    unsetenv("http_proxy");
}

static atomic_bool may_resolve, has_resolved;

/* Stands in for the C library's, as a name server that does not answer. curl resolves no numeric address. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req, struct addrinfo **pai)
{
    (void)name, (void)service, (void)req, (void)pai;
    for (int turns = 0; !may_resolve && turns < PATIENCE_TURNS; turns++)
        usleep(1000);
    has_resolved = true;
    return EAI_AGAIN;
}

TEST(a_silent_name_server_does_not_hold_up_the_loop)
{
    struct probe probe = probe_of("a");
    probe.call.post.url = "http://worker.invalid/";
    probe.call.post.is_public_only = true; /* which rules out a proxy */
    probe.call.post.timeout_ms = 200;
    http_client_send(client, &probe.call);
    assert_ends(&probe, HTTP_UNREACHED);
    close(warm_up());
    assert_false(has_resolved);
    may_resolve = true;
    RUN_UNTIL(base, has_resolved);
}

/* The descriptor at the other end of a connection within this process. */
static int other_end(int fd)
{
    struct sockaddr_in wanted = {0}, found = {0};
    getpeername(fd, (struct sockaddr *)&wanted, &(socklen_t){sizeof wanted});
    for (int other = 0; other < fd; other++)
        if (getsockname(other, (struct sockaddr *)&found, &(socklen_t){sizeof found}) == 0 &&
            memcmp(&found, &wanted, sizeof found) == 0)
            return other;
    return -1;
}

TEST(a_quiet_connection_is_kept_alive)
{
    int fd = warm_up(), is_kept_alive = 0;
    getsockopt(other_end(fd), SOL_SOCKET, SO_KEEPALIVE, &is_kept_alive, &(socklen_t){sizeof is_kept_alive});
    assert_true(is_kept_alive);
    close(fd);
}

TEST(a_blank_header_is_sent)
{
    struct probe probe = probe_of("end");
    probe.call.post.headers = (struct http_header[]){{"X-Empty", ""}, {"X-Blank", " \t"}, {0}};
    http_client_send(client, &probe.call);
    int fd = peer_accept(base, listener);
    assert_holds(peer_read(base, fd, "end"), "X-Empty:\r\nX-Blank:\r\n");
    close(fd);
}

TEST(every_framing_of_an_answer_is_read)
{
    static const struct {
        const char *method, *answer, *body;
        enum http_ending ending;
    } cases[] = {
        {"POST",
         "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x=y\r\na\r\n1\r\nb\r\n0\r\nT: 1\r\n\r\n",
         "ab", HTTP_ANSWERED},
        {"POST", "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200\r\nContent-Length: 2\r\n\r\nab", "ab",
         HTTP_ANSWERED},
        {"POST", "HTTP/1.0 200 OK\r\n\r\nab", "ab", HTTP_ANSWERED},
        {"POST", "HTTP/1.1 200 OK\nContent-Length: 2\n\nab", "ab", HTTP_ANSWERED},
        {"POST", "HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n", "", HTTP_ANSWERED},
        {"HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 200\r\n\r\n", "", HTTP_ANSWERED},
        {"POST", "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab", "", HTTP_DROPPED},
        {"POST", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n", "", HTTP_DROPPED},
        {"POST", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\ncontent-length: 2\r\nA: b\r\n\r\nab", "ab",
         HTTP_ANSWERED},
        {"POST", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 1\r\n\r\nab", "", HTTP_DROPPED},
        {"POST", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1  \r\na\r\n2 \r\n b\r\n0 \r\n\r\n",
         "a b", HTTP_ANSWERED},
        {"POST", "HTTP/1.1  200 OK\r\nContent-Length: 0\r\n\r\n", "", HTTP_DROPPED},
        {"POST", "SSH-2.0\r\n", "", HTTP_DROPPED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct probe probe = probe_of("");
        probe.call.post.method = cases[i].method;
        http_client_send(client, &probe.call);
        int fd = peer_accept(base, listener);
        peer_read(base, fd, "\r\n\r\n");
        peer_write(base, fd, cases[i].answer);
        close(fd);
        assert_ends(&probe, cases[i].ending);
        assert_string_equal(probe.body, cases[i].body);
    }
}

TEST(a_connection_on_which_a_large_request_was_refused_is_not_used_again)
{
    int fd = warm_up();
    struct buf body = {0};
    buf_printf(&body, "%20000s", "end");
    struct probe probe = probe_of(buf_text(&body));
    http_client_send(client, &probe.call);
    RUN_UNTIL(base, is_readable(fd));
    peer_answer(base, fd, "403 Forbidden", "");
    assert_ends(&probe, HTTP_ANSWERED);
    close(warm_up());
    close(fd);
    buf_free(&body);
}

TEST(a_second_answer_is_not_taken_for_the_next_call)
{
    int fd = warm_up();
    peer_answer(base, fd, "200 OK", "stray");
    close(warm_up());
    close(fd);
}

TEST(a_call_that_is_unwanted_once_connected_is_not_sent)
{
    struct probe probe = probe_of("charge");
    probe.call.is_wanted = is_wanted_once;
    http_client_send(client, &probe.call);
    assert_ends(&probe, HTTP_WITHDRAWN);
    int fd = peer_accept(base, listener);
    assert_false(is_readable(fd));
    close(fd);
}

TEST(no_proxy_lists_names_domains_and_networks)
{
    const char *list = "example.com, .intranet 10.1.0.0/16,fd00::/8,192.0.2.7";
    const char *bypassed[] = {"example.com", "api.EXAMPLE.com", "intranet", "a.intranet",
                              "10.1.2.3",    "fd12::1",         "192.0.2.7"};
    const char *proxied[] = {"notexample.com", "example.com.evil", "10.2.0.1", "192.0.2.70", "fe00::1"};
    for (size_t i = 0; i < COUNT_OF(bypassed); i++)
        assert_true(proxy_is_bypassed(bypassed[i], list));
    for (size_t i = 0; i < COUNT_OF(proxied); i++)
        assert_false(proxy_is_bypassed(proxied[i], list));
    assert_true(proxy_is_bypassed("anything", "*"));
}

TEST(encodes_a_url_segment)
{
    struct buf text = {0};
    uri_encode(&text, STR("a-_.~/?#: $\r\n"));
    assert_str(buf_str(&text), "a-_.~%2F%3F%23%3A%20%24%0D%0A");
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FIXTURE(a_call_that_is_read_and_dropped_is_not_sent_again),
        TEST_IN_FIXTURE(a_connection_that_closed_while_idle_is_replaced),
        TEST_IN_FIXTURE(a_connection_that_has_idled_is_not_used_again),
        TEST_IN_FIXTURE(queued_calls_go_in_order_unless_withdrawn),
        TEST_IN_FIXTURE(a_large_body_goes_at_once_and_a_redirect_is_not_followed),
        TEST_IN_FIXTURE(size_and_time_are_bounded),
        TEST_IN_FIXTURE(a_call_outlasts_its_timeout_while_it_is_awaited),
        TEST_IN_FIXTURE(other_schemes_and_broken_headers_are_never_sent),
        TEST_IN_FIXTURE(loopback_is_reached_without_the_proxy),
        TEST_IN_FIXTURE(a_silent_name_server_does_not_hold_up_the_loop),
        TEST_IN_FIXTURE(a_quiet_connection_is_kept_alive),
        TEST_IN_FIXTURE(a_blank_header_is_sent),
        TEST_IN_FIXTURE(every_framing_of_an_answer_is_read),
        TEST_IN_FIXTURE(a_connection_on_which_a_large_request_was_refused_is_not_used_again),
        TEST_IN_FIXTURE(a_second_answer_is_not_taken_for_the_next_call),
        TEST_IN_FIXTURE(a_call_that_is_unwanted_once_connected_is_not_sent),
        TEST_IN_FIXTURE(no_proxy_lists_names_domains_and_networks),
        TEST_IN_FIXTURE(encodes_a_url_segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
