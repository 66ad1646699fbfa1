/* Jobs and other outcomes as the JSON objects that phalanstery(1) describes. */
#pragma once

#include <phalanstery/inspect.h>

#include <jansson.h>

/* What a listing has of it: all but its links and its log. */
json_t *job_json(const phl_job_info *info);

/* The same with "after", "blockers", "tickets" and "links_cut". */
json_t *job_json_with_links(const phl_job_info *info);

/* null for NULL. */
json_t *job_json_error(const phl_error *error);
