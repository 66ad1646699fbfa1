/*
 * The bytes of arguments and results, as far as C handles them. phalanstery/_messages.py has the
 * whole format.
 *
 * An object is *plain* if it is small and consists of exactly the built-in numbers, strings and
 * containers. marshal encodes it in a quarter of pickle's time, and in few enough bytes that a
 * number fits in an outcome. It would silently turn some other objects into bytes.
 */
#pragma once

#include "client/python/binding/api.h"

/* A task's arguments begin with this. */
struct call_header {
    uint32_t function; /* the number of its bundle */
    uint32_t form;
};

enum {
    FORM_POSITIONAL, /* a plain tuple follows */
    FORM_KEYWORDS,   /* a plain pair of a tuple and a dict */
    FORM_GENERAL,
};

enum {
    RESULT_BUFFER /* the access of a task that takes a result which does not fit in its outcome */
};

/* Returns false with an exception. */
bool message_init(void);

/* Both return a new reference, or NULL with an exception. What is not plain is encoded as None. */
PyObject *plain_encode(PyObject *object);
PyObject *plain_decode(const void *bytes, size_t size);

/*
 * Returns the size of a list of contiguous buffers, or -1 with an exception. Unless `place` is
 * NULL it copies them there, end to end, and fails if they need more than `room` bytes.
 */
Py_ssize_t parts_gather(PyObject *parts, char *place, size_t room);

/* Returns a new bytearray with the bytes, or NULL with an exception. */
PyObject *message_copy(const void *data, size_t size);
