#include "client/python/binding/message.h"

enum {
    PLAIN_WEIGHT = 256,     /* objects, which also bounds the depth and ends a cycle */
    OBJECT_BYTES = 16,      /* of a string that count as one object */
    WITHOUT_REFERENCES = 2, /* versions of marshal's format */
    WITH_REFERENCES = 4,
    LONG_COPY = 1 << 18,
};

static PyObject *dumps, *loads;

bool message_init(void)
{
    return (dumps = import_from("marshal", "dumps")) && (loads = import_from("marshal", "loads"));
}

struct search {
    Py_ssize_t weight_left;
    int mutables; /* lists and dicts */
};

/* NOLINTBEGIN(misc-no-recursion): PLAIN_WEIGHT bounds it */

static bool is_plain(PyObject *object, struct search *search);

static bool items_are_plain(PyObject *sequence, PyObject *(*item)(PyObject *, Py_ssize_t),
                            struct search *search)
{
    for (Py_ssize_t i = 0; i < Py_SIZE(sequence); i++)
        if (!is_plain(item(sequence, i), search))
            return false;
    return true;
}

static bool is_plain(PyObject *object, struct search *search)
{
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyUnicode_Type)
        search->weight_left -= PyUnicode_GetLength(object) / OBJECT_BYTES;
    else if (type == &PyBytes_Type)
        search->weight_left -= Py_SIZE(object) / OBJECT_BYTES;
    if (--search->weight_left < 0)
        return false;
    search->mutables += type == &PyList_Type || type == &PyDict_Type;
    if (type == &PyTuple_Type || type == &PyList_Type)
        return items_are_plain(object, type == &PyTuple_Type ? PyTuple_GetItem : PyList_GetItem,
                               search);
    if (type != &PyDict_Type)
        return type == &PyLong_Type || type == &PyFloat_Type || object == Py_None ||
               type == &PyUnicode_Type || type == &PyBytes_Type || type == &PyBool_Type ||
               type == &PyComplex_Type;
    PyObject *key;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(object, &at, &key, &value);)
        if (!is_plain(key, search) || !is_plain(value, search))
            return false;
    return true;
}

/* NOLINTEND(misc-no-recursion) */

/* Only a list or dict that occurs twice needs marshal's table of references, which is slow. */
PyObject *plain_encode(PyObject *object)
{
    struct search search = {PLAIN_WEIGHT, 0};
    if (!is_plain(object, &search))
        Py_RETURN_NONE;
    OWNED PyObject *version =
        PyLong_FromLong(search.mutables > 1 ? WITH_REFERENCES : WITHOUT_REFERENCES);
    return PyObject_CallFunctionObjArgs(dumps, object, version, NULL);
}

PyObject *plain_decode(const void *bytes, size_t size)
{
    OWNED PyObject *data = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    return data ? PyObject_CallFunctionObjArgs(loads, data, NULL) : NULL;
}

static void copy(void *to, const void *from, size_t size)
{
    PyThreadState *thread = size >= LONG_COPY ? PyEval_SaveThread() : NULL;
    if (size > 0)
        memcpy(to, from, size);
    if (thread)
        PyEval_RestoreThread(thread);
}

PyObject *message_copy(const void *data, size_t size)
{
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes)
        copy(PyByteArray_AsString(bytes), data, size);
    return bytes;
}

Py_ssize_t parts_gather(PyObject *parts, char *place, size_t room)
{
    size_t size = 0;
    for (Py_ssize_t i = 0; i < PyList_Size(parts); i++) {
        Py_buffer part;
        if (PyObject_GetBuffer(PyList_GetItem(parts, i), &part, PyBUF_SIMPLE) < 0)
            return -1;
        size_t length = (size_t)part.len;
        bool overflows = place && length > room - size;
        if (overflows)
            PyErr_SetString(PyExc_BufferError, "a buffer has grown while it was being copied");
        else if (place)
            copy(place + size, part.buf, length);
        PyBuffer_Release(&part);
        if (overflows)
            return -1;
        size += length;
    }
    return PyErr_Occurred() ? -1 : (Py_ssize_t)size;
}
