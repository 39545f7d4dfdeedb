#include "cli/options.h"

#include "base/memory.h"
#include "cli/terminal.h"

#include <getopt.h>
#include <inttypes.h>

struct flag_spec {
    const char *name;
    const char *operand; /* NULL for a switch */
    const char *help;
    const char *variable;
    const char *fallback;
    const char *choices;                     /* separated by '|', and matched in any case */
    int64_t minimum, maximum;                /* with a maximum, the value is a whole number in this range */
    bool is_factor;                          /* but it may have a fraction */
    const char *alphabet;                    /* if set, the value is a short word of these characters */
    const char *local_name, *local_variable; /* Step Functions Local's, where they differ */
};

enum { WORD_BYTES_MAX = 32 };

#define SERVICE_ENDPOINT(service, name, local, title) \
    [FLAG_SERVICE_ENDPOINT + LOCAL_##                 \
        service] = {name "-endpoint", "URL", "where calls to " title " go", .local_name = local "Endpoint"}

static const struct flag_spec specs[FLAG_COUNT] = {
    [FLAG_INPUT] = {"input", "JSON", "the input: JSON, @FILE, or - for stdin", .fallback = "{}"},
    [FLAG_NAME] = {"name", "NAME", .help = "the execution's name (default: a new UUID)"},
    [FLAG_WAIT] = {"wait", .help = "follow the execution to its end, and print its output"},
    [FLAG_MACHINE] = {"machine", "NAME", .help = "the state machine's name (default: taken from FILE)"},
    [FLAG_DEBUG] = {"debug", "FUNCTION", .help = "give this function the terminal, or a Node.js inspector"},
    [FLAG_VAR] = {"var", "NAME=VALUE", .help = "fills the placeholder ${NAME}; may be repeated"},
    [FLAG_VARS] = {"vars", "FILE", .help = "a JSON or YAML map of placeholders; may be repeated"},
    [FLAG_CASE] = {"case", "TEXT", .help = "only the cases whose names contain this"},
    [FLAG_FAULTS] = {"faults", .help = "also fail each task in turn, and report what happens"},
    [FLAG_REPLAY_ALL] = {"all", .help = "replay every closed execution, and group the results"},
    [FLAG_HISTORY] = {"history", "FILE",
                      .help = "an execution's history, as AWS's command line or console gives it"},
    [FLAG_FROM_AWS] = {"aws", .help = "fetch from AWS, with your credentials"},
    [FLAG_REPLAY_DEFINITION] = {"definition", "FILE", .help = "replay on this definition"},
    [FLAG_REPLAY_LATEST] = {"latest", .help = "replay on the state machine's current definition"},
    [FLAG_SAVE_TEST] = {"save-test", "FILE",
                        .help = "add the execution to this file, as a case for 'pawl test'"},
    [FLAG_IMPORT_DEFINITION] = {"definition", "FILE", .help = "the definition that the execution ran on"},
    [FLAG_IMPORT_NAME] = {"name", "NAME", .help = "the execution's name (default: as on AWS)"},
    [FLAG_IMPORT_MACHINE] = {"machine", "NAME",
                             .help = "the state machine's name (default: as on AWS, or taken from FILE)"},
    [FLAG_REPLAY_LIMIT] = {"limit", "N", "only the newest N, or 0 for all", .fallback = "0",
                           .maximum = INT32_MAX},
    [FLAG_JUNIT] = {"junit", "FILE", .help = "also write the results there, as JUnit XML"},
    [FLAG_EXPRESS] = {"express", .help = "check it as an Express state machine"},
    [FLAG_DEFINITION] = {"definition", "FILE", .help = "resume with this corrected definition"},
    [FLAG_LATEST] = {"latest", .help = "resume with the state machine's current definition"},
    [FLAG_FROM] = {"from", "STATE", .help = "go back to where this state was last entered"},
    [FLAG_FROM_CAUSE] = {"from-cause", .help = "go back to the state whose error led to the failure"},
    [FLAG_OTHER_INPUT] = {"input", "JSON",
                          .help = "a new input for the resumed state: JSON, @FILE, or - for stdin"},
    [FLAG_SKIP] = {"skip", "JSON", .help = "use this as the task's result, without calling it"},
    [FLAG_CHILDREN] = {"children", .help = "resume failed nested executions, which is the default"},
    [FLAG_NO_CHILDREN] = {"no-children", .help = "start new nested executions instead, as AWS does"},
    [FLAG_YES] = {"yes", .help = "go ahead even if finished tasks are repeated or passed over"},
    [FLAG_DRY_RUN] = {"dry-run", .help = "show the plan, and change nothing"},
    [FLAG_ALL] = {"all", .help = "redrive every execution that failed or timed out"},
    [FLAG_ALL_OPEN] = {"all", .help = "in place of TARGET: the hold on open executions, as after a restore"},
    [FLAG_RESEND] = {"resend", .help = "send the dead entry again"},
    [FLAG_DISCARD] = {"discard", .help = "delete the dead entry"},
    [FLAG_ALL_DEAD] = {"all", .help = "in place of ID: every dead entry"},
    [FLAG_DESTINATION] = {"destination", "NAME", .help = "only the entries for this destination"},
    [FLAG_RATE] = {"rate", "N", "with --all, the most redrives per second", .maximum = 1000000,
                   .is_factor = true},
    [FLAG_ONLY_MACHINE] = {"machine", "NAME", .help = "only this state machine's executions"},
    [FLAG_ONLY_STATUS] = {"status", "STATUS", "only those with this status",
                          .choices = "RUNNING|SUCCEEDED|FAILED|TIMED_OUT|ABORTED"},
    [FLAG_ONLY_NAME] = {"name", "NAME", .help = "only those with this name"},
    [FLAG_ONLY_PREFIX] = {"prefix", "TEXT", .help = "only those whose names start with this"},
    [FLAG_ONLY_ERROR] = {"error", "NAME", .help = "only those that ended with this error"},
    [FLAG_ONLY_STATE] = {"state", "STATE", .help = "only those that are in this state, or ended in it"},
    [FLAG_SINCE] = {"since", "TIME", .help = "only from this time on: 90m, 2h, 7d or 2027-01-31 14:00"},
    [FLAG_UNTIL] = {"until", "TIME", .help = "only before this time"},
    [FLAG_FOLLOW] = {"follow", "ID", .help = "follow this bulk redrive until it ends"},
    [FLAG_LOGS_STATE] = {"state", "STATE", .help = "only the lines of the states that have this name"},
    [FLAG_LOGS_FOLLOW] = {"follow", .help = "go on printing lines until the execution has ended"},
    [FLAG_CANCEL] = {"cancel", "ID", .help = "cancel this bulk redrive"},
    [FLAG_LIMIT] = {"limit", "N", "at most this many, or 0 for all", .fallback = "100", .maximum = INT32_MAX},
    [FLAG_STOP_ERROR] = {"error", "NAME", .help = "the error to record"},
    [FLAG_STOP_CAUSE] = {"cause", "TEXT", .help = "the cause to record"},
    [FLAG_SOURCE] = {"from", "STORE", .help = "the store to copy"},
    [FLAG_TARGET] = {"to", "STORE", .help = "the empty store to fill"},
    [FLAG_JSONATA] = {"jsonata", .help = "the expression is JSONata"},
    [FLAG_JSONPATH] = {"jsonpath", .help = "the expression is a path or an intrinsic call"},
    [FLAG_PATTERN] = {"pattern", .help = "the expression is an EventBridge pattern, and stdin an event"},
    [FLAG_BATCH] = {"batch", .help = "instead of EXPRESSION, answer a request on each line of stdin"},
    [FLAG_HOST] = {"host", "HOST", "the address to listen on", "PAWL_HOST", .fallback = "127.0.0.1"},
    [FLAG_PORT] = {"port", "PORT", "the port, or 0 for a free one", "PAWL_PORT", "8083",
                   .maximum = UINT16_MAX},
    [FLAG_ALLOW_UNAUTHENTICATED] = {"allow-unauthenticated", NULL,
                                    "listen beyond loopback even without access keys",
                                    "PAWL_ALLOW_UNAUTHENTICATED", .choices = "1|true|0|false"},
    [FLAG_ALLOWED_HOSTS] = {"allowed-hosts", "NAMES", "the Host names to serve, separated by commas",
                            .variable = "PAWL_ALLOWED_HOSTS"},
    [FLAG_TLS_CERT] = {"tls-cert", "FILE", "serve HTTPS with this PEM certificate chain",
                       .variable = "PAWL_TLS_CERT"},
    [FLAG_TLS_KEY] = {"tls-key", "FILE", "the certificate's PEM key", .variable = "PAWL_TLS_KEY"},
    [FLAG_MOCK_CONFIG] = {"mock-config", "FILE", "mocked responses, as for Step Functions Local",
                          .variable = "PAWL_MOCK_CONFIG", .local_variable = "SFN_MOCK_CONFIG"},
    [FLAG_LOG_FORMAT] = {"log-format", "FORMAT", "how messages are written", "PAWL_LOG_FORMAT", "text",
                         .choices = "text|json"},
    [FLAG_AWS] = {"aws", NULL, "let tasks call real AWS, with your credentials", "PAWL_AWS",
                  .choices = "1|true|0|false"},
    [FLAG_AWS_MODELS] = {"aws-models", "DIR", "newer AWS service models, from botocore",
                         .variable = "PAWL_AWS_MODELS"},
    [FLAG_AWS_ACCOUNT] = {"aws-account", "ID", "the account in ARNs", "AWS_ACCOUNT_ID", "123456789012",
                          .alphabet = "0123456789", .local_name = "account"},
    [FLAG_AWS_REGION] = {"aws-region", "REGION", "the region of a request that names none", "AWS_REGION",
                         "us-east-1", .alphabet = "abcdefghijklmnopqrstuvwxyz0123456789-",
                         .local_name = "region", .local_variable = "AWS_DEFAULT_REGION"},
    [FLAG_WAIT_TIME_SCALE] = {"wait-time-scale", "N", "multiplies waits and retry delays", "WAIT_TIME_SCALE",
                              "1", .maximum = 1000, .is_factor = true, .local_name = "waitTimeScale"},
    SERVICE_ENDPOINT(LAMBDA, "lambda", "lambda", "Lambda"),
    SERVICE_ENDPOINT(BATCH, "batch", "batch", "Batch"),
    SERVICE_ENDPOINT(DYNAMODB, "dynamodb", "dynamoDB", "DynamoDB"),
    SERVICE_ENDPOINT(ECS, "ecs", "ecs", "ECS"),
    SERVICE_ENDPOINT(GLUE, "glue", "glue", "Glue"),
    SERVICE_ENDPOINT(SAGEMAKER, "sagemaker", "sageMaker", "SageMaker"),
    SERVICE_ENDPOINT(SQS, "sqs", "sqs", "SQS"),
    SERVICE_ENDPOINT(SNS, "sns", "sns", "SNS"),
    SERVICE_ENDPOINT(STEP_FUNCTIONS, "step-functions", "stepFunctions", "Step Functions"),
    [FLAG_VERSION] = {"version", .help = "print the version"},
    [FLAG_DATA] = {"data", "DIR", "where executions are kept", "PAWL_DATA", .fallback = ".pawl"},
    [FLAG_STORE] = {"store", "URL", "a PostgreSQL database, in place of --data", .variable = "PAWL_STORE"},
    [FLAG_LEASE] = {"lease", "SECONDS", "how long a node may be unresponsive", "PAWL_LEASE", "6",
                    .minimum = 1, .maximum = 3600},
    [FLAG_PEER_HOST] = {"peer-host", "HOST", "where other nodes reach this one (default: --host)",
                        .variable = "PAWL_PEER_HOST"},
    [FLAG_PEER_PORT] = {"peer-port", "PORT", "the port for other nodes, or 0 for any", "PAWL_PEER_PORT", "0",
                        .maximum = UINT16_MAX},
    [FLAG_CONFIG] = {"config", "FILE", "functions, limits and access (default: pawl.yaml)",
                     .variable = "PAWL_CONFIG"},
    [FLAG_PROJECT] = {"project", "PATH", .help = "a template, cdk.out, .serverless, or a folder with one"},
    [FLAG_PARAM] = {"param", "NAME=VALUE", .help = "sets a parameter of the project; may be repeated"},
    [FLAG_STACK] = {"stack", "NAME",
                    .help = "with --aws, takes the project's names from this deployed stack"},
    [FLAG_S3_DIR] = {"s3-dir", "DIR", "use the folders in DIR as S3 buckets", .variable = "PAWL_S3_DIR"},
    [FLAG_ERRORS] = {"errors", "MODE", "follow AWS's documents or its service", "PAWL_ERRORS", "documented",
                     .choices = "documented|aws"},
    [FLAG_ENDPOINT] = {"endpoint", "URL", "use the server at this address", .variable = "PAWL_ENDPOINT"},
    [FLAG_JSON] = {"json", NULL, "print JSON, for programs", "PAWL_JSON", .choices = "1|true|0|false"},
    [FLAG_HELP] = {"help", .help = "print this help"},
};

