#include "service/signals.h"

#include "engine/token.h"
#include "service/arns.h"

bool signal_stop(struct op *op, struct str arn, const struct value *error, const struct value *cause,
                 int64_t *stop_ms)
{
    struct cached_execution *cached;
    if (!find_by_arn(op, arn, "execution", &cached))
        return false;
    op_step(op, cached, (struct stimulus){.kind = STIMULUS_STOP, .error = error, .cause = cause});
    *stop_ms = cached->execution.stop_ms;
    return true;
}

bool signal_map_run(struct op *op, struct str arn, const struct value *limits)
{
    struct cached_execution *run;
    if (!find_by_arn(op, arn, "mapRun", &run))
        return false;
    op_step(op, run, (struct stimulus){.kind = STIMULUS_LIMITS, .value = limits});
    return true;
}

static struct str activity_or(const struct cached_execution *cached, const struct token *token,
                              struct str otherwise)
{
    const struct machine *machine = cached ? cached->revision->workflow.machine : NULL;
    const struct state *state =
        machine && token->state_index < machine->state_count ? machine->states[token->state_index] : NULL;
    bool is_activity = state && state->type == STATE_TASK && state->resource.kind == RESOURCE_ACTIVITY;
    return is_activity ? value_str(state->resource.arn) : otherwise;
}

bool task_token_resource(struct op *op, struct str text, struct str *resource)
{
    struct token token;
    if (!token_read(text, &op->runtime->rules, &token)) {
        *resource = make_arn(op, "stateMachine", STR("*"));
        return true;
    }
    struct cached_execution *cached = NULL;
    if (!lookup_by_id(op->runtime, token.execution_id, LOOKUP_OWNED, &cached, &op->error))
        return false;
    *resource = cached ? activity_or(cached, &token, value_str(cached->revision->workflow.arn)) : STR("");
    return true;
}

struct str task_token_execution(struct op *op, struct str text)
{
    struct token token;
    const struct cached_execution *cached =
        token_read(text, &op->runtime->rules, &token) ? cache_by_id(op->runtime, token.execution_id) : NULL;
    return value_str(op_keep(op, cached ? execution_arn(&cached->execution) : NULL));
}

static bool refuse_token(struct op *op)
{
    return op_refuse(op, "InvalidToken", "Invalid Token: 'Invalid token'");
}

/* A token's region is its execution's. `cached` is NULL if that has been removed. */
static bool find_task(struct op *op, struct str text, struct token *token, struct cached_execution **cached)
{
    if (!token_read(text, &op->runtime->rules, token))
        return refuse_token(op);
    if (!lookup_by_id(op->runtime, token->execution_id, LOOKUP_OWNED, cached, &op->error))
        return false;
    return !*cached || !op->caller.region.len ||
           str_equal(op->caller.region, value_str((*cached)->revision->workflow.region)) || refuse_token(op);
}

static bool step_task(struct op *op, const struct token *token, struct cached_execution *cached,
                      struct stimulus stimulus)
{
    stimulus.attempt = token->attempt;
    if (cached)
        op_depend_on(op, cached);
    return (cached && token_is_open(token, &cached->execution) && op_step(op, cached, stimulus)) ||
           op_refuse_quoting(op, "TaskTimedOut", "Task Timed Out: '",
                             activity_or(cached, token, STR("Provided task does not exist anymore")));
}

bool signal_task(struct op *op, struct str text, struct stimulus stimulus)
{
    struct token token;
    struct cached_execution *cached = NULL;
    return find_task(op, text, &token, &cached) && step_task(op, &token, cached, stimulus);
}

bool signal_task_success(struct op *op, struct str text, struct str output_text)
{
    struct token token;
    struct cached_execution *cached = NULL;
    if (!find_task(op, text, &token, &cached))
        return false;
    const struct value *output = op_keep(op, json_parse_lazily(output_text, &(struct json_error){0}));
    if (output)
        return step_task(op, &token, cached, (struct stimulus){STIMULUS_SUCCESS, .value = output});
    struct buf message = {0};
    buf_add_text(&message, "Invalid Output: '");
    buf_add(&message, output_text);
    buf_add_text(&message, "' is not valid JSON.");
    return op_refuse_with(op, "InvalidOutput", &message);
}
