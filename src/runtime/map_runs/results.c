#include "runtime/map_runs/results.h"

#include "engine/map_run/result.h"
#include "runtime/effects/calls.h"
#include "runtime/executions/executions.h"
#include "runtime/map_runs/children.h"
#include "tasks/objects/object.h"

enum { GATHERED_BYTES_MAX = 16 << 20, PIECE_BYTES = 1 << 20, CHILDREN_PER_SLICE = 128 };
#define FILE_BYTES_MAX (INT64_C(5) << 30)

/* An export goes through these parts in order. Gathering takes all the children as the first part. */
enum part { PART_SUCCEEDED, PART_FAILED, PART_PENDING, PART_MANIFEST, PART_NONE_LEFT };
static const char *const part_names[] = {"SUCCEEDED", "FAILED", "PENDING"};

struct results {
    struct runtime *runtime;
    struct cached_execution *run;
    const struct result_writer *format;
    struct workflow workflow; /* the children's */
    enum part part;
    uint32_t index;
    struct row_list rows;
    size_t rows_used;

    struct array_builder gathered;
    size_t gathered_bytes;

    struct value *bucket, *folder; /* NULL unless it is an export */
    struct array_builder files[PART_MANIFEST];
    size_t file_number;
    struct object *writer;
    struct value *key;
    struct buf piece;
    int64_t file_bytes; /* before the piece */
    bool is_last_piece, awaits_write;
};

struct results *results_new(struct runtime *runtime, struct cached_execution *cached)
{
    const struct execution *run = &cached->execution;
    struct results *results = NEW(struct results);
    *results = (struct results){.runtime = runtime, .run = cached};
    results->format = &map_run_state(run)->distribution->writer;
    results->workflow = map_workflow(&runtime->rules, run->workflow, map_run_state(run), run->id);
    const struct value *destination = map_run_plan(run).writer;
    if (!destination)
        return results;
    results->bucket = value_string(value_field_str(destination, "Bucket"));
    results->folder = result_folder(destination, value_str(run->name), run->redrive_count);
    for (size_t i = 0; i < value_count(run->run->success_files); i++)
        array_add(&results->files[PART_SUCCEEDED], value_retain(value_at(run->run->success_files, i)));
    return results;
}

void results_free(struct results *results)
{
    if (!results)
        return;
    object_close(results->writer);
    map_workflow_free(&results->workflow);
    row_list_free(&results->rows);
    array_discard(&results->gathered);
    for (size_t i = 0; i < COUNT_OF(results->files); i++)
        array_discard(&results->files[i]);
    value_release(results->bucket);
    value_release(results->folder);
    value_release(results->key);
    buf_free(&results->piece);
    free(results);
}

static bool file_is_empty(const struct results *results)
{
    return !results->file_bytes && !results->piece.len;
}

static void add_entry(struct results *results, const struct value *entry)
{
    if (!results->folder) {
        array_add(&results->gathered, value_retain(entry));
        results->gathered_bytes += entry->size + 1;
        return;
    }
    if (!results->format->writes_lines)
        buf_add_char(&results->piece, file_is_empty(results) ? '[' : ',');
    json_write(&results->piece, entry);
    if (results->format->writes_lines)
        buf_add_char(&results->piece, '\n');
}

static void add_outcome(struct results *results, const struct execution *child)
{
    struct value *entries =
        result_entries(results->format, child,
                       execution_redrive_refusal(child, &results->runtime->rules, false, clock_now_ms()));
    for (size_t i = 0; i < entries->count; i++)
        add_entry(results, value_at(entries, i));
    value_release(entries);
}

/* A child is read without entering the cache, which a million children would only churn. */
static bool add_child(struct results *results, const struct execution_row *row, struct error *error)
{
    /* A recovery may have left the child on an earlier definition. */
    const struct revision *revision = revision_get(results->runtime, row->revision_id, error);
    if (!revision)
        return false;
    struct workflow workflow = results->workflow;
    workflow.machine = revision->workflow.machine;
    struct execution child;
    execution_init(&child);
    child.workflow = &workflow;
    child.name = value_string(row->name);
    bool read = journal_read_execution(results->runtime->store, row, &child, error);
    if (read)
        add_outcome(results, &child);
    execution_free(&child);
    return read;
}

static bool part_is_done(const struct results *results)
{
    const struct map_run *run = results->run->execution.run;
    if (results->part == PART_PENDING)
        return results->index == run->children.total;
    bool is_empty = results->part == PART_FAILED && run->children.by_status[STATUS_SUCCEEDED] == run->started;
    return is_empty || (results->index == run->started && results->rows_used == results->rows.list.count);
}

static bool add_started(struct results *results, struct error *error)
{
    if (results->rows_used == results->rows.list.count) {
        row_list_free(&results->rows);
        results->rows_used = 0;
        bool takes_new_successes = results->folder && results->part == PART_SUCCEEDED;
        unsigned statuses = takes_new_successes ? 1U << STATUS_SUCCEEDED
                            : results->folder   ? UNSUCCESSFUL_STATUSES
                                                : UINT8_MAX;
        if (children_list(results->runtime, &results->run->execution, &results->index, statuses,
                          takes_new_successes ? results->run->execution.run->rounds_written : 0,
                          &results->rows, error))
            return true;
        row_list_free(&results->rows);
        return false;
    }
    size_t end = (results->rows_used / CHILDREN_PER_SLICE + 1) * CHILDREN_PER_SLICE;
    end = end < results->rows.list.count ? end : results->rows.list.count;
    for (; results->rows_used < end && results->piece.len < PIECE_BYTES &&
           results->gathered_bytes <= GATHERED_BYTES_MAX;
         results->rows_used++) {
        if (add_child(results, &results->rows.list.items[results->rows_used], error))
            continue;
        for (size_t i = results->rows_used + 1; i < end && error->code == ERROR_PENDING; i++)
            journal_prefetch(results->runtime->store, &results->rows.list.items[i]);
        return false;
    }
    return true;
}

