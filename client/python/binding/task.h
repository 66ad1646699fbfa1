/*
 * Task: the base of phalanstery.Future, with what a small task needs to be fast.
 *
 * A task is *unfinished* until it is known to be done or canceled, or Python has recorded its
 * failure. A list keeps those alive, for a shutdown to wait for and for dependents to find their
 * origin in. No thread watches that list: each new task checks two that the program has dropped,
 * and a long wait checks more.
 */
#pragma once

#include "client/python/binding/handle.h"

/* Adds the type and its functions to the module. Returns false with an exception. */
bool task_init(PyObject *module);

/*
 * Returns a new Future, or NULL with an exception. `value` is the handle of its RESULT_BUFFER, or
 * None if it is no Python function's. It takes no reference over.
 */
PyObject *task_new(PyObject *outcome, PyObject *value, PyObject *owner);
