/* The routes of the requests that list and describe. requests/route.h says how to add one. */
#pragma once

#include "daemon/server/requests/route.h"

extern const struct route catalog_routes[];
extern const struct route executor_routes[];
extern const struct route job_routes[];
extern const struct route status_routes[];
extern const struct route tracing_routes[];
