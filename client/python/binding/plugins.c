/* Loading plugins, and finding their kernels. */
#include "client/python/binding/functions.h"
#include "client/python/binding/handle.h"

#include <phalanstery/inspect.h>

static PyObject *plugin_load(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    const char *path;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "O&yI", handle_from, &connection, &path, &flags))
        return NULL;
    return none_or_error(WITHOUT_GIL(phl_plugin_load(connection->connection, path, flags)));
}

static PyObject *plugin_start(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    PyObject *words;
    if (!PyArg_ParseTuple(arguments, "O&O!", handle_from, &connection, &PyTuple_Type, &words))
        return NULL;
    const char **command = PyMem_Calloc((size_t)Py_SIZE(words) + 1, sizeof *command);
    if (!command)
        return PyErr_NoMemory();
    bool is_valid = true;
    for (Py_ssize_t i = 0; is_valid && i < Py_SIZE(words); i++)
        is_valid = (command[i] = PyBytes_AsString(PyTuple_GetItem(words, i)));
    int code = is_valid ? WITHOUT_GIL(phl_plugin_start(connection->connection, command, 0)) : 0;
    PyMem_Free(command);
    return is_valid ? none_or_error(code) : NULL;
}

static PyObject *plugin_unload(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", handle_from, &connection, &name))
        return NULL;
    return none_or_error(WITHOUT_GIL(phl_plugin_unload(connection->connection, name)));
}

static PyObject *kernel_find(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    const char *name;
    phl_kernel kernel = {0};
    if (!PyArg_ParseTuple(arguments, "O&s", handle_from, &connection, &name))
        return NULL;
    int code = WITHOUT_GIL(phl_kernel_find(connection->connection, name, &kernel));
    return handle_or_error(code, connection, HANDLE_KERNEL, kernel.bits);
}

static PyObject *describe_field(const phl_kernel_info *kernel, size_t index)
{
    const phl_field_info *field = kernel->fields[index];
    bool is_array = field->type == PHL_ARRAY;
    return Py_BuildValue("NnInn", text_new(field->name), (Py_ssize_t)field->offset,
                         is_array ? field->element_type : field->type,
                         (Py_ssize_t)(is_array ? field->element_size : field->size),
                         (Py_ssize_t)field->element_count);
}

static PyObject *describe_operand(const phl_kernel_info *kernel, size_t index)
{
    const phl_operand_info *operand = kernel->operands[index];
    return Py_BuildValue("NIN", text_new(operand->name), operand->right,
                         PyBool_FromLong(operand->repeated != 0));
}

static PyObject *describe_each(const phl_kernel_info *kernel, size_t count,
                               PyObject *(*describe)(const phl_kernel_info *, size_t))
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = describe(kernel, i);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

struct search {
    const char *name;
    PyObject *found;
};

static int describe_if_wanted(const phl_kernel_info *kernel, void *context)
{
    struct search *search = context;
    if (strcmp(kernel->name, search->name) != 0)
        return 0;
    search->found = Py_BuildValue(
        "nNN", (Py_ssize_t)kernel->args_size,
        kernel->fields ? describe_each(kernel, kernel->field_count, describe_field)
                       : Py_NewRef(Py_None),
        kernel->operands ? describe_each(kernel, kernel->operand_count, describe_operand)
                         : Py_NewRef(Py_None));
    return 1;
}

static PyObject *kernel_describe(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    struct search search = {0};
    if (!PyArg_ParseTuple(arguments, "O&s", handle_from, &connection, &search.name))
        return NULL;
    int code = phl_kernels_list(connection->connection, describe_if_wanted, &search);
    return code > 0 ? search.found : none_or_error(code);
}

PyMethodDef plugin_functions[] = {
    {"kernel_describe", kernel_describe, METH_VARARGS, NULL},
    {"kernel_find", kernel_find, METH_VARARGS, NULL},
    {"plugin_load", plugin_load, METH_VARARGS, NULL},
    {"plugin_start", plugin_start, METH_VARARGS, NULL},
    {"plugin_unload", plugin_unload, METH_VARARGS, NULL},
    {0},
};
