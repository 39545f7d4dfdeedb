#include "cli/session.h"

#include "aws/credentials/profile.h"
#include "base/arn.h"
#include "base/rng.h"
#include "cli/definition.h"
#include "cli/machines.h"
#include "cli/project/deployed.h"
#include "cli/summary.h"
#include "process/foreground.h"
#include "runtime/clock.h"
#include "tasks/lambda/debug.h"
#include "tasks/target.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE_MAX = 1000, MATCHES_SHOWN = 20, RELOAD_WAIT_MS = 10 * 1000, RELOAD_POLL_US = 20 * 1000 };

/* The ARNs of deployed resources hold their stack's account, so pawl takes it unless one is given. */
static bool read_deployed(struct session *session, struct error *error)
{
    const struct options *options = &session->options;
    struct config *config = &session->config;
    struct array_builder names = {0};
    for (size_t i = 0; i < options->uses.count; i++)
        if (options->uses.items[i].flag == FLAG_STACK)
            array_add(&names, value_string_repaired(str_of(options->uses.items[i].value)));
    config->stack_names = value_keep(&session->arena, array_finish(&names));
    if (!value_count(config->stack_names))
        return true;
    /* config_load needs the stacks, so the endpoints cannot wait for it. */
    if (!endpoints_read(&config->endpoints, config->endpoint_flags, &config->arena, error) ||
        !deployed_read(config, NULL, error))
        return false;
    struct str account = deployed_account(config);
    if (account.len && !options->given[FLAG_AWS_ACCOUNT])
        config->account = arena_copy(&session->arena, account).data;
    return true;
}

static bool read_profile_region(struct session *session, struct error *error)
{
    struct value *profile = profile_read(profile_name(), error);
    if (!profile)
        return false;
    struct str region = value_field_str(value_keep(&session->arena, profile), "region");
    if (!region.len)
        return true;
    session->config.region = region.data;
    return arn_region_is_valid(region) ||
           error_set(error, "the profile '%s' has the region '%s', which is not a region's name",
                     profile_name(), region.data);
}

/* A command acts on an execution in that execution's region, which only then has to be named to a server. */
static void enter_execution_region(struct session *session)
{
    if (!session->execution_region || strcmp(session->execution_region, session->config.region) == 0)
        return;
    session->config.region = session->execution_region;
    session->config.has_named_region = true;
}

static bool choose_region(struct session *session, struct error *error)
{
    const struct options *options = &session->options;
    struct config *config = &session->config;
    config->region = options_text(options, FLAG_AWS_REGION);
    config->has_named_region = options->given[FLAG_AWS_REGION] != NULL;
    if (config->use_real_aws && !config->has_named_region && !options_text(options, FLAG_ENDPOINT) &&
        !read_profile_region(session, error))
        return false;
    enter_execution_region(session);
    return true;
}

bool session_configure(struct session *session, bool (*load)(struct config *config, struct error *error))
{
    const struct options *options = &session->options;
    struct config *config = &session->config;
    config->data_directory = options_text(options, FLAG_DATA);
    config->store_url = options_text(options, FLAG_STORE);
    config->lease_ms = options_integer(options, FLAG_LEASE) * SECOND_MS;
    config->peer_host =
        options_text(options, options_text(options, FLAG_PEER_HOST) ? FLAG_PEER_HOST : FLAG_HOST);
    config->peer_port = (int)options_integer(options, FLAG_PEER_PORT);
    config->config_path = options_text(options, FLAG_CONFIG);
    config->mock_path = options_text(options, FLAG_MOCK_CONFIG);
    config->s3_directory = options_text(options, FLAG_S3_DIR);
    config->aws_errors = strcasecmp(options_text(options, FLAG_ERRORS), "aws") == 0;
    config->use_real_aws = options_switch(options, FLAG_AWS);
    config->models_directory = options_text(options, FLAG_AWS_MODELS);
    config->account = options_text(options, FLAG_AWS_ACCOUNT);
    config->wait_scale = options_factor(options, FLAG_WAIT_TIME_SCALE);
    for (enum local_service service = 0; service < LOCAL_SERVICE_COUNT; service++)
        config->endpoint_flags[service] = options_text(options, FLAG_SERVICE_ENDPOINT + service);
    config->check_service = target_check_service;
    struct error error;
    config->project_path = options_text(options, FLAG_PROJECT);
    config->parameters = value_keep(&session->arena, options_assignments(options, FLAG_PARAM, &error));
    if (config->parameters && choose_region(session, &error) &&
        (load != config_load || read_deployed(session, &error)) && (!load || load(config, &error)))
        return true;
    terminal_complain("%s", error.message);
    return false;
}