/* getopt_long returns this plus the flag, clear of any letter. */
enum { FIRST_FLAG_CODE = 256 };

static bool has(flag_set set, enum flag flag)
{
    return set >> flag & 1;
}

static bool is_choice(const char *choices, const char *value)
{
    for (struct str choice, rest = str_of(choices); str_take_item(&rest, '|', &choice);)
        if (str_equal_ignoring_case(choice, str_of(value)))
            return true;
    return false;
}

static bool is_factor(const char *value, int64_t maximum)
{
    char *end;
    double factor = strtod(value, &end);
    return !*end && factor >= 0 && factor <= (double)maximum;
}

static bool check_value(const struct flag_spec *spec, const char *value, struct error *error)
{
    int64_t number;
    if (!*value)
        return error_set(error, "the value is empty");
    if (spec->choices && !is_choice(spec->choices, value))
        return error_set(error, "'%s' is not one of %s", value, spec->choices);
    if (spec->alphabet && (value[strspn(value, spec->alphabet)] || strlen(value) > WORD_BYTES_MAX))
        return error_set(error, "'%s' is not of the form %s", value, spec->fallback);
    if (spec->is_factor)
        return is_factor(value, spec->maximum) ||
               error_set(error, "'%s' is not a number from 0 to %" PRId64, value, spec->maximum);
    if (spec->maximum &&
        (!str_to_integer(str_of(value), &number) || number < spec->minimum || number > spec->maximum))
        return error_set(error, "'%s' is not a whole number from %" PRId64 " to %" PRId64, value,
                         spec->minimum, spec->maximum);
    return true;
}

