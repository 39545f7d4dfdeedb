#include "cli/commands/serve.h"

#include "cli/instance.h"
#include "cli/interrupt.h"
#include "cli/machines.h"
#include "cli/project/deployed.h"
#include "cli/project/emulator.h"
#include "cli/project/report.h"
#include "cli/project/watch.h"
#include "cli/terminal.h"
#include "config/mocks.h"
#include "log/log.h"
#include "net/listen.h"
#include "net/origin_guard.h"
#include "net/tls.h"
#include "runtime/administration.h"

#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

/* A short command may hold the data directory for a moment, and so may a server that is going down. */
enum { OWNER_WAIT_MS = 3000, OWNER_POLL_US = 10 * 1000 };

/* The mock file is read again for each start, but a mistake in it is better reported at once. */
static bool check_mock_file(const char *path)
{
    struct mock_file file = {0};
    struct error error;
    bool is_valid = !path || mock_file_refresh(&file, path, &error);
    if (!is_valid)
        log_error("%s", error.message);
    mock_file_free(&file);
    return is_valid;
}

struct server {
    struct config *config;
    struct listening listening;
    int early_port_fd; /* or -1 */
    struct instance instance;
    struct value *definitions; /* from machines_read */
    bool wants_reload;         /* because of a SIGHUP */
    bool refuses_breakage;     /* in this reload, a resource that was loaded may not become skipped */
    struct watch *watch;
    struct object_builder files; /* the keys are the paths that the last load read or looked for */
    int64_t read_ns;             /* when that load began */
    struct buf report;           /* as last logged */
};

static bool check_listening(const struct config *config, const struct listening *listening,
                            struct error *error)
{
    if (bind_is_refused(str_of(listening->host), config->access.keys.is_enforced,
                        listening->allows_unauthenticated))
        return error_set(error,
                         "--host %s is beyond loopback, so anyone who can reach it could run workflows. "
                         "Set access_keys in pawl.yaml, or pass --allow-unauthenticated",
                         listening->host);
    if (!listening->certificate_path != !listening->key_path)
        return error_set(error, "--tls-cert and --tls-key go together");
    return host_list_is_valid(str_of(config->allowed_hosts)) ||
           error_set(error,
                     "--allowed-hosts: '%s' is not a list of host names, with no scheme, port or wildcard",
                     config->allowed_hosts);
}

static bool load_certificate(struct server *server, struct error *error)
{
    if (!server->listening.certificate_path)
        return true;
    struct tls *tls = tls_new(server->listening.certificate_path, server->listening.key_path, error);
    if (tls)
        http_server_use_tls(server->instance.http, tls);
    return tls != NULL;
}

static void on_hangup(evutil_socket_t number, short what, void *context)
{
    (void)number, (void)what;
    struct server *server = context;
    server->wants_reload = true;
}

static bool read_definitions(struct server *server, const struct targets *targets, struct error *error)
{
    value_replace(&server->definitions, machines_read(targets, error));
    return server->definitions != NULL;
}

static void note_definition_files(const struct config *config, const struct targets *targets)
{
    for (size_t i = 0; targets && i < targets->machine_count; i++)
        if (targets->machines[i].definition_path)
            config_note_file(config, targets->machines[i].definition_path);
}

/* After a failed reload, the files of the last good version count too: the mistake may have hidden them. */
static void watch_files(struct server *server)
{
    struct config *config = server->config;
    const struct project *project = config_project(config);
    for (size_t i = 0; project && i < project->source.files.count; i++)
        config_note_file(config, project->source.files.items[i]);
    note_definition_files(config, config->targets);
    config_note_file(config, config_file(config));
    struct value *paths = object_finish(&server->files);
    if (!project)
        value_replace(&paths, NULL);
    watch_set_files(server->watch, paths, server->read_ns);
}

static void log_report(struct server *server)
{
    struct buf table = {0};
    if (config_project(server->config))
        report_add(&table, config_project(server->config));
    struct str line, rest = str_equal(buf_str(&table), buf_str(&server->report)) ? STR("") : buf_str(&table);
    while (str_cut(rest, '\n', &line, &rest))
        log_message("%.*s", STR_ARG(line));
    buf_free(&server->report);
    server->report = table;
}

static bool accepts_settings(void *context, const struct targets *targets, const struct access *access,
                             struct error *error)
{
    struct server *server = context;
    note_definition_files(server->config, targets);
    bool accepts = store_accepts_keys(server->instance.store, &access->encryption, error) &&
                   (!server->refuses_breakage ||
                    project_check_nothing_broke(config_project(server->config), targets->project, error)) &&
                   read_definitions(server, targets, error) &&
                   machines_check(&server->instance, targets, server->definitions, error);
    /* The resources come first, so that no new definition runs without them. */
    if (accepts)
        emulator_create_resources(targets, server->instance.base);
    return accepts;
}

/* The machines change last, because their new definitions may need the new functions and limits. */
static bool reload_settings(struct server *server, struct buf *ignored, struct error *error)
{
    if (!deployed_read(server->config, server->instance.base, error) ||
        !config_reload(server->config, (struct reload_check){accepts_settings, server}, ignored, error))
        return error_wrap(error, "kept the old settings");
    runtime_reload(server->instance.runtime);
    bool is_put = machines_put(&server->instance, server->config->targets, server->definitions, error);
    log_report(server);
    return is_put || error_wrap(error, "reloaded the settings, but could not update every state machine");
}

