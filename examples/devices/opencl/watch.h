/* Turns the end of an OpenCL event into the completion of a promise. */
#ifndef OPENCL_WATCH_H
#define OPENCL_WATCH_H

#include "device.h"

#include <phalanstery/plugin.h>

/* Above CL_COMPLETE while the command may still run, and below it if the command has failed. */
cl_int opencl_event_status(cl_event event);

/*
 * Makes an outcome that is done once the event has ended, well or not. Returns false if it cannot.
 * The caller holds the event until it has called opencl_unwatch().
 */
bool opencl_watch(phl_job *job, cl_event event, phl_outcome *outcome);

/* Completes the event's promise if that is still open. No other thread touches it afterwards. */
void opencl_unwatch(cl_event event);

/* Joins the thread that opencl_watch() started. */
void opencl_watch_stop(void);

#endif