static bool take_flag(struct options *options, int code, const char *word, struct error *error)
{
    if (code == ':')
        return error_set(error, "%s needs a value", word);
    if (code == '?' && optopt >= FIRST_FLAG_CODE)
        return error_set(error, "--%s takes no value", specs[optopt - FIRST_FLAG_CODE].name);
    if (code == '?')
        return optopt ? error_set(error, "unknown flag -%c", optopt)
                      : error_set(error, "unknown flag %s", word);
    int flag = code == 'h' ? FLAG_HELP : code - FIRST_FLAG_CODE;
    options->given[flag] = specs[flag].operand ? optarg : "1";
    *VECTOR_PUSH(&options->uses) = (struct flag_use){flag, options->given[flag]};
    return check_value(&specs[flag], options->given[flag], error) ||
           error_wrap(error, "--%s", specs[flag].name);
}

static bool take_variable(struct options *options, enum flag flag, const char *variable, struct error *error)
{
    const char *value = variable ? getenv(variable) : NULL;
    if (options->given[flag] || !value || !*value)
        return true;
    options->given[flag] = value;
    return check_value(&specs[flag], value, error) || error_wrap(error, "%s", variable);
}

static bool take_variables(struct options *options, flag_set accepted, struct error *error)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (has(accepted, flag) && !(take_variable(options, flag, specs[flag].variable, error) &&
                                     take_variable(options, flag, specs[flag].local_variable, error)))
            return false;
    }
    return true;
}

