#include "service/op.h"

#include "runtime/cluster/shards.h"

static struct str copy_text(struct op *op, struct str text)
{
    return text.data ? arena_copy(&op->scratch, text) : text;
}

void *op_new(struct service *service, const struct op_type *type, const struct caller *caller,
             void (*done)(struct op *op), void *context)
{
    struct op *op = mem_zeroed(1, type->size);
    op->type = type;
    op->service = service;
    op->runtime = service->runtime;
    op->done = done;
    op->context = context;
    op->caller = (struct caller){copy_text(op, caller->region),   copy_text(op, caller->key_id),
                                 copy_text(op, caller->role_arn), caller->task,
                                 copy_text(op, caller->address),  copy_text(op, caller->traceparent)};
    op_keep(op, value_retain(caller->task.execution_arn));
    op_keep(op, value_retain(caller->task.key_id));
    op_keep(op, value_retain(caller->task.token));
    return op;
}

void op_free(struct op *op)
{
    if (op->type->release)
        op->type->release(op);
    arena_free(&op->scratch);
    buf_free(&op->refusal);
    free(op);
}

const struct value *op_keep(struct op *op, struct value *value)
{
    return value ? value_keep(&op->scratch, value) : NULL;
}

struct str op_region(const struct op *op)
{
    return op->caller.region.len ? op->caller.region : str_of(op->runtime->config->region);
}

bool op_refuse_with(struct op *op, const char *type, struct buf *message)
{
    buf_free(&op->refusal);
    op->error.code = ERROR_REFUSED;
    op->refusal_type = str_of(type);
    op->refusal = *message;
    *message = (struct buf){0};
    return false;
}

bool op_refuse(struct op *op, const char *type, const char *format, ...)
{
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    return op_refuse_with(op, type, &message);
}

bool op_refuse_quoting(struct op *op, const char *type, const char *opening, struct str text)
{
    struct buf message = {0};
    buf_add_text(&message, opening);
    buf_add(&message, text);
    buf_add_char(&message, '\'');
    return op_refuse_with(op, type, &message);
}

bool op_fail(struct op *op, const struct error *error)
{
    op->error = *error;
    return false;
}

int op_status(const struct op *op)
{
    return !op->error.code                                  ? 200
           : str_is(op->refusal_type, "InternalFailure")    ? 500
           : str_is(op->refusal_type, "ServiceUnavailable") ? 503
                                                            : 400;
}

const struct value *op_parse(struct op *op, struct str text, const char *type, const char *opening)
{
    struct json_error error;
    struct value *value = json_parse_lazily(text, &error);
    if (value)
        return op_keep(op, value);
    struct buf message = {0};
    buf_printf(&message, "%s: '", opening);
    syntax_describe(&message, text, &error);
    buf_add_char(&message, '\'');
    op_refuse_with(op, type, &message);
    return NULL;
}

void op_depend_on(struct op *op, const struct cached_execution *cached)
{
    op->commit = commit_later(op->commit, cached->commit);
}

bool op_step(struct op *op, struct cached_execution *cached, struct stimulus stimulus)
{
    bool applied = executions_step(op->runtime, cached, stimulus);
    op_depend_on(op, cached);
    return applied;
}

bool op_claim(struct op *op, unsigned shard)
{
    return (shard == LEADER_SHARD ? catalog_is_leader(op->runtime) : shard_is_owned(op->runtime, shard)) ||
           shard_fail_as_foreign(shard, &op->error);
}

void op_checkpoint(struct op *op)
{
    op->change_count = op->runtime->change_count;
}

/* The length comes first, plus one so that 0 can stand for text without `data`. */
void op_code_text(struct op *op, struct codec *codec, struct str *text)
{
    size_t size =
        code_below(codec, text->data ? text->len + 1 : 0, codec->out ? UINT32_MAX : codec->in.len + 1);
    if (codec->out) {
        buf_add(codec->out, *text);
    } else if (size && size - 1 <= codec->in.len) {
        *text = arena_copy(&op->scratch, str_slice(codec->in, 0, size - 1));
        codec->in = str_slice(codec->in, size - 1, codec->in.len);
    } else if (size) {
        codec->failed = true;
    }
}

void op_code_value(struct op *op, struct codec *codec, const struct value **value)
{
    struct value *coded = codec->out ? (struct value *)*value : NULL;
    code_value(codec, &coded);
    if (!codec->out)
        *value = op_keep(op, coded);
}

void op_code_flag(struct codec *codec, bool *flag)
{
    *flag = code_below(codec, *flag, 2);
}

void op_code_caller(struct op *op, struct codec *codec)
{
    struct calling_task *task = &op->caller.task;
    op_code_text(op, codec, &op->caller.region);
    op_code_text(op, codec, &op->caller.key_id);
    op_code_text(op, codec, &op->caller.role_arn);
    op_code_text(op, codec, &op->caller.address);
    op_code_text(op, codec, &op->caller.traceparent);
    op_code_value(op, codec, &task->execution_arn);
    op_code_value(op, codec, &task->key_id);
    op_code_value(op, codec, &task->token);
    code_i64(codec, &task->execution_id);
    code_u32(codec, &task->attempt.slot);
    code_u32(codec, &task->attempt.serial);
    code_i64(codec, &task->depth);
    code_i64(codec, &task->firings);
    op_code_flag(codec, &task->waits);
    op_code_flag(codec, &task->waits_for_child);
}
