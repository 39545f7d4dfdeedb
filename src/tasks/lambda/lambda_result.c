#include "tasks/lambda/lambda_task.h"
#include "tasks/outcome.h"
#include "json/json.h"

static void fail_with_function_error(struct task_call *call, struct str payload, enum cause_spacing spacing)
{
    struct value *error = json_parse(payload, NULL);
    struct value *text =
        error && spacing == CAUSE_COMPACT ? json_text(error) : value_string_repaired(payload);
    const struct value *type = value_field(error, "errorType");
    if (value_str(type).len)
        task_fail(call, value_retain(type), value_retain(text));
    else
        task_fail(call, value_string(STR("Lambda.Unknown")),
                  value_printf(UNKNOWN_ERROR_CAUSE "%s", value_str(text).data));
    value_release(text);
    value_release(error);
}

static void fail_as_not_json(struct task_call *call, struct str payload, const struct json_error *fault)
{
    enum { EXCERPT_SIZE = 200 };
    struct value *message =
        value_printf("The function's response is not JSON: %s at line %zu, column %zu. It starts: %.*s",
                     fault->problem, fault->line, fault->column,
                     payload.len < EXCERPT_SIZE ? (int)payload.len : EXCERPT_SIZE, payload.data);
    struct value *type = value_string(STR("Runtime.MarshalError"));
    struct value *error = OBJECT({"errorType", value_retain(type)}, {"errorMessage", message});
    task_fail(call, type, json_text(error));
    value_release(error);
}

static struct value *parse_result(struct task_call *call, const struct invocation_reply *reply)
{
    struct str payload = reply->payload;
    str_drop_prefix(&payload, BYTE_ORDER_MARK);
    if (str_trim(payload).len == 0)
        return value_null();
    struct json_error fault;
    struct value *result = json_parse_lazily(payload, &fault);
    if (result)
        return result;
    /* Lambda lets a custom runtime answer with any bytes. pawl's own functions have promised JSON. */
    if (reply->response)
        return value_string_repaired(payload);
    fail_as_not_json(call, payload, &fault);
    return NULL;
}

struct value *lambda_result_or_end(struct task_call *call, const struct invocation_reply *reply,
                                   enum cause_spacing spacing)
{
    switch (reply->ending) {
    case INVOCATION_RETURNED:
        return parse_result(call, reply);
    case INVOCATION_FUNCTION_ERROR:
        fail_with_function_error(call, reply->payload, spacing);
        break;
    case INVOCATION_FAILED:
        task_fail(call, value_printf("Lambda.%.*s", STR_ARG(reply->exception)),
                  value_string_repaired(reply->cause));
        break;
    case INVOCATION_TOO_LARGE:
        task_end(call, TASK_TOO_LARGE);
        break;
    case INVOCATION_WITHDRAWN:
        task_end(call, TASK_WITHDRAWN);
        break;
    }
    return NULL;
}