static struct option option_named(const char *name, enum flag flag)
{
    return (struct option){.name = name,
                           .has_arg = specs[flag].operand ? required_argument : no_argument,
                           .val = FIRST_FLAG_CODE + (int)flag};
}

bool options_parse(struct options *options, flag_set accepted, int argc, char **argv, struct error *error)
{
    /* `pawl serve` can replace Step Functions Local, so it also takes that program's flags, which have one
     * dash. */
    bool takes_local_flags = accepted & SERVICE_ENDPOINT_FLAGS;
    struct option table[2 * FLAG_COUNT + 1] = {0};
    size_t count = 0;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (has(accepted, flag))
            table[count++] = option_named(specs[flag].name, flag);
        if (has(accepted, flag) && takes_local_flags && specs[flag].local_name)
            table[count++] = option_named(specs[flag].local_name, flag);
    }
    optind = 0;
    for (int code;
         (code = (takes_local_flags ? getopt_long_only : getopt_long)(argc, argv, ":h", table, NULL)) != -1;)
        if (!take_flag(options, code, argv[optind - 1], error))
            return false;
    options->operands = argv + optind;
    options->operand_count = argc - optind;
    return options->given[FLAG_HELP] || take_variables(options, accepted, error);
}

void options_free(struct options *options)
{
    free(options->uses.items);
}