bool session_configure_for_files(struct session *session)
{
    const char *const *given = session->options.given;
    if (!str_of(getenv("PAWL_ENDPOINT")).len || given[FLAG_DATA] || given[FLAG_STORE])
        return session_configure(session, config_load_for_store);
    terminal_complain("this command cannot go through PAWL_ENDPOINT; name the store with --data or --store");
    return false;
}

static bool refuse_debugging(const char *reason)
{
    terminal_complain("--debug: %s", reason);
    return false;
}

static bool prepare_debugging(struct session *session, struct str name)
{
    struct error error;
    if (options_text(&session->options, FLAG_ENDPOINT))
        return refuse_debugging("the server at the endpoint would run the function. Leave out --endpoint and "
                                "PAWL_ENDPOINT");
    if (!targets_debug(session->config.targets, name, &error))
        return refuse_debugging(error.message);
    return !debug_needs_terminal(targets_function(session->config.targets, name)) || foreground_is_ours() ||
           refuse_debugging(
               "this function is debugged on the terminal, so run pawl in the foreground of one");
}

bool session_connect(struct session *session, enum client_intent intent)
{
    const char *endpoint = options_text(&session->options, FLAG_ENDPOINT);
    session_disconnect(session);
    return session_configure(session, endpoint                ? NULL
                                      : intent == CLIENT_RUNS ? config_load
                                                              : config_load_for_store) &&
           session_open(session, intent);
}

/* A command that follows a save must run what was saved, or say that it does not. */
static void await_reload(struct session *session)
{
    int64_t give_up_ms = clock_now_ms() + RELOAD_WAIT_MS;
    struct value *answer = NULL;
    for (;; usleep(RELOAD_POLL_US)) {
        value_replace(&answer, client_call(session->client, "Pawl.DescribeProject", value_object(NULL, 0),
                                           &session->refusal));
        if (!value_field(answer, "reloadDue") || clock_now_ms() >= give_up_ms)
            break;
    }
    if (value_field(answer, "reloadDue"))
        terminal_complain("warning: the server has not yet reloaded the last edit");
    else if (value_field(answer, "reloadError"))
        terminal_complain("warning: the server %s", value_field_str(answer, "reloadError").data);
    value_release(answer);
}

bool session_open(struct session *session, enum client_intent intent)
{
    const char *endpoint = options_text(&session->options, FLAG_ENDPOINT);
    const char *debugged = intent == CLIENT_RUNS ? options_text(&session->options, FLAG_DEBUG) : NULL;
    if (debugged && !prepare_debugging(session, str_of(debugged)))
        return false;
    session->client = client_open(&session->config, endpoint, intent, &session->refusal);
    if (!session->client)
        terminal_complain("%s", session->refusal.error.message);
    else if (debugged && !client_is_engine(session->client))
        return refuse_debugging(
            "another pawl process runs this store's executions, and would run the function. "
            "Stop it, or use another store with --data");
    else if (config_project(&session->config) && intent == CLIENT_RUNS && !client_is_engine(session->client))
        await_reload(session);
    return session->client != NULL;
}

void session_disconnect(struct session *session)
{
    if (session->client)
        client_close(session->client);
    session->client = NULL;
}

const struct value *session_call(struct session *session, const char *target, struct value *request)
{
    struct value *answer = client_call(session->client, target, request, &session->refusal);
    if (!answer)
        terminal_complain("%s", session->refusal.error.message);
    return value_keep(&session->arena, answer);
}

