#include "engine/generated.h"
#include "engine/recovery/report.h"
#include "engine/replayed.h"

struct run_trace {
    struct trace trace;
    const struct run *run;
};

static bool read_details(struct trace *trace, uint32_t id, struct details *details, struct error *error)
{
    (void)error;
    const struct event *event = run_event(CONTAINER_OF(trace, struct run_trace, trace)->run, id);
    for (size_t i = 0; i < EVENT_DETAILS_MAX; i++)
        details->at[i] = value_retain(event->details.at[i]);
    return true;
}

static bool encloses(const struct trace *trace, uint32_t outer, uint32_t visit)
{
    return visit && (trace_owner(trace, visit) == outer || encloses(trace, outer, trace_owner(trace, visit)));
}

/* Whether the visit is the target, is inside it, or comes after it or after a state that encloses it. */
static bool is_rewound(const struct trace *trace, uint32_t visit, uint32_t target)
{
    if (!visit || visit == target)
        return visit != 0;
    uint32_t before = trace_at(trace, trace_exit_before(trace, visit))->link;
    return before ? encloses(trace, before, target) || is_rewound(trace, before, target)
                  : is_rewound(trace, trace_owner(trace, visit), target);
}

static uint32_t pick_visit(const struct run *run, const struct trace *trace, struct rng *rng)
{
    for (;;) {
        uint32_t id = 1 + (uint32_t)rng_below(rng, trace->entries.count);
        if (trace_at(trace, id)->name && !generated_is_excused(run, id))
            return id;
    }
}

enum way { PLAINLY, ON_A_COPY, FROM_A_VISIT, FROM_THE_CAUSE, CAUSE_ON_A_COPY, WAY_COUNT };

static struct value *describe(const struct recovery_plan *plan, const struct execution *execution,
                              const struct recovery *recovery)
{
    struct plan_report report = {0};
    struct descendants descendants = {0};
    assert_true(report_add_plan(&report, (struct report_scope){.weight = 1}, plan, execution, recovery,
                                &descendants));
    for (size_t i = 0; i < descendants.list.count; i++)
        descendant_release(&descendants.list.items[i]);
    free(descendants.list.items);
    struct value *written = report_write(&report);
    report_free(&report);
    return written;
}

static void recover(struct run *run, const char *definition, enum way way, struct rng *rng)
{
    struct run_trace traced = {{.read = read_details, .held_bytes = rng_below(rng, 2) * INT32_MAX}, run};
    struct trace *trace = &traced.trace;
    for (uint32_t id = 1; id <= run->execution.event_count; id++)
        trace_add(trace, run_event(run, id));
    uint32_t target = way == FROM_A_VISIT ? pick_visit(run, trace, rng) : 0;
    struct recovery recovery = {
        .trace = trace,
        .from_cause = way == FROM_THE_CAUSE || way == CAUSE_ON_A_COPY,
        .machine = way == ON_A_COPY || way == CAUSE_ON_A_COPY ? run_new("%s", definition)->machine : NULL,
        .from = target ? value_keep(&run->arena, value_printf("#%u", target)) : NULL};
    struct recovery_plan plan;
    assert_true(recovery_plan(&plan, &run->execution, &run->rules, &recovery));
    const struct value *description = value_keep(&run->arena, describe(&plan, &run->execution, &recovery));
    assert_true(target || !value_count(value_field(description, "runAgain")));
    for (uint32_t id = 1; target && id <= trace->entries.count; id++) {
        if (trace_at(trace, id)->name && is_rewound(trace, id, target))
            generated_excuse(run, id);
    }
    run->workflow.machine = recovery.machine ? recovery.machine : run->workflow.machine;
    assert_true(run_apply(run, (struct stimulus){.kind = STIMULUS_REDRIVE, .plan = &plan}));
    recovery_plan_free(&plan);
    trace_free(trace);
}

/* The service notes a recovery's options on its event, which tells a replay to leave out what was rewound. */
static void assert_replays_as_recovered(struct run *run)
{
    for (size_t i = 0; i < run->history.events.count; i++) {
        if (run->history.events.items[i].type == EVENT_EXECUTION_REDRIVEN)
            run->history.events.items[i].details.at[1] = OBJECT({"fromCause", value_boolean(true)});
    }
    assert_same(run, replay_stored(run, NULL));
}