const char *options_text(const struct options *options, enum flag flag)
{
    return options->given[flag] ? options->given[flag] : specs[flag].fallback;
}

int64_t options_integer(const struct options *options, enum flag flag)
{
    int64_t number;
    ENSURE(str_to_integer(str_of(options_text(options, flag)), &number));
    return number;
}

double options_factor(const struct options *options, enum flag flag)
{
    return strtod(options_text(options, flag), NULL);
}

bool options_switch(const struct options *options, enum flag flag)
{
    return options->given[flag] && is_choice("1|true", options->given[flag]);
}

struct value *options_assignments(const struct options *options, enum flag flag, struct error *error)
{
    struct object_builder values = {0};
    for (size_t i = 0; i < options->uses.count; i++) {
        const struct flag_use *use = &options->uses.items[i];
        struct str name, text;
        if (use->flag != flag)
            continue;
        if (!str_cut(str_of(use->value), '=', &name, &text) || !name.len) {
            error_set(error, "--%s: '%s' is not NAME=VALUE", specs[flag].name, use->value);
            object_discard(&values);
            return NULL;
        }
        object_add_named(&values, name, value_string_repaired(text));
    }
    return object_finish(&values);
}

static bool may_hold_password(const char *url)
{
    const char *user = strstr(url, "//"), *at = strchr(url, '@');
    return !user || strchr(url, '?') || (at > user && memchr(user, ':', (size_t)(at - user)));
}

static void add_use(struct buf *out, struct flag_use use)
{
    buf_printf(out, " --%s ", specs[use.flag].name);
    terminal_add_shell_word(out, str_of(use.value));
}

void options_repeat(struct buf *out, const struct options *options, flag_set wanted)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (!has(wanted, flag) || !options->given[flag])
            continue;
        if (flag == FLAG_STORE && may_hold_password(options->given[flag])) {
            /* A URL that came from the environment variable need not be repeated. */
            if (options->given[flag] != getenv(specs[flag].variable))
                buf_add_text(out, " --store URL");
        } else if (flag == FLAG_VAR || flag == FLAG_VARS || flag == FLAG_PARAM || flag == FLAG_STACK) {
            for (size_t i = 0; i < options->uses.count; i++) {
                if (options->uses.items[i].flag == flag)
                    add_use(out, options->uses.items[i]);
            }
        } else if (specs[flag].operand) {
            add_use(out, (struct flag_use){flag, options->given[flag]});
        } else if (options_switch(options, flag)) {
            buf_printf(out, " --%s", specs[flag].name);
        }
    }
}

void options_help(struct buf *out, flag_set accepted)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const struct flag_spec *spec = &specs[flag];
        if (!has(accepted, flag))
            continue;
        int padding = 19 - (int)strlen(spec->name);
        buf_printf(out, "  --%s %-*s  %s", spec->name, padding > 0 ? padding : 0,
                   spec->operand ? spec->operand : "", spec->help);
        if (spec->operand && spec->choices)
            buf_printf(out, ": %s", spec->choices);
        if (spec->fallback)
            buf_printf(out, " (default: %s)", spec->fallback);
        if (spec->variable)
            buf_printf(out, " [%s]", spec->variable);
        buf_add_char(out, '\n');
    }
}
