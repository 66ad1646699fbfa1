/* What `top` knows of one moment, and how it shows that. */
#pragma once

#include "client/cli/snapshot.h"

#include <jansson.h>

typedef struct sample {
    phl_status *status;
    GArray *workers;   /* of phl_worker_info, from workers_fetch() */
    GArray *sessions;  /* of phl_session_info, those with the most unfinished jobs first */
    snapshot *running; /* some of the workers' jobs */
} sample;

/* Makes a sample either way. Returns 0 or a negative errno. */
int sample_take(phl_connection *connection, sample **taken);
void sample_free(sample *taken);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sample, sample_free)

/* Rates are those since `before`. For the text that may be NULL, and `rows` is what it must fit. */
char *sample_text(const sample *now, const sample *before, size_t rows);
json_t *sample_json(const sample *now, const sample *before);
