#include "base/rng.h"
#include "cfn/stack.h"
#include "unit.h"
#include "json/json.h"

static struct arena arena;
static struct cfn_evaluation evaluation;
static struct cfn_options options;
static const struct value *files;

static const struct value *parse(const char *text)
{
    const struct value *value = value_keep(&arena, json_parse(str_of(text), NULL));
    if (!value)
        fail_msg("not JSON: %s", text);
    return value;
}

__attribute__((format(printf, 1, 2))) static const char *text_of(const char *format, ...)
{
    struct buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    return arena_take_text(&arena, &text).data;
}

static bool read_file(void *context, const struct cfn_template *from, struct str location,
                      struct cfn_template *file, struct error *error)
{
    (void)context;
    *file = (struct cfn_template){value_get(files, location), from->source};
    return file->root || error_set(error, "no such file");
}

static int set_up(void **state)
{
    (void)state;
    options =
        (struct cfn_options){.region = STR("eu-west-1"), .account = STR("123456789012"), .read = read_file};
    files = NULL;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    cfn_evaluation_free(&evaluation);
    arena_free(&arena);
    return 0;
}

static bool evaluate(const char *template, const char *parameters)
{
    cfn_evaluation_free(&evaluation);
    struct cfn_input input = {STR("app"), {parse(template), NULL}, parse(parameters)};
    return cfn_evaluate(&evaluation, &input, 1, &options);
}

static const struct cfn_resource *resource(const char *logical_id)
{
    const struct cfn_resource *found = cfn_resource_find(evaluation.stacks.items[0], str_of(logical_id));
    assert_non_null(found);
    return found;
}

static const struct value *property(const char *logical_id, const char *name)
{
    return value_field(resource(logical_id)->properties, name);
}

/* A string's text, other JSON, "(absent)", or "! " and a failure's message. */
static struct str shown(const struct value *value)
{
    const struct cfn_failure *failure = cfn_failure_in(&evaluation, value);
    if (failure)
        return str_of(text_of("! %s", failure->message.data));
    return value ? value_str(value_keep(&arena, json_text_unquoted(value))) : STR("(absent)");
}