const struct value *session_collect(struct session *session, const char *target, struct value *request,
                                    const char *member, size_t limit)
{
    struct array_builder items = {0};
    int64_t page_size = limit < PAGE_MAX ? (int64_t)limit : PAGE_MAX;
    value_replace(&request, value_with_field(request, "maxResults", value_integer(page_size)));
    for (const struct value *page; (page = session_call(session, target, value_retain(request)));) {
        const struct value *found = value_field(page, member), *token = value_field(page, "nextToken");
        for (size_t i = 0; i < value_count(found) && items.list.count < limit; i++)
            array_add(&items, value_retain(value_at(found, i)));
        bool is_last = !value_is(token, VALUE_STRING) || items.list.count == limit;
        value_replace(&request, is_last ? NULL : value_with_field(request, "nextToken", value_retain(token)));

        if (is_last)
            return value_keep(&session->arena, array_finish(&items));
    }
    value_release(request);
    array_discard(&items);
    return NULL;
}

static struct value *search_for(struct str name, bool in_all_regions)
{
    return OBJECT({"name", value_string_repaired(name)}, {"allRegions", value_flag(in_all_regions)});
}

/* A region that the user named is searched first, and so settles a name that several regions have. */
static const struct value *executions_named(struct session *session, struct str name)
{
    for (bool in_all_regions = !session->config.has_named_region;; in_all_regions = true) {
        const struct value *found = session_collect(
            session, "Pawl.SearchExecutions", search_for(name, in_all_regions), "executions", MATCHES_SHOWN);
        if (!found || value_count(found) || in_all_regions)
            return found;
    }
}

static void complain_of_ambiguity(const char *name, const struct value *executions)
{
    struct buf arns = {0};
    for (size_t i = 0; i < value_count(executions); i++)
        buf_printf(&arns, "\n%s", value_field_str(value_at(executions, i), "executionArn").data);
    terminal_complain("several state machines have an execution named '%s'. Give its ARN:%s", name,
                      buf_text(&arns));
    buf_free(&arns);
}

static const struct value *find_arn(struct session *session)
{
    const char *name = session->options.operands[0];
    if (!session_connect(session, CLIENT_READS))
        return NULL;
    if (str_starts_with(str_of(name), STR("arn:")))
        return value_keep(&session->arena, value_string_repaired(str_of(name)));
    const struct value *found = executions_named(session, str_of(name));
    if (value_count(found) == 1)
        return value_field(value_at(found, 0), "executionArn");
    const char *endpoint = options_text(&session->options, FLAG_ENDPOINT);
    if (value_count(found) > 1)
        complain_of_ambiguity(name, found);
    else if (found)
        terminal_complain("there is no execution named '%s' %s %s", name, endpoint ? "at" : "in",
                          endpoint                    ? endpoint
                          : session->config.store_url ? "the database"
                                                      : session->config.data_directory);
    return NULL;
}

const struct value *session_find_execution(struct session *session)
{
    const struct value *arn = find_arn(session);
    struct arn parts;
    if (arn && arn_parse(value_str(arn), &parts) && arn_region_is_valid(parts.region)) {
        session->execution_region = arena_copy(&session->arena, parts.region).data;
        enter_execution_region(session);
    }
    return arn;
}

/* The name, unless it is ambiguous or would be taken for a flag. */
static struct str shortest_reference(struct session *session, struct str arn)
{
    const char *colon = strrchr(arn.data, ':');
    struct str name = colon ? str_of(colon + 1) : arn;
    /* A key that may not search keeps the ARN, and hears no complaint. */
    struct value *page =
        client_call(session->client, "Pawl.SearchExecutions", search_for(name, true), &session->refusal);
    bool is_unique = value_count(value_field(page, "executions")) == 1 &&
                     !value_is(value_field(page, "nextToken"), VALUE_STRING);
    value_release(page);
    return name.data[0] != '-' && is_unique ? name : arn;
}