static bool add_pending(struct results *results, struct error *error)
{
    struct launches inputs = {0};
    bool read = children_read_inputs(results->runtime, results->run, &results->index, &inputs, error);
    for (size_t i = 0; i < inputs.list.count; i++) {
        struct value *record = OBJECT({"Input", json_text(inputs.list.items[i].input)},
                                      {"InputDetails", OBJECT({"Included", value_boolean(true)})},
                                      {"Status", value_string(STR("PENDING"))});
        add_entry(results, record);
        value_release(record);
    }
    launches_clear(&inputs);
    return read;
}

/* Steps the Map Run, which frees `results`. */
static void answer(struct results *results, struct value *result, struct value *success_files)
{
    executions_step(
        results->runtime, results->run,
        (struct stimulus){.kind = STIMULUS_CALL_RETURNED, .value = result, .success_files = success_files});
    value_release(result);
    value_release(success_files);
}

static bool gather(struct results *results, struct error *error)
{
    if (results->gathered_bytes > GATHERED_BYTES_MAX)
        executions_step(results->runtime, results->run, (struct stimulus){.kind = STIMULUS_CALL_TOO_LARGE});
    else if (part_is_done(results) || state_drops_result(map_run_state(&results->run->execution)))
        answer(results, result_of_entries(results->format, array_finish(&results->gathered)), NULL);
    else
        return add_started(results, error);
    return true;
}

static struct value *run_arn(const struct results *results)
{
    const struct execution *run = &results->run->execution;
    return map_run_arn(&results->runtime->rules, run->workflow, map_run_state(run), run->id);
}

static void on_written(void *context, const struct object_reply *reply)
{
    struct results *results = context;
    results->awaits_write = false;
    runtime_request_turn(results->runtime);
    if (reply->failure) {
        struct value *cause = value_string_repaired(str_of(reply->failure));
        executions_step(results->runtime, results->run,
                        (struct stimulus){.kind = STIMULUS_CALL_FAILED, .cause = cause});
        value_release(cause);
    } else if (results->is_last_piece) {
        object_close(results->writer);
        results->writer = NULL;
        if (results->part < PART_MANIFEST)
            array_add(&results->files[results->part], OBJECT({"Key", value_retain(results->key)},
                                                             {"Size", value_integer(results->file_bytes)}));
        results->file_bytes = 0;
    }
}

static void write_piece(struct results *results, bool is_last)
{
    if (!results->writer) {
        const char *folder = value_str(results->folder).data;
        const char *extension = results->format->writes_lines ? "jsonl" : "json";
        value_replace(&results->key, results->part >= PART_MANIFEST
                                         ? value_printf("%smanifest.json", folder)
                                         : value_printf("%s%s_%zu.%s", folder, part_names[results->part],
                                                        results->file_number++, extension));
        struct value *place =
            OBJECT({"Bucket", value_retain(results->bucket)}, {"Key", value_retain(results->key)});
        results->writer =
            object_open(results->runtime->tasks, OBJECT_WRITE, calls_identity(results->runtime, results->run),
                        place, on_written, results);
        value_release(place);
    }
    results->file_bytes += (int64_t)results->piece.len;
    results->is_last_piece = is_last;
    results->awaits_write = true;
    object_write(results->writer, buf_str(&results->piece), is_last);
    results->piece.len = 0;
}

static struct value *files_of(struct results *results, enum part part)
{
    struct array_builder files = {0};
    for (size_t i = 0; i < results->files[part].list.count; i++)
        array_add(&files, value_retain(results->files[part].list.items[i]));
    return array_finish(&files);
}

static void write_manifest(struct results *results)
{
    struct value *manifest =
        OBJECT({"DestinationBucket", value_retain(results->bucket)}, {"MapRunArn", run_arn(results)},
               {"ResultFiles", OBJECT({"FAILED", files_of(results, PART_FAILED)},
                                      {"PENDING", files_of(results, PART_PENDING)},
                                      {"SUCCEEDED", files_of(results, PART_SUCCEEDED)})});
    json_write(&results->piece, manifest);
    value_release(manifest);
    write_piece(results, true);
    results->part = PART_NONE_LEFT;
}

static bool export(struct results *results, struct error *error)
{
    if (results->part == PART_NONE_LEFT) {
        answer(results,
               result_of_export(run_arn(results), value_retain(results->bucket), value_retain(results->key)),
               files_of(results, PART_SUCCEEDED));
    } else if (results->part == PART_MANIFEST) {
        write_manifest(results);
    } else if (part_is_done(results) && file_is_empty(results)) {
        results->part++;
        results->index = results->part == PART_PENDING ? results->run->execution.run->started : 0;
        results->file_number = 0;
    } else if (part_is_done(results) || results->file_bytes >= FILE_BYTES_MAX) {
        buf_add_text(&results->piece, results->format->writes_lines ? "" : "]");
        write_piece(results, true);
    } else if (results->piece.len >= PIECE_BYTES) {
        write_piece(results, false);
    } else {
        return (results->part == PART_PENDING ? add_pending : add_started)(results, error);
    }
    return true;
}

bool results_advance(struct results *results, struct error *error)
{
    return (results->folder ? export : gather)(results, error);
}

bool results_are_waiting(const struct results *results)
{
    return results->awaits_write;
}
