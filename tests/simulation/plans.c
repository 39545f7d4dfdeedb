#include "plans.h"

#include "database.h"

#define AS_PLANNED "a recovery does what its plan says"

/* A task with one input, in whichever execution. */
struct finished_call {
    const struct stage *task;
    const struct value *input;
    bool is_owed; /* no redrive since it finished has been allowed to repeat it */
    struct finished_call *next;
};

static struct plans_state {
    bool are_checked, is_settled;
    const struct value *expected, *in_force;
    bool has_resumed_child;
    const struct value *known_children; /* their ARNs, as the keys of an object */
    size_t unanswered_starts;
    const struct account *newest; /* when the plan came into force */
    struct finished_call *finished;
} state;

void plans_begin(bool are_checked)
{
    state = (struct plans_state){.are_checked = are_checked};
}

static bool is_nested(const struct account *account)
{
    return account->machine_id > 0 && account->name.len == sizeof(struct uuid) - 1;
}

void plans_note_starting_child(void)
{
    state.unanswered_starts++;
}

void plans_note_submitted(const struct value *response)
{
    const struct value *child = value_field(response, "ExecutionArn");
    state.unanswered_starts -= child && state.unanswered_starts;
    if (child)
        state.known_children = kept(value_with(state.known_children, child, value_null()));
}

/* A plan cannot know of a child whose start was never answered, and such a start can still be on its way. */
static bool are_children_known(void)
{
    size_t children = 0;
    for (const struct account *account = ledger_first(); account; account = account->next)
        children += is_nested(account);
    return !state.unanswered_starts && children == value_count(state.known_children);
}

/* Nor can it know all that a child does while it is being stopped. */
void plans_note_asking(void)
{
    state.is_settled = are_children_known() && !ledger_any_running() &&
                       !database_first_in_use((const char *const[]){"mail", NULL});
}

void plans_expect(const struct value *plan)
{
    state.expected = state.are_checked && state.is_settled && !ledger_any_running() ? plan : NULL;
}

static bool lists(const struct value *plan, const char *list, const struct stage *task)
{
    const struct value *entries = value_field(plan, list);
    for (size_t i = 0; i < value_count(entries); i++) {
        if (stage_named(value_field_str(value_at(entries, i), "name")) == task)
            return true;
    }
    return false;
}

static bool is_repeated(const struct stage *task)
{
    return lists(state.in_force, "runAgain", task);
}

static bool resumes_child(const struct value *plan)
{
    const struct value *resumed = value_field(plan, "resumed");
    for (size_t i = 0; i < value_count(resumed); i++) {
        if (str_is(value_field_str(value_at(resumed, i), "how"), "child"))
            return true;
    }
    return false;
}

void plans_note_redriven(const struct account *account)
{
    /* An earlier plan's request to resume a child can arrive late, and that plan named the child's calls. */
    if (is_nested(account) && state.has_resumed_child && !resumes_child(state.in_force))
        state.in_force = NULL;
    if (is_nested(account) && state.has_resumed_child && !resumes_child(state.expected))
        state.expected = NULL;
    if (account->machine_id < 0 || is_nested(account))
        return;
    state.has_resumed_child |= resumes_child(state.expected);
    state.in_force = are_children_known() ? state.expected : NULL;
    state.newest = ledger_first();
    world.counts[CHECKED_PLAN] += state.in_force != NULL;
    for (struct finished_call *call = state.finished; call; call = call->next)
        call->is_owed &=
            state.in_force && !is_repeated(call->task) && !lists(state.in_force, "passedOver", call->task);
}

static const struct value *data_of(const struct entry *visit)
{
    return value_field(visit->input, "d");
}

/* The definition itself asks for the work inside a state with a Retry to be done again. */
static bool may_be_retried(const struct stage *task)
{
    return task->outer && (task->outer->retries || may_be_retried(task->outer));
}

static bool is_older_than_plan(const struct account *account)
{
    const struct account *older = state.newest;
    while (older && older != account)
        older = older->next;
    return older;
}

void plans_note_scheduled(const struct account *account, const struct entry *visit)
{
    const struct stage *task = visit->stage;
    if (!state.in_force)
        return;
    CHECK(!is_older_than_plan(account) || lists(state.in_force, "resumed", task) || is_repeated(task) ||
              lists(state.in_force, "newlyRun", task) || lists(state.in_force, "onError", task),
          AS_PLANNED, "execution %lld calls t%u, which the plan does not name", (long long)account->id,
          task->id);
    for (const struct finished_call *call = state.finished; call && !may_be_retried(task); call = call->next)
        CHECK(!call->is_owed || call->task != task || !value_equal(call->input, data_of(visit)), AS_PLANNED,
              "execution %lld repeats t%u, which is not in runAgain", (long long)account->id, task->id);
}

void plans_note_succeeded(const struct account *account, const struct entry *visit)
{
    struct finished_call *call = WORLD_NEW(struct finished_call);
    /* An older child may have been left behind by a redrive whose plan was not shown, or by one whose plan
     * repeats the task. A Map Run that is being stopped can still begin such a child. */
    const struct account *run = account->machine_id < 0 ? ledger_find(-account->machine_id) : NULL;
    bool is_older = is_older_than_plan(account) || (run && is_older_than_plan(run));
    bool is_left_behind = is_older && (!state.in_force || is_repeated(visit->stage));
    *call = (struct finished_call){visit->stage, data_of(visit), !is_left_behind, state.finished};
    state.finished = call;
}
