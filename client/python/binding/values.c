/* Values, their parts and their names. */
#include "client/python/binding/functions.h"
#include "client/python/binding/handle.h"

#include <phalanstery/inspect.h>

static PyObject *value_create(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    Py_buffer data;
    Py_ssize_t size;
    phl_value_spec spec = {.size = sizeof spec, .flags = PHL_CONSTRUCTED | PHL_EXCLUSIVE};
    if (!PyArg_ParseTuple(arguments, "O&z*nzz", handle_from, &connection, &data, &size, &spec.type,
                          &spec.name))
        return NULL;
    phl_value value = {0};
    spec.data = data.buf;
    spec.data_size = (size_t)(data.buf ? data.len : size);
    int code = WITHOUT_GIL(phl_value_create(connection->connection, &spec, &value));
    PyBuffer_Release(&data);
    return handle_or_error(code, connection, HANDLE_VALUE, value.bits);
}

/* The name may be bound again between the two calls. */
static int open_with_info(phl_connection *connection, const char *name, phl_value *value,
                          phl_value_info **info)
{
    for (;;) {
        uint64_t version;
        int code = phl_value_open(connection, name, value, &version);
        if (code < 0)
            return code;
        code = phl_value_info_get(connection, name, info);
        if (code == 0 && (*info)->version == version)
            return 0;
        phl_value_free(*value);
        if (code < 0)
            return code;
        phl_value_info_free(*info);
    }
}

static PyObject *value_open(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", handle_from, &connection, &name))
        return NULL;
    phl_value value;
    phl_value_info *info;
    int code = WITHOUT_GIL(open_with_info(connection->connection, name, &value, &info));
    if (code < 0)
        return raise_error(code);
    PyObject *fields = Py_BuildValue("NNK", handle_new(connection, HANDLE_VALUE, value.bits),
                                     text_new(info->type), (unsigned long long)info->version);
    phl_value_info_free(info);
    return fields;
}

static PyObject *value_unlink(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", handle_from, &connection, &name))
        return NULL;
    return none_or_error(WITHOUT_GIL(phl_value_unlink(connection->connection, name)));
}

/* Takes over the parts and their array. */
static PyObject *parts_or_error(int code, struct handle *whole, phl_value *parts, Py_ssize_t count)
{
    PyObject *list = code < 0 ? raise_error(code) : PyList_New(count);
    for (Py_ssize_t i = 0; code == 0 && i < count; i++) {
        PyObject *part = list ? handle_new(whole, HANDLE_VALUE, parts[i].bits) : NULL;
        if (!list)
            phl_value_free(parts[i]);
        else if (!part || PyList_SetItem(list, i, part) < 0)
            Py_CLEAR(list);
    }
    PyMem_Free(parts);
    return list;
}

static PyObject *value_split(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *whole;
    const phl_range *ranges;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&y#", handle_from, &whole, &ranges, &size))
        return NULL;
    size_t count = (size_t)size / sizeof *ranges;
    phl_value *parts = PyMem_Calloc(count, sizeof *parts);
    if (!parts)
        return PyErr_NoMemory();
    int code = WITHOUT_GIL(phl_value_split(value_of(whole), ranges, count, parts, NULL));
    return parts_or_error(code, whole, parts, (Py_ssize_t)count);
}

static PyObject *value_tile(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *whole;
    size_t rows;
    size_t row_size;
    size_t tile_rows;
    size_t tile_row_size;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&nnnnn", handle_from, &whole, &rows, &row_size, &tile_rows,
                          &tile_row_size, &count))
        return NULL;
    phl_value *parts = PyMem_Calloc(count, sizeof *parts);
    if (!parts)
        return PyErr_NoMemory();
    int code = WITHOUT_GIL(phl_value_tile(value_of(whole), rows, row_size, tile_rows, tile_row_size,
                                          parts, count, NULL));
    return parts_or_error(code, whole, parts, (Py_ssize_t)count);
}

static PyObject *value_merge(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *whole;
    if (!handle_from(object, &whole))
        return NULL;
    return none_or_error(WITHOUT_GIL(phl_value_merge(value_of(whole), NULL)));
}

static PyObject *publish(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *value;
    const char *name;
    phl_outcome outcome = {0};
    if (!PyArg_ParseTuple(arguments, "O&s", handle_from, &value, &name))
        return NULL;
    int code = WITHOUT_GIL(phl_publish(value_of(value), name, &outcome));
    return handle_or_error(code, value, HANDLE_OUTCOME, outcome.bits);
}

static PyObject *watch(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    const char *name;
    unsigned long long seen;
    phl_outcome outcome = {0};
    if (!PyArg_ParseTuple(arguments, "O&sK", handle_from, &connection, &name, &seen))
        return NULL;
    int code = WITHOUT_GIL(phl_watch(connection->connection, name, seen, &outcome));
    return handle_or_error(code, connection, HANDLE_OUTCOME, outcome.bits);
}

PyMethodDef value_functions[] = {
    {"publish", publish, METH_VARARGS, NULL},
    {"value_create", value_create, METH_VARARGS, NULL},
    {"value_merge", value_merge, METH_O, NULL},
    {"value_open", value_open, METH_VARARGS, NULL},
    {"value_split", value_split, METH_VARARGS, NULL},
    {"value_tile", value_tile, METH_VARARGS, NULL},
    {"value_unlink", value_unlink, METH_VARARGS, NULL},
    {"watch", watch, METH_VARARGS, NULL},
    {0},
};
