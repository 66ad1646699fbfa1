#include "client/cli/info/job-words.h"

#include "client/cli/info/names.h"
#include "client/cli/output/output.h"
#include "client/cli/output/text.h"

#include <glib.h>

char *words_progress(const phl_job_info *info)
{
    if (info->progress_total)
        return g_strdup_printf("%" PRIu64 "/%" PRIu64, info->progress_done, info->progress_total);
    return info->progress_done ? text_count(info->progress_done) : g_strdup("-");
}

char *words_error(const phl_error *error, phl_id own)
{
    const char *message = *error->message ? error->message : g_strerror(-error->code);
    if (!error->origin || error->origin == own)
        return g_strdup(message);
    return g_strdup_printf("%s (from " ID_FORMAT "%s%s)", message, error->origin,
                           *error->kernel ? " " : "", error->kernel);
}

char *words_detail(const phl_job_info *info)
{
    if (info->long_step) {
        g_autofree char *duration = text_duration(info->long_step);
        return g_strconcat("in one step for over ", duration, NULL);
    }
    if (info->error)
        return words_error(info->error, info->id);
    return *info->waits_for ? g_strconcat("waits for ", info->waits_for, NULL) : g_strdup("-");
}

char *words_activity(const phl_job_info *info)
{
    const char *name = *info->label    ? info->label
                       : *info->kernel ? info->kernel
                                       : name_of_kind(info->kind);
    if (*info->waits_for)
        return g_strconcat(name, " waits for ", info->waits_for, NULL);
    return g_strconcat(name, " is ", name_of_phase(info->phase), NULL);
}