const struct value *session_command(struct session *session, const char *words, struct str operand)
{
    struct buf line = {0};
    terminal_add_shell_word(&line, str_of(session->options.program));
    buf_printf(&line, " %s ", words);
    terminal_add_shell_word(&line, operand);
    options_repeat(&line, &session->options,
                   FLAG(DATA) | FLAG(STORE) | FLAG(CONFIG) | PROJECT_FLAGS | FLAG(S3_DIR) | FLAG(ERRORS) |
                       FLAG(ENDPOINT) | AWS_FLAGS | FLAG(AWS_ACCOUNT) | FLAG(AWS_REGION) |
                       FLAG(WAIT_TIME_SCALE));
    return value_keep(&session->arena, value_take_text(&line));
}

const struct value *session_resume_command(struct session *session, const struct value *arn)
{
    return session_command(session, "redrive", shortest_reference(session, value_str(arn)));
}

static bool is_resumable(const struct session *session, const struct value *description)
{
    if (str_is(value_field_str(description, "status"), "RUNNING"))
        return client_is_engine(session->client);
    return str_is(value_field_str(description, "redriveStatus"), "REDRIVABLE");
}

/* An explanation needs the history, which an access key may not be allowed to read. */
static const struct value *inspect(struct session *session, const struct value *description)
{
    const struct value *arn = value_field(description, "executionArn");
    bool needs_inspection =
        str_is(value_field_str(description, "status"), "FAILED") || value_field(description, "redriveDate");
    struct value *explained =
        needs_inspection
            ? client_call(session->client, "Pawl.InspectExecution",
                          OBJECT({"executionArn", value_retain(arn)}, {"explain", value_boolean(true)}),
                          &session->refusal)
            : NULL;
    return explained
               ? value_keep(&session->arena, explained)
               : session_call(session, "Pawl.InspectExecution", OBJECT({"executionArn", value_retain(arn)}));
}

/* A project's definition is mended in its template, which --definition cannot read. */
static struct value *suggested_command(struct session *session, const struct value *arn,
                                       const struct value *options)
{
    const struct machine_config *machine =
        targets_machine(session->config.targets, arn_machine_name(value_str(arn)));
    struct buf command = {0};
    buf_add(&command, value_str(session_resume_command(session, arn)));
    summary_add_recovery_flags(&command, options, machine && machine->resource);
    return value_take_text(&command);
}

const struct value *session_describe(struct session *session, const struct value *arn)
{
    static const char *const inspected[] = {"eventCount", "openStates", "openStateCount", "failedState",
                                            "causes",     "recoveries", "suggestion",     "waitingFor",
                                            "importDate", "sourceArn"};
    const struct value *description = session_call(session, "AWSStepFunctions.DescribeExecution",
                                                   OBJECT({"executionArn", value_retain(arn)}));
    const struct value *inspection = description ? inspect(session, description) : NULL;
    if (!inspection)
        return NULL;
    struct value *all = value_retain(description);
    for (size_t i = 0; i < COUNT_OF(inspected); i++) {
        struct value *member = value_retain(value_field(inspection, inspected[i]));
        value_replace(&all, value_with_field(all, inspected[i], member));
    }
    if (is_resumable(session, description)) {
        const struct value *suggestion = value_field(inspection, "suggestion"),
                           *nested = value_field(suggestion, "nestedExecutionArn");
        value_replace(&all,
                      value_with_field(all, "resumeCommand", suggested_command(session, arn, suggestion)));
        if (nested) {
            const struct value *causes = value_field(inspection, "causes"),
                               *root = value_at(causes, value_count(causes) - 1);
            bool from_cause =
                value_field(suggestion, "fromCause") && value_is_true(value_field(root, "wasCaught"));
            const struct value *options =
                value_keep(&session->arena, OBJECT({"definition", value_boolean(true)},
                                                   {"fromCause", value_flag(from_cause)}));
            value_replace(&all, value_with_field(all, "nestedResumeCommand",
                                                 suggested_command(session, nested, options)));
        }
    }
    return value_keep(&session->arena, all);
}