static const char SECTIONS[] = JSON(
    "Parameters": {
        "Env": {"Type": "String", "Default": "dev", "AllowedValues": ["dev", "prod"]},
        "Count": {"Type": "Number", "Default": 3}, "Email": {"Type": "String"},
        "List": {"Type": "CommaDelimitedList", "Default": "a, b.c"},
        "Ami": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/ami"}},
    "Mappings": {"Sizes": {"dev": {"n": 1}}},
    "Conditions": {
        "Dev": {"Fn::Equals": [{"Ref": "Env"}, "dev"]}, "Prod": {"Fn::Not": [{"Condition": "Dev"}]},
        "Mail": {"Fn::Equals": [{"Ref": "Email"}, ""]}, "Loop": {"Condition": "Loop"},
        "Either": {"Fn::Or": [{"Condition": "Mail"}, {"Fn::Equals": [{"Ref": "Count"}, 3]}]}});

static const char RESOURCES[] = JSON(
    "Q": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": {"Fn::Sub": "q-${Env}"}}},
    "Off": {"Type": "AWS::SNS::Topic", "Condition": "Prod"},
    "Self": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": {"Ref": "Self"}}},
    "F": {"Type": "AWS::Serverless::Function", "Properties": {"AutoPublishAlias": "live",
          "Events": {"Get": {"Type": "Api"}}}},
    "M": {"Type": "AWS::Serverless::StateMachine", "Properties": {"AutoPublishAlias": "live"}},
    "Rule": {"Type": "AWS::Events::Rule", "Properties": {"Name": "r", "EventBusName": "b"}},
    "Stream": {"Type": "AWS::Kinesis::Stream", "Properties": {"Name": "s"}},
    "Custom": {"Type": "Custom::Thing"},
    "P": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/p", "Value": {"Ref": "Env"}}},
    "S": {"Type": "AWS::SecretsManager::Secret", "Properties": {"GenerateSecretString": {
          "SecretStringTemplate": {"Fn::ToJsonString": {"user": "u"}}, "GenerateStringKey": "password"}}});

static struct str value_of(const char *expression, const char *parameters)
{
    assert_true(
        evaluate(text_of("{%s, \"Resources\": {%s, \"X\": {\"Type\": \"T\", \"Properties\": {\"V\": %s}}}}",
                         SECTIONS, RESOURCES, expression),
                 parameters));
    return shown(property("X", "V"));
}

static void check_all(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_str(value_of(cases[i][0], "{}"), cases[i][1]);
}

TEST(evaluates_every_function)
{
    static const char *const cases[][2] = {
        {JSON([{"Ref": "Count"}, {"Ref": "AWS::NoValue"}, {"Ref": "List"}]), "[\"3\",[\"a\",\"b.c\"]]"},
              {JSON({"Fn::If": ["Prod", {"Ref": "Email"}, {"Ref": "AWS::NoValue"}]}), "(absent)"},
                  {JSON({"Fn::If": ["Either", 1, 2]}), "1"},
                   {JSON({"Fn::Sub": ["{${a}} ${!b} ${AWS::Region} &{c} ${", {"a": 1}]}),
                          "{1} ${b} eu-west-1 &{c} ${"},
                    {JSON({"Fn::Join": ["-", {"Fn::Split": ["::", "a::::b"]}]}), "a--b"},
                        {JSON({"Fn::Select": ["1", [{"Ref": "AWS::NoValue"}, "b", {"Ref": "Email"}]]}), "b"},
                              {JSON({"Fn::Select": [2, {"Fn::GetAZs": ""}]}), "eu-west-1c"},
                               {JSON({"Fn::FindInMap": ["Sizes", {"Ref": "Env"}, "n"]}), "1"},
                                {JSON({"Fn::FindInMap": ["Sizes", "prod", "n", {"DefaultValue": 9}]}), "9"},
                                 {JSON({"Fn::Base64": "hi"}), "aGk="},
                                  {JSON({"Fn::Length": {"Ref": "List"}}), "2"},
                                   {JSON({"Fn::Cidr": ["192.168.0.0/24", 2, 5]}),
                                          "[\"192.168.0.0/27\",\"192.168.0.32/27\"]"},
                                    {JSON({"Fn::Cidr": ["2001:db8::/56", 2, 64]}),
                                           "[\"2001:db8::/64\",\"2001:db8:0:1::/64\"]"},
                                     {JSON({"Fn::ForEach::L": ["I", {"Ref": "List"}, {"k&{I}${J}": {"Fn::Sub": "${I}/&{I}"}}]}),
                                                               "{\"ka${J}\":\"a/a\",\"kbc${J}\":\"b.c/bc\"}"},
                                            {JSON("<{{resolve:ssm:/p:1}}>"), "<dev>"},
                                             {JSON({"Fn::Sub": "{{resolve:secretsmanager:${S}:SecretString:user}}"}),
                                                   "u"},
                                            };
    check_all(cases, COUNT_OF(cases));
}

TEST(names_resources)
{
    static const char *const cases[][2] = {
        {JSON({"Ref": "Q"}), "https://sqs.eu-west-1.amazonaws.com/123456789012/q-dev"},
         {JSON({"Fn::GetAtt": "Q.Arn"}), "arn:aws:sqs:eu-west-1:123456789012:q-dev"},
          {JSON({"Ref": "F.Alias"}), "arn:aws:lambda:eu-west-1:123456789012:function:F:live"},
           {JSON({"Fn::Sub": "${F.Version.Version} ${ServerlessRestApi.Stage} ${M.Name}"}), "1 Prod M"},
            {JSON({"Ref": "MAliaslive"}), "arn:aws:states:eu-west-1:123456789012:stateMachine:M:live"},
             {JSON({"Fn::Sub": "${Rule} ${Rule.Arn}"}), "b|r arn:aws:events:eu-west-1:123456789012:rule/b/r"},
              {JSON({"Fn::GetAtt": ["Stream", "Arn"]}), "arn:aws:kinesis:eu-west-1:123456789012:stream/s"},
             };
    check_all(cases, COUNT_OF(cases));
    assert_true(resource("FRole")->is_generated);
}

TEST(names_the_cause_of_a_failure)
{
    static const char *const cases[][2] = {
        {JSON({"Fn::If": ["Mail", 1, 2]}), "! the parameter Email has no value"},
         {JSON({"Fn::If": ["Loop", 1, 2]}), "! Loop depends on itself"},
          {JSON({"Ref": "Self"}), "! Self depends on itself"},
           {JSON({"Ref": "Off"}), "! Off does not exist, because its Condition is false"},
            {JSON({"Fn::Sub": "${Nope}"}), "! there is no resource or parameter named Nope"},
             {JSON({"Fn::Failed": 0}), "! there is no function named Fn::Failed"},
              {JSON({"Fn::ImportValue": "x"}), "! no other stack of the project exports x"},
               {JSON({"Fn::Cidr": ["10.0.0.0/24", 3, 7]}),
                      "! Fn::Cidr cannot divide 10.0.0.0/24 into 3 blocks of 7 bits"},
                {JSON({"Fn::GetAtt": "Custom.Id"}),
                      "! Custom (Custom::Thing) has no attribute Id that is known without deploying it"},
                 {JSON("{{resolve:ssm:/x}}"),
                       "! the project's templates do not give the value of {{resolve:ssm:/x}}"},
                  {JSON({"Ref": "Ami"}), "! the parameter Ami has no value, because no other stack creates "
                                         "the SSM parameter /ami"},
                 };
    check_all(cases, COUNT_OF(cases));
}

TEST(fails_only_what_needs_the_value_and_gives_its_place)
{
    value_of(JSON({"a": {"Ref": "Nope"}, "b": {"Ref": "Env"}}), "{}");
    const struct value *written = value_field(value_field(resource("X")->node, "Properties"), "V");
    assert_str(shown(value_field(property("X", "V"), "b")), "dev");
    assert_ptr_equal(cfn_failure_in(&evaluation, property("X", "V"))->node, value_field(written, "a"));
    assert_ptr_equal(cfn_origin(&evaluation, property("X", "V")), written);

    assert_true(evaluate(
        JSON({"Resources": {"A": {"Type": "T", "Condition": "C"}, "B": {}, "C": {"Type": "T"}}}), "{}"));
    assert_int_equal(evaluation.resources.count, 1);
    assert_str(evaluation.omissions.items[0]->message, "there is no condition named C");
    assert_str(evaluation.omissions.items[1]->message, "the resource B has no Type");
}

TEST(checks_given_parameters)
{
    assert_str(value_of(JSON({"Fn::Sub": "${Env} ${Ami}"}), JSON({"Env": "prod", "Ami": "ami-1"})),
                             "prod ami-1");
    const char *template = text_of("{%s, \"Resources\": {}}", SECTIONS);
    assert_false(evaluate(template, JSON({"Env": "test"})));
    assert_str(evaluation.refusal->message, "the parameter Env must be one of [\"dev\",\"prod\"]");
    assert_false(evaluate(template, JSON({"Count": "many"})));
    assert_str(evaluation.refusal->message, "the parameter Count must be a number");
}

TEST(merges_globals)
{
    assert_true(evaluate(JSON({
        "Globals": {"Function": {"Timeout": 3, "Layers": ["a"], "Environment": {"Variables": {"A": 1, "B": 1}}}},
        "Resources": {
            "F": {"Type": "AWS::Serverless::Function", "Properties": {"Layers": ["b"],
                  "Environment": {"Variables": {"B": {"Ref": "AWS::NoValue"}, "C": 2}}}},
            "G": {"Type": "AWS::Serverless::Function", "IgnoreGlobals": ["Layers", "Environment"]},
            "H": {"Type": "AWS::Lambda::Function"}}}),
                "{}"));
    assert_str(shown(property("F", "Layers")), "[\"a\",\"b\"]");
    assert_str(shown(property("F", "Environment")), "{\"Variables\":{\"A\":1,\"C\":2}}");
    assert_str(shown(resource("G")->properties), "{\"Timeout\":3}");
    assert_str(shown(resource("H")->properties), "{}");
}

TEST(includes_files)
{
    files = parse(JSON({"more": {"B": {"Type": "T", "Properties": {"V": {"Ref": "AWS::StackName"}}}},
                        "top": {"Resources": {"C": {"Type": "T"}}}}));
    assert_true(evaluate(JSON({"Transform": {"Name": "AWS::Include", "Parameters": {"Location": "top"}},
        "Resources": {"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "more"}},
        "A": {"Type": "T", "Properties": {"V": {"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "x"}}}}}}}),
            "{}"));
    assert_int_equal(evaluation.resources.count, 3);
    assert_str(shown(property("B", "V")), "app");
    assert_str(shown(property("A", "V")), "! cannot read x: no such file");
}

TEST(passes_values_between_stacks)
{
    files = parse(JSON({"child": {"Parameters": {"In": {"Type": "String"}},
        "Resources": {"F": {"Type": "AWS::Lambda::Function"}},
        "Outputs": {"Out": {"Value": {"Fn::Sub": "${In} ${AWS::StackName}"}, "Export": {"Name": "e"}}}}}));
    struct cfn_input inputs[] = {
        {STR("a"),
         {parse(JSON({"Resources": {"F": {"Type": "AWS::Lambda::Function", "Properties": {"V": {"Fn::ImportValue": "e"}}}}})),
                      NULL},
                NULL},
         {STR("b"),
          {parse(JSON({"Outputs": {"O": {"Value": {"Fn::GetAtt": ["N", "Outputs.Out"]}}},
            "Resources": {"N": {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "child", "Parameters": {"In": 7}}}}})),
                                   NULL},
                      NULL},
         };
    assert_true(cfn_evaluate(&evaluation, inputs, COUNT_OF(inputs), &options));
    assert_str(shown(property("F", "V")), "7 b-N");
    assert_str(shown(evaluation.stacks.items[1]->outputs), "{\"O\":\"7 b-N\"}");
    assert_str(shown(resource("F")->name), "F");
    assert_true(
        str_starts_with(shown(cfn_resource_find(evaluation.stacks.items[2], STR("F"))->name), STR("b-N-F-")));
}

static struct str deployed_queue(void *context, const struct cfn_resource *asked)
{
    (void)context;
    return str_is(asked->logical_id, "Q") ? STR("https://queues.test/1/real") : STR("");
}

TEST(takes_names_from_the_caller)
{
    options.queue_url_base = STR("http://localhost:5000/");
    assert_str(value_of(JSON({"Ref": "Q"}), "{}"), "http://localhost:5000/123456789012/q-dev");
    options.physical_id = deployed_queue;
    assert_str(value_of(JSON({"Fn::Sub": "${Q} ${Q.Arn}"}), "{}"),
                        "https://queues.test/1/real arn:aws:sqs:eu-west-1:123456789012:real");
}

TEST(refuses_what_passes_a_limit)
{
    files = parse(JSON({
        "include": {"Resources": {"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "loop"}}}},
        "loop": {"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "loop"}}},
        "nest": {"Resources": {"N": {"Type": "AWS::Serverless::Application", "Properties": {"Location": "nest"}}}}}));
    assert_false(evaluate(shown(value_field(files, "include")).data, "{}"));
    assert_str(evaluation.refusal->message,
               "values, references or included files are nested more than 1000 deep");
    assert_false(evaluate(shown(value_field(files, "nest")).data, "{}"));
    assert_str(evaluation.refusal->message, "there are more than 500 stacks, counting nested ones");

    const char *doubled = "\"x\"";
    for (int i = 0; i < 40; i++)
        doubled = text_of("{\"Fn::Sub\": [\"${a}${a}\", {\"a\": %s}]}", doubled);
    assert_false(
        evaluate(text_of("{\"Resources\": {\"X\": {\"Type\": \"T\", \"Metadata\": %s}}}", doubled), "{}"));
    assert_true(str_starts_with(evaluation.refusal->message, STR("the template expands to more than")));
}

/* Each resource is named after another, or after nothing. A name fails exactly when its chain meets a cycle.
 */
TEST(follows_random_references_in_any_order)
{
    enum { COUNT = 12 };
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct rng rng = rng_seeded(seed);
        uint64_t next[COUNT];
        const char *members = "\"End\": {\"Type\": \"T\", \"Properties\": {\"Name\": \"end\"}}";
        for (size_t i = 0; i < COUNT; i++) {
            next[i] = rng_below(&rng, COUNT + 3);
            const char *member =
                text_of("\"R%zu\": {\"Type\": \"T\", \"Properties\": {\"Name\": {\"Fn::Sub\": \"x${%s}\"}}}",
                        i, next[i] < COUNT ? text_of("R%d", (int)next[i]) : "End");
            members =
                rng_below(&rng, 2) ? text_of("%s,%s", members, member) : text_of("%s,%s", member, members);
        }
        assert_true(evaluate(text_of("{\"Resources\": {%s}}", members), "{}"));
        for (size_t i = 0; i < COUNT; i++) {
            int steps = 0;
            for (uint64_t at = i; at < COUNT && steps <= COUNT; at = next[at])
                steps++;
            struct str name = shown(resource(text_of("R%zu", i))->name);
            if (steps > COUNT)
                assert_true(str_ends_with(name, STR("depends on itself")));
            else
                assert_str(name, text_of("%.*send", steps, "xxxxxxxxxxxx"));
        }
    }
}

TEST(makes_up_valid_distinct_and_lasting_bucket_names)
{
    struct rng rng = rng_seeded(1);
    for (int round = 0; round < 100; round++) {
        char id[81] = {0};
        for (uint64_t i = rng_below(&rng, sizeof id); i--;)
            id[i] = "aZ9_-. "[rng_below(&rng, 7)];
        const char *template = text_of("{\"Resources\": {\"Fn::ForEach::B\": [\"I\", [1, 2], {\"%s${I}\": "
                                       "{\"Type\": \"AWS::S3::Bucket\"}}]}}",
                                       id);
        assert_true(evaluate(template, "{}"));
        struct str name = shown(evaluation.resources.items[0]->name);
        assert_in_range(name.len, 3, 63);
        assert_int_equal(strspn(name.data, "abcdefghijklmnopqrstuvwxyz0123456789-"), name.len);
        assert_false(str_equal(name, shown(evaluation.resources.items[1]->name)));
        assert_true(evaluate(template, "{}"));
        assert_str(shown(evaluation.resources.items[0]->name), name.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FIXTURE(evaluates_every_function),
        TEST_IN_FIXTURE(names_resources),
        TEST_IN_FIXTURE(names_the_cause_of_a_failure),
        TEST_IN_FIXTURE(fails_only_what_needs_the_value_and_gives_its_place),
        TEST_IN_FIXTURE(checks_given_parameters),
        TEST_IN_FIXTURE(merges_globals),
        TEST_IN_FIXTURE(includes_files),
        TEST_IN_FIXTURE(passes_values_between_stacks),
        TEST_IN_FIXTURE(takes_names_from_the_caller),
        TEST_IN_FIXTURE(refuses_what_passes_a_limit),
        TEST_IN_FIXTURE(follows_random_references_in_any_order),
        TEST_IN_FIXTURE(makes_up_valid_distinct_and_lasting_bucket_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
