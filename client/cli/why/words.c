#include "client/cli/why/words.h"

#include "client/cli/info/names.h"
#include "client/cli/info/process.h"
#include "client/cli/output/output.h"
#include "client/cli/output/text.h"

char *words_title(const phl_job_info *info)
{
    GString *title = g_string_new(NULL);
    g_string_printf(title, "%s%s " ID_FORMAT, name_of_kind(info->kind),
                    info->kind == PHL_KIND_EXTERNAL ? " outcome" : "", info->id);
    if (info->kind == PHL_KIND_JOB && *info->label)
        g_string_append_printf(title, " (%s \"%s\")", info->kernel, info->label);
    else if (*info->kernel)
        g_string_append_printf(title, " (%s)", info->kernel);
    return g_string_free(title, FALSE);
}

static char *value_title(const daemon_state *daemon, uint64_t queue)
{
    const struct queue_name *name = lookup_get(daemon->names, queue);
    if (!name)
        return g_strdup("a value with no name");
    if (name->part < 0)
        return g_strdup_printf("the value \"%s\"", name->value);
    return g_strdup_printf("part %ld of the value \"%s\"", name->part, name->value);
}

static char *running_state(const phl_job_info *info)
{
    GString *state = g_string_new("is running");
    if (info->progress_total)
        g_string_append_printf(state, ", at %" PRIu64 " of %" PRIu64, info->progress_done,
                               info->progress_total);
    if (info->long_step) {
        g_autofree char *duration = text_duration(info->long_step);
        g_string_append_printf(state, ", and has been in one step for over %s", duration);
    }
    return g_string_free(state, FALSE);
}

/* What it is doing, as the end of a chain. */
static char *root_state(const phl_job_info *info)
{
    g_autofree char *process = is_controlled_by_process(info) ? process_title(info->pid) : NULL;
    if (process && info->kind == PHL_KIND_EXTERNAL)
        return g_strdup_printf("is for %s to complete", process);
    if (process && info->ticket_count > 0 && info->tickets[0]->stand == PHL_GRANTED)
        return g_strdup_printf("is held for %s by %s",
                               info->tickets[0]->writes ? "writing" : "reading", process);
    if (info->phase == PHL_ENDED)
        return g_strdup(info->state == PHL_DONE ? "is done" : "has ended");
    if (info->kind == PHL_KIND_PROMISE)
        return g_strdup("is for its plugin to complete");
    if (info->kind == PHL_KIND_TIMER)
        return g_strdup("has not run out yet");
    if (info->kind == PHL_KIND_READINESS)
        return g_strconcat("is waiting for ", info->label, NULL);
    if (info->kind == PHL_KIND_IO)
        return g_strdup("is for Linux to complete");
    if (info->kind == PHL_KIND_WATCH)
        return g_strdup_printf("is waiting for someone to publish \"%s\"", info->label);
    if (*info->waits_for)
        return g_strconcat("is waiting for ", info->waits_for, NULL);
    if (info->phase == PHL_STOPPING)
        return g_strdup("is stopping: its kernel has not returned");
    if (info->phase == PHL_RUNNING)
        return running_state(info);
    return g_strdup(info->phase == PHL_READY ? "is ready, and next needs a worker" : "is waiting");
}

/* What it is doing, where the chain goes on. */
static char *waiting_state(const phl_job_info *info)
{
    if (!is_controlled_by_process(info) && info->phase == PHL_ENDED)
        return g_strdup("has ended, but keeps its place and is waiting");
    if (!is_controlled_by_process(info))
        return g_strdup(info->phase == PHL_STOPPING ? "is stopping, and waiting" : "is waiting");
    g_autofree char *state = root_state(info);
    return g_strconcat(state, ", which is waiting", NULL);
}

static char *wait_preposition(const daemon_state *daemon, struct link link)
{
    g_autofree char *value = link.via == VIA_VALUE ? value_title(daemon, link.queue) : NULL;
    if (value)
        return g_strdup_printf("for %s, behind", value);
    if (link.via == VIA_FINISH)
        return g_strdup("for all its jobs, among them");
    return g_strdup(link.via == VIA_CHILD    ? "for its child,"
                    : link.via == VIA_MEMBER ? "for its member,"
                                             : "for");
}

static void print_gap(size_t index, size_t next)
{
    if (next > index + 1)
        text_print_line("  ... %zu more ...", next - index - 1);
}

