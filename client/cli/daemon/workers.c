#include "client/cli/daemon/workers.h"

#include "client/cli/output/output.h"

#include <string.h>

static int keep_worker(const phl_worker_info *info, void *workers)
{
    phl_worker_info copy = *info;
    copy.kernel = g_intern_string(info->kernel);
    copy.executor = g_intern_string(info->executor);
    g_array_append_val(workers, copy);
    return 0;
}

int workers_fetch(phl_connection *connection, GArray **workers)
{
    *workers = g_array_new(FALSE, FALSE, sizeof(phl_worker_info));
    return phl_workers_list(connection, keep_worker, *workers);
}

bool worker_is_blocking(const phl_worker_info *worker)
{
    return strcmp(worker->executor, "blocking") == 0;
}

json_t *worker_place_json(const phl_worker_info *worker)
{
    return json_pack("{so so so}", "index", output_number(worker->index), "cpu",
                     output_index(worker->cpu), "node", output_index(worker->node));
}
