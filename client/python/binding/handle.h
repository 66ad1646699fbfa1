/*
 * Handle: a connection or one of its handles, which is freed with the last reference. Each keeps
 * its connection. So whoever has a reference may use it without the GIL.
 */
#pragma once

#include "client/python/binding/api.h"

#include <phalanstery/client.h>

enum handle_kind {
    HANDLE_CONNECTION,
    HANDLE_KERNEL,
    HANDLE_VALUE,
    HANDLE_OUTCOME,
    HANDLE_BUFFER,
};

struct handle {
    PyObject base;
    enum handle_kind kind;
    uint64_t bits;
    phl_connection *connection;
    struct handle *parent; /* the connection's own handle, or NULL in that */
    PyObject *view;        /* of a buffer that has been mapped, or NULL */
};

/* Adds the type to the module. Returns false with an exception. */
bool handle_init(PyObject *module);

/*
 * Both take over what they are given, and return a new reference or NULL with an exception.
 * `sibling` is any handle of the same connection.
 */
PyObject *handle_of_connection(phl_connection *connection);
PyObject *handle_new(struct handle *sibling, enum handle_kind kind, uint64_t bits);

/* For "O&" in PyArg_ParseTuple(). It borrows the reference. */
int handle_from(PyObject *object, struct handle **handle);

static inline phl_value value_of(const struct handle *handle)
{
    return (phl_value){handle->bits};
}

static inline phl_outcome outcome_of(const struct handle *handle)
{
    return (phl_outcome){handle->bits};
}

/* The outcomes in a tuple of handles, for PyMem_Free(); or NULL with an exception. */
phl_outcome *outcomes_from(PyObject *handles);

/* Raises phalanstery.Error for a call of the library that has just failed. Returns NULL. */
PyObject *raise_error(int code);

/* The library's strings may hold any bytes. */
PyObject *text_new(const char *text);

static inline PyObject *none_or_error(int code)
{
    return code < 0 ? raise_error(code) : Py_NewRef(Py_None);
}

static inline PyObject *handle_or_error(int code, struct handle *sibling, enum handle_kind kind,
                                        uint64_t bits)
{
    return code < 0 ? raise_error(code) : handle_new(sibling, kind, bits);
}

/*
 * Calls `wait` without the GIL until it returns anything but 0 or the time is up, and runs signal
 * handlers meanwhile. `timeout` is None or seconds. Returns what `wait` did, or -1 with an
 * exception.
 */
int wait_interruptibly(int (*wait)(void *context, int64_t timeout), void *context,
                       PyObject *timeout);

/* What such a wait does beside the handlers. It returns false with an exception. */
extern bool (*while_waiting)(void);

/* The state of an outcome after such a wait, or -1 with an exception. */
int outcome_wait(struct handle *outcome, PyObject *timeout);