/* Prints the links from `first` on. `ending` is what the last one does, or NULL if it waits too. */
static void print_waits(const daemon_state *daemon, const GArray *links, size_t first,
                        const char *ending)
{
    for (size_t i = first; i < links->len; i = link_after(links, i)) {
        struct link link = link_at(links, i);
        g_autofree char *title = words_title(link.info);
        g_autofree char *state =
            ending && i + 1 == links->len ? g_strdup(ending) : waiting_state(link.info);
        g_autofree char *preposition = wait_preposition(daemon, link);
        if (link.via == VIA_NOTHING)
            text_print_line("%s %s", title, state);
        else
            text_print_line("  %s %s, which %s", preposition, title, state);
        print_gap(i, link_after(links, i));
    }
}

static void print_deadlock(const explanation *found, const daemon_state *daemon)
{
    print_waits(daemon, found->chain, 0, NULL);
    print_waits(daemon, found->cycle, 0, "closes the cycle");
    const phl_job_info *member = link_last(found->cycle).info;
    for (size_t i = 0; i < found->cycle->len && member->state != PHL_PENDING; i++)
        member = link_at(found->cycle, i).info;
    printf("\n%sDeadlock%s", colour_code(stdout, COLOUR_RED), colour_code(stdout, COLOUR_PLAIN));
    puts(explanation_is_certain(found, daemon)
             ? ": each of these waits for the next."
             : ", unless another thread or a publish from elsewhere ends one of these waits.");
    text_print_line("To break it: phalanstery cancel " ID_FORMAT, member->id);
}

static void print_other_roots(const explanation *found)
{
    size_t shown = 0;
    size_t others = 0;
    for (guint i = 0; i < found->roots->len; i++) {
        const phl_job_info *root = found->roots->pdata[i];
        if (root == link_last(found->chain).info || ++others > ROOTS_SHOWN)
            continue;
        g_autofree char *title = words_title(root);
        g_autofree char *state = root_state(root);
        if (shown++ == 0)
            puts("\nIt is also waiting, directly or not,");
        text_print_line("  for %s, which %s", title, state);
    }
    if (others > shown)
        text_print_line("  and for %zu more", others - shown);
}

static char *error_preposition(const daemon_state *daemon, struct link link)
{
    g_autofree char *value = link.via == VIA_VALUE ? value_title(daemon, link.queue) : NULL;
    if (value)
        return g_strdup_printf("because %s was last written by", value);
    return g_strdup(link.via == VIA_DEPENDENCY ? "because it comes after"
                    : link.via == VIA_PARENT   ? "because of its parent,"
                    : link.via == VIA_CHILD    ? "because of its child,"
                                               : "because of");
}

static char *lost_title(const phl_error *error)
{
    if (!*error->kernel)
        return g_strdup_printf("outcome " ID_FORMAT, error->origin);
    return g_strdup_printf(ID_FORMAT " (%s)", error->origin, error->kernel);
}

static void print_error_chain(const explanation *found, const daemon_state *daemon)
{
    const GArray *links = found->chain;
    const phl_job_info *subject = link_at(links, 0).info;
    const char *ending = subject->state == PHL_CANCELED ? "was canceled" : "failed";
    for (size_t i = 0; i < links->len; i = link_after(links, i)) {
        struct link link = link_at(links, i);
        g_autofree char *title = link.info ? words_title(link.info) : lost_title(subject->error);
        g_autofree char *preposition = error_preposition(daemon, link);
        if (i == 0)
            text_print_line("%s %s", title, ending);
        else
            text_print_line("  %s %s, which %s%s", preposition, title, ending,
                            link.info ? "" : " and is no longer on record");
        print_gap(i, link_after(links, i));
    }
    if (subject->state == PHL_CANCELED)
        text_print_line("  with the message: %s", subject->error->message);
    else
        text_print_line("  with the error: %s (%s)", subject->error->message,
                        g_strerror(-subject->error->code));
}

void words_print_explanation(const explanation *found, const daemon_state *daemon)
{
    const phl_job_info *subject = link_at(found->chain, 0).info;
    if (subject->error && subject->phase == PHL_ENDED) {
        print_error_chain(found, daemon);
    } else if (found->cycle->len > 0) {
        print_deadlock(found, daemon);
    } else {
        g_autofree char *ending = root_state(link_last(found->chain).info);
        print_waits(daemon, found->chain, 0, ending);
        print_other_roots(found);
    }
}
