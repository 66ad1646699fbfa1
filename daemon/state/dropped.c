#include "daemon/state/dropped.h"

#include "daemon/inspect/search.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/session/account.h"
#include "daemon/server/support/log.h"

#include <inttypes.h>

enum {
    NAMES_SHOWN = 5
};

struct name_list {
    uint64_t count;
    GString *first;
};

static void add_name(struct name_list *list, const char *name)
{
    if (list->count++ < NAMES_SHOWN)
        g_string_append_printf(list->first, "%s\"%s\"", list->first->len ? ", " : "", name);
}

static void add_clause(GString *line, const struct name_list *list, const char *noun)
{
    if (list->count == 0)
        return;
    g_string_append_printf(line, "%s%" PRIu64 " %s%s", line->len ? ", " : "", list->count, noun,
                           list->count == 1 ? "" : "s");
    if (list->first)
        g_string_append_printf(line, " (%s%s)", list->first->str,
                               list->count > NAMES_SHOWN ? ", ..." : "");
}

void dropped_log_state(struct server *server, const char *why)
{
    g_autoptr(GString) value_names = g_string_new(NULL);
    g_autoptr(GString) plugin_names = g_string_new(NULL);
    struct name_list values = {.first = value_names};
    struct name_list plugins = {.first = plugin_names};
    struct name_list records = {0};
    struct account *account;
    LIST_FOREACH (account, &server->accounts, link) {
        struct user *user = &account->user;
        user_lock(user);
        for (const char *name = ""; (name = names_next(user, name));)
            if (names_find(user, name, NULL))
                add_name(&values, name);
        records.count += meter_read(&user->records);
        user_unlock(user);
    }
    struct plugin *plugin;
    LIST_FOREACH (plugin, &server->kept_plugins, plugin_registry_link)
        if (!plugin->is_configured)
            add_name(&plugins, plugin->name);

    g_autoptr(GString) line = g_string_new(NULL);
    add_clause(line, &values, "named value");
    add_clause(line, &records, "job record");
    add_clause(line, &plugins, "kept plugin");
    if (line->len)
        log_warning("dropping what %s: %s", why, line->str);
}

static void log_if_unseen(struct job *job, void *context)
{
    (void)context;
    struct outcome *outcome = &job->outcome;
    if (!metadata_is_record(job) || outcome_state(outcome) == PHL_PENDING || !outcome->error)
        return;
    struct error *error = outcome->error;
    /* The stop cancels in the name of the jobs' own owner, and has logged that. */
    if (error_is_unexpected(error, job->task.owner->number) && !atomic_exchange(&error->seen, true))
        log_about(LOG_WARNING, &(struct log_subject){.job = outcome->id, .kernel = outcome->kernel},
                  "nobody saw that the detached job %016" PRIx64 " (%s) %s: %s", outcome->id,
                  outcome->kernel, error->state == PHL_ERROR ? "failed" : "was canceled",
                  error->message);
}

void dropped_log_errors(void)
{
    search_visit(log_if_unseen, NULL);
}
