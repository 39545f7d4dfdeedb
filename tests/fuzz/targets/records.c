/*
 * Damage that a checksum has missed. The input edits a true journal, so it outlives any change of format.
 * Its first byte says after which record the journal ends. Then each line is one edit: a byte for the record,
 * counting back; two for the place; one for how much to remove; and what to put there.
 */
#include "brief_run.h"
#include "fuzz.h"
#include "store/journal/record.h"

enum {
    RECORDS_PER_SNAPSHOT = 3,
    EDITS_MAX = 8,
    EDIT_HEAD_SIZE = 4,
    REMOVED_BOUND = 8,
    SHOWN_BYTES_MAX = 100000
};

static const char definition[] =
    "{'StartAt':'P','States':{'P':{'Type':'Parallel','End':true,'Assign':{'v':1},'Branches':["
    "{'StartAt':'W','States':{'W':{'Type':'Wait','Seconds':1,'Assign':{'w.$':'$'},'Next':'F'},'F':{'Type':'"
    "Fail'}}},"
    "{'StartAt':'M','States':{'M':{'Type':'Map','End':true,'MaxConcurrency':2,'ItemProcessor':{'StartAt':'T',"
    "'States':{'S':{'Type':'Succeed'},'T':{'Type':'Task','Resource':'arn:aws:states:::lambda:invoke','End':"
    "true,"
    "'Parameters':{'FunctionName':'f'},'Retry':[{'ErrorEquals':['Oops'],'MaxAttempts':1}],"
    "'Catch':[{'ErrorEquals':['Oops'],'Next':'S'}]}}}}}}]}}}";

static struct brief_run writer;
static VECTOR(struct buf) journal;

static void write_journal(void)
{
    char *text = str_copy(str_of(definition));
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct diagnostics diagnostics = {0};
    struct machine *machine = machine_compile(str_of(text), (struct compile_options){0}, &diagnostics);
    ENSURE(machine);
    diagnostics_free(&diagnostics);
    free(text);
    struct value *input = json_parse(STR("[{\"a\":1},2,[3]]"), NULL);
    brief_run_init(&writer, machine, input);
    value_release(input);
    while (brief_run_step(&writer)) {
        unsigned flags = (journal.count ? 0 : RECORD_OPENING) |
                         (journal.count % RECORDS_PER_SNAPSHOT ? 0 : RECORD_SNAPSHOT);
        struct buf *body = VECTOR_PUSH(&journal);
        *body = (struct buf){0};
        record_write(body, flags, &writer.execution, &writer.outcome, 0, NULL);
        frame_tree_saved(&writer.execution.frames);
    }
}

static void edit(struct buf *bodies, size_t count, struct str line)
{
    const unsigned char *head = (const unsigned char *)line.data;
    struct buf *body = &bodies[count - 1 - head[0] % count], edited = {0};
    size_t from = (head[1] + 256U * head[2]) % (body->len + 1), to = from + head[3] % REMOVED_BOUND;
    buf_add(&edited, str_slice(buf_str(body), 0, from));
    buf_add(&edited, str_slice(line, EDIT_HEAD_SIZE, line.len));
    buf_add(&edited, str_slice(buf_str(body), to < body->len ? to : body->len, body->len));
    buf_free(body);
    *body = edited;
}

static bool is_small(const struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->events.count; i++)
        for (size_t j = 0; j < EVENT_DETAILS_MAX; j++) {
            const struct value *detail = outcome->events.items[i].details.at[j];
            if (detail && (detail->size > SHOWN_BYTES_MAX || detail->depth >= JSON_DEPTH_MAX / 2))
                return false;
        }
    return true;
}

static void show_events(struct str body)
{
    struct outcome outcome = {0};
    uint32_t next_event;
    if (record_read_events(body, 1, UINT32_MAX - 1, &outcome, &next_event, NULL) && is_small(&outcome))
        ensure_events_show(&outcome);
    outcome_free(&outcome);
}

/* As journal_load does. If it makes sense, appends a snapshot of it. */
static bool load(const struct buf *bodies, size_t count, struct buf *snapshot)
{
    struct execution execution;
    execution_init(&execution);
    execution.workflow = &writer.workflow;
    struct parent_slots parents = {0};
    bool makes_sense = true;
    for (size_t i = 0; i < count && makes_sense; i++) {
        struct arena arena = {0};
        makes_sense = record_apply(keep_exactly(&arena, buf_str(&bodies[i])), &execution, &parents, NULL);
        arena_free(&arena);
    }
    makes_sense = makes_sense && frame_tree_relink(&execution.frames, parents.by_slot.items);
    if (makes_sense)
        record_write(snapshot, RECORD_SNAPSHOT, &execution, &(struct outcome){0}, 0, NULL);
    free(parents.by_slot.items);
    execution_free(&execution);
    return makes_sense;
}

bool fuzz_one(struct str input)
{
    if (!journal.count)
        write_journal();
    if (!input.len)
        return false;
    size_t last = (unsigned char)input.data[0] % journal.count, count = last % RECORDS_PER_SNAPSHOT + 1;
    struct buf bodies[RECORDS_PER_SNAPSHOT] = {0}, snapshot = {0}, again = {0};
    for (size_t i = 0; i < count; i++)
        buf_add(&bodies[i], buf_str(&journal.items[last + 1 - count + i]));
    struct str line, edits = str_slice(input, 1, input.len);
    for (int i = 0; i < EDITS_MAX && edits.len; i++) {
        str_cut(edits, '\n', &line, &edits);
        if (line.len >= EDIT_HEAD_SIZE)
            edit(bodies, count, line);
    }
    show_events(buf_str(&bodies[count - 1]));
    bool makes_sense = load(bodies, count, &snapshot);
    /* What can be loaded can be saved, and loaded again. */
    ENSURE(!makes_sense || load(&snapshot, 1, &again));
    for (size_t i = 0; i < count; i++)
        buf_free(&bodies[i]);
    buf_free(&snapshot);
    buf_free(&again);
    return makes_sense;
}
