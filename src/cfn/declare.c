/* Lists a template's parameters, mappings, conditions, resources and outputs, without evaluating them. */
#include "cfn/evaluator.h"
#include "cfn/types.h"

struct cfn_stack_state *cfn_stack_add(struct cfn_evaluator *evaluator, struct str name,
                                      struct cfn_template template, const struct cfn_resource *parent)
{
    struct cfn_stack_state *stack = ARENA_NEW(&evaluator->arena, struct cfn_stack_state);
    stack->public = (struct cfn_stack){arena_copy(&evaluator->arena, name), template, parent, NULL};
    stack->scope = (struct cfn_scope){evaluator, stack, &stack->public.template, NULL};
    *VECTOR_PUSH(&evaluator->result->stacks) = &stack->public;
    if (evaluator->result->stacks.count > CFN_STACKS_MAX)
        cfn_refuse(&stack->scope, NULL, "there are more than %d stacks, counting nested ones",
                   CFN_STACKS_MAX);
    return stack;
}

static struct cfn_resource_state *add_item(const struct cfn_scope *scope, struct cfn_index *index,
                                           const struct value *name, const struct value *node)
{
    if (++scope->evaluator->resource_count > CFN_RESOURCES_MAX)
        cfn_refuse(scope, node, "there are more than %d resources and outputs", CFN_RESOURCES_MAX);
    if (scope->evaluator->refused)
        return NULL;
    struct cfn_resource_state *item = ARENA_NEW(&scope->evaluator->arena, struct cfn_resource_state);
    item->public =
        (struct cfn_resource){.stack = &scope->stack->public, .logical_id = value_str(name), .node = node};
    item->scope = *scope;
    return cfn_index_add(scope, index, name, item) ? item : NULL;
}

struct cfn_resource_state *cfn_resource_add(const struct cfn_scope *scope, const struct value *logical_id,
                                            struct str type, const struct value *node)
{
    struct cfn_resource_state *resource = add_item(scope, &scope->stack->resources, logical_id, node);
    if (resource) {
        resource->public.type = type;
        resource->type = cfn_type_find(type);
        resource->shares_logical_id = !value_set_add(&scope->evaluator->logical_ids, logical_id);
    }
    return resource;
}

static const struct value *node_of(const struct cfn_index *entries, const char *key)
{
    const struct cfn_entry *entry = cfn_index_find(entries, str_of(key));
    return entry ? entry->node : NULL;
}

static void declare_resource(const struct cfn_entry *declaration)
{
    const struct cfn_scope *scope = &declaration->scope;
    struct cfn_index *members = ARENA_NEW(&scope->evaluator->arena, struct cfn_index);
    const struct value *failure = cfn_expand(scope, declaration->node, members);
    struct str type = value_str(node_of(members, "Type"));
    struct cfn_resource_state *resource = cfn_resource_add(scope, declaration->key, type, declaration->node);
    if (!resource)
        return;
    if (!failure && !type.len)
        failure = cfn_fail(scope, declaration->node, "the resource %s has no Type",
                           resource->public.logical_id.data);
    resource->condition = node_of(members, "Condition");
    resource->metadata = cfn_index_find(members, STR("Metadata"));
    const struct cfn_entry *properties = cfn_index_find(members, STR("Properties"));
    if (!failure && properties)
        failure = cfn_expand(&properties->scope, properties->node, &resource->properties);
    resource->fault = failure ? failure : cfn_apply_globals(resource, node_of(members, "IgnoreGlobals"));
}

static void declare_output(const struct cfn_entry *declaration)
{
    const struct cfn_scope *scope = &declaration->scope;
    struct cfn_resource_state *output =
        add_item(scope, &scope->stack->outputs, declaration->key, declaration->node);
    if (!output)
        return;
    output->fault = cfn_expand(scope, declaration->node, &output->properties);
    output->condition = node_of(&output->properties, "Condition");
}

/* The template's own section, and then that of each file which is included at the top of the template. */
static void declare_section(const struct cfn_scope *scope, const char *name, struct cfn_index *entries,
                            bool has_includes)
{
    const struct value *root = scope->file->root;
    cfn_omit(scope, cfn_expand(scope, value_field(root, name), entries));
    static const char *const keys[] = {"Transform", "Fn::Transform"};
    for (size_t k = 0; has_includes && k < COUNT_OF(keys); k++) {
        const struct value *transforms = value_field(root, keys[k]);
        bool is_list = value_is(transforms, VALUE_ARRAY);
        for (size_t i = 0; i < (is_list ? value_count(transforms) : 1); i++) {
            const struct value *transform = is_list ? value_at(transforms, i) : transforms;
            if (!str_is(value_field_str(transform, "Name"), "AWS::Include"))
                continue;
            struct cfn_scope inner;
            const struct value *included = cfn_include(scope, transform, &inner);
            if (!cfn_is_marker(included))
                declare_section(&inner, name, entries, false);
            else if (str_is(str_of(name), "Resources"))
                cfn_omit(scope, included);
        }
    }
}

void cfn_declare(struct cfn_stack_state *stack)
{
    const struct cfn_scope *scope = &stack->scope;
    if (stack->is_declared || !cfn_enter(scope, NULL))
        return;
    stack->is_declared = true;
    if (!value_is(value_field(scope->file->root, "Resources"), VALUE_OBJECT))
        cfn_refuse(scope, NULL, "a template needs an object named Resources");
    struct cfn_index *resources = ARENA_NEW(&scope->evaluator->arena, struct cfn_index);
    struct cfn_index *outputs = ARENA_NEW(&scope->evaluator->arena, struct cfn_index);
    declare_section(scope, "Parameters", &stack->parameters, false);
    declare_section(scope, "Mappings", &stack->mappings, true);
    declare_section(scope, "Conditions", &stack->conditions, true);
    declare_section(scope, "Globals", &stack->globals, true);
    declare_section(scope, "Resources", resources, true);
    declare_section(scope, "Outputs", outputs, true);
    for (size_t i = 0; i < resources->items.count; i++)
        declare_resource(resources->items.items[i]);
    for (size_t i = 0; i < outputs->items.count; i++)
        declare_output(outputs->items.items[i]);
    for (size_t i = 0, count = stack->resources.items.count; i < count; i++)
        cfn_generate_resources(stack->resources.items.items[i]);
    cfn_leave(scope);
}
