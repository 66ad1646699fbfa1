#include "client/cli/daemon/sessions.h"

#include "client/cli/command/command.h"
#include "client/cli/info/process.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

static void clear_session(void *session)
{
    g_free((void *)((phl_session_info *)session)->awaited);
}

static int keep_session(const phl_session_info *info, void *sessions)
{
    phl_session_info copy = *info;
    copy.awaited = g_memdup2(info->awaited, info->awaited_count * sizeof(phl_id));
    g_array_append_val(sessions, copy);
    return 0;
}

int sessions_fetch(phl_connection *connection, GArray **sessions)
{
    *sessions = g_array_new(FALSE, FALSE, sizeof(phl_session_info));
    g_array_set_clear_func(*sessions, clear_session);
    return phl_sessions_list(connection, keep_session, *sessions);
}

/* NULL if the process cannot be seen from here, or its pid may be another's by now. */
static char *program_of(const phl_session_info *session)
{
    return session->flags & PHL_SESSION_CLOSED ? NULL : process_name(session->pid);
}

static json_t *session_json(const phl_session_info *session)
{
    g_autofree char *program = program_of(session);
    json_t *awaited = json_array();
    for (size_t i = 0; i < session->awaited_count; i++)
        json_array_append_new(awaited, output_id(session->awaited[i]));
    /* clang-format off */
    return json_pack("{so so so so so so so so sb sb sb sb}",
                     "number", output_number(session->number),
                     "uid", output_number(session->uid),
                     "pid", output_number(session->pid),
                     "program", program ? output_text(program) : json_null(),
                     "age_ns", output_number(session->age),
                     "jobs_unfinished", output_number(session->jobs_unfinished),
                     "jobs_finished", output_number(session->jobs_finished),
                     "awaited", awaited,
                     "rings", (session->flags & PHL_SESSION_RINGS) != 0,
                     "closed", (session->flags & PHL_SESSION_CLOSED) != 0,
                     "finishing", (session->flags & PHL_SESSION_FINISHING) != 0,
                     "own", (session->flags & PHL_SESSION_OWN) != 0);
    /* clang-format on */
}

json_t *sessions_json(const GArray *sessions)
{
    json_t *array = json_array();
    for (size_t i = 0; i < sessions->len; i++)
        json_array_append_new(array, session_json(&g_array_index(sessions, phl_session_info, i)));
    return array;
}

static char *describe_doing(const phl_session_info *session)
{
    if (session->flags & PHL_SESSION_OWN)
        return g_strdup("this command");
    if (session->flags & PHL_SESSION_CLOSED)
        return g_strdup("closed; its jobs are stopping");
    if (session->flags & PHL_SESSION_FINISHING)
        return g_strdup("waits for all its jobs");
    if (session->awaited_count > 1)
        return g_strdup_printf("waits for " ID_FORMAT " and %zu more", session->awaited[0],
                               session->awaited_count - 1);
    return session->awaited_count ? g_strdup_printf("waits for " ID_FORMAT, session->awaited[0])
                                  : g_strdup("-");
}

static void add_row(struct libscols_table *table, const phl_session_info *session)
{
    char *program = program_of(session);
    char *cells[] = {
        text_count(session->number),        text_user(session->uid),
        text_count(session->pid),           program ? program : g_strdup("-"),
        text_duration(session->age),        text_count(session->jobs_unfinished),
        text_count(session->jobs_finished), describe_doing(session),
    };
    output_table_add(table, (const char **)cells);
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        g_free(cells[i]);
}

struct libscols_table *sessions_table(const GArray *sessions, size_t most)
{
    struct libscols_table *table = output_table_new((const char *[]){
        "SESSION", "USER", "PID", "PROGRAM", "AGE", "UNFINISHED", "FINISHED", "DETAIL", NULL});
    for (size_t i = 0; i < sessions->len && i < most; i++)
        add_row(table, &g_array_index(sessions, phl_session_info, i));
    return table;
}

static int list_sessions(phl_connection *connection, char **operands)
{
    (void)operands;
    g_autoptr(GArray) sessions = NULL;
    int error = sessions_fetch(connection, &sessions);
    if (error)
        return report_call(error);
    if (!common.json)
        return output_table_finish(sessions_table(sessions, SIZE_MAX));
    output_document(sessions_json(sessions));
    return CODE_SUCCESS;
}

const struct command sessions_command = {
    .name = "sessions",
    .summary = "List the programs that are connected",
    .details = "Root and the daemon's user see everyone's. Detached jobs belong to no session.\n\n"
               "Examples:\n"
               "  phalanstery sessions\n",
    .run_connected = list_sessions,
};
