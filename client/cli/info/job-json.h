/* Jobs and other outcomes as the JSON objects that phalanstery(1) describes. */
#pragma once

#include <phalanstery/inspect.h>

#include <jansson.h>

/* Returns a new object with all but the job's links and its log. */
json_t *job_json(const phl_job_info *info);

/* Like job_json(), and adds "after", "blockers", "tickets" and "links_cut". */
json_t *job_json_with_links(const phl_job_info *info);

/* Returns a new object for the error, or JSON's null if it is NULL. */
json_t *job_json_error(const phl_error *error);