TEST(recoveries_reach_the_untroubled_output_and_repeat_only_what_was_rewound)
{
    size_t uses[WAY_COUNT] = {0};
    for (uint64_t seed = 300; seed < 700; seed++, runs_free(NULL)) {
        struct run *calm = generated_run(seed, UINT32_MAX, false),
                   *troubled = generated_run(seed, seed % 7, true);
        struct rng rng = rng_seeded(seed);
        while (generated_advance(calm, false))
            continue;
        while (generated_advance(troubled, true)) {
            enum way way = (enum way)rng_below(&rng, WAY_COUNT);
            /* A rewind needs a state that was entered since the last one. */
            if (troubled->execution.status <= STATUS_SUCCEEDED ||
                (way == FROM_A_VISIT && !execution_failed_frame(&troubled->execution)))
                continue;
            recover(troubled, generated_definition(troubled), way, &rng);
            uses[way]++;
        }
        assert_well_formed(troubled);
        assert_true(value_equal(troubled->execution.output, calm->execution.output));
        assert_replays_as_recovered(troubled);
    }
    for (size_t i = 0; i < WAY_COUNT; i++)
        assert_true(uses[i] > 40);
}

TEST(a_result_that_is_still_held_is_not_recorded_again)
{
    const char *definition = JSON({"StartAt": "A", "States": {"A": {FUNCTION, "End": true}}});
    struct run *run = run_new("%s", definition);
    run->budget = 0;
    run_start(run, "1", NULL);
    while (!run_count(run, EVENT_FUNCTION_SUCCEEDED))
        assert_true(run_advance(run, INT64_MAX));
    run_stop(run);
    struct rng rng = rng_seeded(1);
    recover(run, definition, CAUSE_ON_A_COPY, &rng);
    run_to_end(run);
    assert_ending(run, "SUCCEEDED 1");
    assert_int_equal(run_count(run, EVENT_FUNCTION_SUCCEEDED), 1);
}

/* Plans a recovery from the cause, and returns the fate of its one nested execution. */
static enum fate recover_parent(struct run *run, bool redrives_children, bool applies)
{
    struct run_trace traced = {{.read = read_details}, run};
    for (uint32_t id = 1; id <= run->execution.event_count; id++)
        trace_add(&traced.trace, run_event(run, id));
    struct recovery recovery = {&traced.trace, .from_cause = true, .redrives_children = redrives_children};
    struct recovery_plan plan;
    struct plan_report report = {0};
    struct descendants descendants = {0};
    assert_true(recovery_plan(&plan, &run->execution, &run->rules, &recovery));
    assert_true(report_add_plan(&report, (struct report_scope){.weight = 1}, &plan, &run->execution,
                                &recovery, &descendants));
    assert_int_equal(descendants.list.count, 1);
    enum fate fate = descendants.list.items[0].fate;
    assert_true(!applies || run_apply(run, (struct stimulus){.kind = STIMULUS_REDRIVE, .plan = &plan}));
    descendant_release(&descendants.list.items[0]);
    free(descendants.list.items);
    report_free(&report);
    recovery_plan_free(&plan);
    trace_free(&traced.trace);
    return fate;
}

TEST(a_rewind_that_is_stopped_at_once_leaves_its_child_in_the_next_plan)
{
    struct run *run = run_new(
        "%s",
        JSON({"StartAt": "A", "States": {
        "A": {"Type": "Task", "Resource": "arn:aws:states:::states:startExecution.sync:2",
              "Parameters": {"StateMachineArn": "arn:aws:states:us-east-1:123456789012:stateMachine:m"},
              "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "F"}], "End": true},
        "F": {"Type": "Fail"}}}));
    run_start(run, "{}", JSON({"A": [{"after": -1}]}));
    run_for(run, 1);
    const struct value *arn =
        value_keep(&run->arena, value_string(STR("arn:aws:states:us-east-1:123456789012:execution:m:child")));
    const struct value *started =
        value_keep(&run->arena, child_started_write((struct child_started){.arn = arn}));
    assert_true(run_apply(
        run, (struct stimulus){.kind = STIMULUS_CHILD_STARTED, .attempt = run->latest, .value = started}));
    assert_true(
        run_apply(run, (struct stimulus){.kind = STIMULUS_FAILURE, .attempt = run->latest, .error = arn}));
    assert_int_equal(run->execution.status, STATUS_FAILED);
    run->budget = 0;
    assert_int_equal(recover_parent(run, true, true), FATE_RESUMED);
    run_stop(run);
    assert_int_equal(run_count(run, EVENT_SERVICE_SCHEDULED), 1);
    assert_int_equal(recover_parent(run, true, false), FATE_RESUMED);
    assert_int_equal(recover_parent(run, false, false), FATE_AGAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(recoveries_reach_the_untroubled_output_and_repeat_only_what_was_rewound,
                                  runs_free),
        cmocka_unit_test_teardown(a_result_that_is_still_held_is_not_recorded_again, runs_free),
        cmocka_unit_test_teardown(a_rewind_that_is_stopped_at_once_leaves_its_child_in_the_next_plan,
                                  runs_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
