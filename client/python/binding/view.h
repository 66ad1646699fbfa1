/*
 * View: a buffer's bytes as a Python buffer, without a copy. Python code may keep one for longer
 * than the access lasts. Such a view is *detached*: the same addresses then have private memory. A
 * forked child gets all views detached.
 */
#pragma once

#include "client/python/binding/api.h"

#include <phalanstery/plugin.h>

/* Adds the type to the module. Returns false with an exception. */
bool view_init(PyObject *module);

/* Returns a new reference, or NULL with an exception. `data` is in the store. */
PyObject *view_new(const void *data, phl_shape shape, bool is_writable);

/*
 * Call it before the access ends, with one reference. If there are others, the view is detached,
 * with a copy of its bytes or else with zeros.
 */
void view_end(PyObject *object, bool keeps_bytes);
