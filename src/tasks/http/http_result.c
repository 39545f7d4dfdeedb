#include "tasks/http/http_result.h"

#include "base/utf8.h"
#include "tasks/integrations/sdk_metadata.h"
#include "tasks/outcome.h"
#include "json/json.h"

#include <strings.h>

static bool is_text(const struct http_response *response)
{
    static const char *const binary_types[] = {"application/octet-stream", "image/", "video/", "audio/"};
    struct str type = http_response_header(response, "Content-Type");
    for (size_t i = 0; i < COUNT_OF(binary_types); i++) {
        size_t length = strlen(binary_types[i]);
        if (type.len >= length && strncasecmp(type.data, binary_types[i], length) == 0)
            return false;
    }
    return utf8_is_valid(response->body);
}

static struct value *result_of(const struct http_response *response)
{
    struct str text = response->body;
    str_drop_prefix(&text, BYTE_ORDER_MARK);
    struct value *body = json_parse_lazily(text, NULL);
    return OBJECT({"Headers", all_http_headers(response)}, {"ResponseBody", body ? body : value_string(text)},
                  {"StatusCode", value_integer(response->status)},
                  {"StatusText", value_string_repaired(response->reason)});
}

void http_task_end(struct task_call *call, const struct http_response *response)
{
    if (response->ending == HTTP_WITHDRAWN)
        task_end(call, TASK_WITHDRAWN);
    else if (response->ending == HTTP_TOO_LARGE)
        task_end(call, TASK_TOO_LARGE);
    else if (response->ending != HTTP_ANSWERED)
        task_fail(call, value_string(STR("States.Http.Socket")), value_printf("%s", response->problem));
    else if (response->status / 100 != 2)
        task_fail(call, value_printf("States.Http.StatusCode.%d", response->status),
                  value_string_repaired(response->body));
    else if (!is_text(response))
        task_refuse(call, value_string(STR("The response is not UTF-8 text, or has a binary Content-Type.")));
    else
        task_return(call, result_of(response));
}

/* Headers are shown as [name: value, name: value]. */
static void add_header(struct buf *list, struct str name, struct str value)
{
    buf_printf(list, "%s%.*s: %.*s", list->len ? ", " : "", STR_ARG(name), STR_ARG(value));
}

static struct value *finish_headers(struct buf *list)
{
    struct value *text = value_printf("[%s]", buf_text(list));
    buf_free(list);
    return text;
}

struct value *http_trace_request(const struct task_request *request)
{
    struct buf headers = {0};
    for (size_t i = 0; i < request->headers.count; i++)
        add_header(&headers, str_of(request->headers.items[i].name), str_of(request->headers.items[i].value));
    return OBJECT({"protocol", value_string(request->destination.is_plain ? STR("http") : STR("https"))},
                  {"method", value_string(str_of(request->method))},
                  {"url", value_string_repaired(str_of(request->destination.url))},
                  {"headers", finish_headers(&headers)},
                  {"body", request->body.len ? value_string_repaired(request->body) : NULL});
}

struct value *http_trace_response(const struct http_response *response)
{
    if (response->ending != HTTP_ANSWERED)
        return NULL;
    struct buf headers = {0};
    for (struct str rest = response->headers, name, value; http_headers_next(&rest, &name, &value);)
        add_header(&headers, name, value);
    return OBJECT({"protocol", value_string(STR("HTTP/1.1"))},
                  {"statusCode", value_printf("%d", response->status)},
                  {"statusMessage", value_string_repaired(response->reason)},
                  {"headers", finish_headers(&headers)}, {"body", value_string_repaired(response->body)});
}