static void reload(struct server *server)
{
    struct error error;
    bool is_asked_for = server->wants_reload;
    server->wants_reload = false;
    server->refuses_breakage = !is_asked_for;
    if (is_asked_for && !load_certificate(server, &error))
        log_error("kept the old certificate: %s", error.message);
    struct buf ignored = {0};
    server->read_ns = watch_now_ns();
    bool is_reloaded = reload_settings(server, &ignored, &error);
    value_replace(&server->config->reload_error,
                  is_reloaded ? NULL : value_string_repaired(str_of(error.message)));
    if (is_reloaded)
        log_message("reloaded the settings");
    else
        terminal_complain("%s", error.message);
    if (ignored.len)
        log_error("a restart is needed for the change to %s", buf_text(&ignored));
    buf_free(&ignored);
    watch_files(server);
}

static bool is_reload_due(const void *context)
{
    const struct server *server = context;
    return watch_is_outdated(server->watch);
}

static void note_done(struct administration_job *job)
{
    job->done = NULL;
}

/* This comes last, so that a server which fails to start has shortened nothing. */
static bool set_periods(struct instance *instance, struct error *error)
{
    const struct limits *limits = &instance->runtime->config->limits;
    const struct store_settings *stored = store_settings(instance->store);
    if (limits->retention_ms == stored->retention_ms &&
        limits->redrive_window_ms == stored->redrive_window_ms)
        return true;
    struct administration_job job = {.job.kind = JOB_SET_PERIODS, .done = note_done};
    administration_submit(instance->runtime, &job);
    while (job.done)
        instance_turn(instance);
    *error = job.job.error;
    return !error->code;
}

/*
 * With the port open early, a client that comes while the store opens waits, and is not refused. A cluster's
 * node must draw no requests until it has joined, and a server that is going down may still have the port.
 */
static void open_port_early(struct server *server)
{
    if (!server->config->store_url)
        server->early_port_fd =
            listen_on_port(server->listening.host, &server->listening.port, &(struct error){0});
}

static bool serve_port(struct server *server, struct error *error)
{
    if (server->early_port_fd < 0)
        return http_server_listen(server->instance.http, server->listening.host, &server->listening.port,
                                  error);
    http_server_accept_from(server->instance.http, server->early_port_fd);
    return true;
}

static bool open_server(struct server *server, struct error *error)
{
    const struct targets *targets = server->config->targets;
    if (!read_definitions(server, targets, error))
        return false;
    open_port_early(server);
    enum store_opening opening;
    int64_t give_up_ms = clock_now_ms() + OWNER_WAIT_MS;
    while ((opening = instance_open(&server->instance, server->config, INSTANCE_SERVES, error)) ==
               STORE_OWNED &&
           clock_now_ms() < give_up_ms)
        usleep(OWNER_POLL_US);
    return opening == STORE_OPENED && load_certificate(server, error) &&
           machines_check(&server->instance, targets, server->definitions, error) &&
           machines_put(&server->instance, targets, server->definitions, error) &&
           serve_port(server, error) && set_periods(&server->instance, error);
}

static void announce(const struct listening *listening)
{
    bool needs_brackets = strchr(listening->host, ':') && listening->host[0] != '[';
    log_message("listening on %s://%s%s%s:%d", listening->certificate_path ? "https" : "http",
                needs_brackets ? "[" : "", listening->host, needs_brackets ? "]" : "", listening->port);
}

int serve(struct config *config, struct listening listening, int64_t read_ns)
{
    struct server server = {
        .config = config, .listening = listening, .early_port_fd = -1, .read_ns = read_ns};
    struct error error;
    config->is_exposed = !host_is_loopback(str_of(listening.host));
    if (!check_mock_file(config->mock_path))
        return 2;
    emulator_create_resources(config->targets, NULL);
    interrupt_catch();
    /* Until the reload handler is installed, and after it is removed, SIGHUP must not end the server. */
    signal(SIGHUP, SIG_IGN);
    if (!check_listening(config, &listening, &error) || !open_server(&server, &error)) {
        terminal_complain("%s", error.message);
        value_release(server.definitions);
        if (server.instance.store)
            instance_close(&server.instance);
        return 2;
    }
    struct event *hangup = evsignal_new(server.instance.base, SIGHUP, on_hangup, &server);
    evsignal_add(hangup, NULL);
    server.watch = watch_new(server.instance.base);
    config->files_read = &server.files;
    watch_files(&server);
    config->is_reload_due = is_reload_due;
    config->server = &server;
    log_report(&server);
    announce(&server.listening);
    while (!server.instance.runtime->is_draining) {
        if (server.wants_reload || watch_has_edit(server.watch))
            reload(&server);
        else
            instance_turn(&server.instance);
    }
    value_release(server.definitions);
    config->files_read = NULL;
    config->is_reload_due = NULL;
    config->server = NULL;
    watch_free(server.watch);
    buf_free(&server.report);
    event_free(hangup);
    return instance_close(&server.instance) ? 0 : 2;
}