enum exit_status session_read_definition(struct session *session, const char *path, struct value **json)
{
    struct error error;
    struct definition definition = {0};
    struct buf report = {0};
    struct value *values = definition_values(&session->options, &error);
    bool was_read = values && definition_load(&definition, path, values, (struct compile_options){0}, &error);
    *json = was_read && !definition.error_count ? value_retain(definition.json) : NULL;
    if (!was_read)
        terminal_complain("%s", error.message);
    else if (!*json)
        findings_add(&report, &definition);
    terminal_tell(&report);
    definition_free(&definition);
    value_release(values);
    return *json ? EXIT_DONE : was_read ? EXIT_FAILED : EXIT_MISUSE;
}

/* The machine of pawl.yaml or the project that is defined by this file, and gives it values. */
static const struct machine_config *machine_filling(const struct targets *targets, const char *path)
{
    struct stat given, own;
    for (size_t i = 0; targets && stat(path, &given) == 0 && i < targets->machine_count; i++) {
        const struct machine_config *entry = &targets->machines[i];
        if (value_count(entry->vars) && entry->definition_path && !entry->definition &&
            stat(entry->definition_path, &own) == 0 && own.st_dev == given.st_dev &&
            own.st_ino == given.st_ino)
            return entry;
    }
    return NULL;
}

enum exit_status session_read_replacement(struct session *session, const char *path, struct value **json,
                                          const struct value **vars)
{
    const struct machine_config *entry = NULL;
    *json = NULL;
    if (definition_lacks_values(&session->options, path)) {
        session_disconnect(session);
        if (!session_configure(session, config_load))
            return EXIT_MISUSE;
        entry = machine_filling(session->config.targets, path);
    }
    *vars = entry ? value_keep(&session->arena, value_retain(entry->vars)) : NULL;
    if (!entry)
        return session_read_definition(session, path, json);
    struct error error;
    if (!(*json = machines_read_one(entry, &error)))
        terminal_complain("%s", error.message);
    return *json ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status session_read_configured(struct session *session, struct str machine_name,
                                         const struct machine_config **entry, const struct value **definition)
{
    *definition = NULL;
    session_disconnect(session);
    if (!session_configure(session, config_load) || !session_open(session, CLIENT_READS))
        return EXIT_MISUSE;
    *entry = targets_machine(session->config.targets, machine_name);
    if (!*entry || !(*entry)->definition_path)
        return EXIT_DONE;
    struct error error;
    *definition = value_keep(&session->arena, machines_read_one(*entry, &error));
    if (!*definition)
        terminal_complain("%s", error.message);
    return *definition ? EXIT_DONE : EXIT_FAILED;
}

struct value *session_new_id(void)
{
    struct rng rng;
    ENSURE(getentropy(rng.state, sizeof rng.state) == 0);
    return value_string(str_of(uuid_v7(&rng, clock_now_ms()).text));
}

bool session_wants_json(const struct session *session)
{
    return options_switch(&session->options, FLAG_JSON);
}

void session_print_json(struct session *session, const struct value *value)
{
    terminal_add_json(&session->output, value, isatty(STDOUT_FILENO));
    buf_add_char(&session->output, '\n');
}

struct value *session_flag(const struct session *session, enum flag flag)
{
    const char *text = options_text(&session->options, flag);
    return text ? value_string_repaired(str_of(text)) : NULL;
}

struct value *session_switch(const struct session *session, enum flag flag)
{
    return value_flag(options_switch(&session->options, flag));
}

enum exit_status session_finish(struct session *session, enum exit_status status)
{
    session_disconnect(session);
    struct str output = buf_str(&session->output);
    bool was_written = fwrite(output.data, 1, output.len, stdout) == output.len && fflush(stdout) == 0;
    /* EPIPE is a reader, such as `head`, that has seen enough. */
    if (!was_written && errno != EPIPE)
        status = exit_misuse("cannot write to stdout: %s", strerror(errno));
    buf_free(&session->output);
    arena_free(&session->arena);
    config_free(&session->config);
    return status;
}

enum exit_status session_list_nothing(struct session *session)
{
    if (!str_is(str_of(session->refusal.type), CLIENT_NO_DATA))
        return EXIT_MISUSE;
    if (session_wants_json(session))
        buf_add_text(&session->output, "[]\n");
    return EXIT_DONE;
}
