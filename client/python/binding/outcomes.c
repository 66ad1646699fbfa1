/* Waiting for outcomes, looking at them and canceling them. */
#include "client/python/binding/functions.h"
#include "client/python/binding/handle.h"

#include <phalanstery/inspect.h>

static PyObject *wait_for(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *outcome;
    PyObject *timeout;
    if (!PyArg_ParseTuple(arguments, "O&O", handle_from, &outcome, &timeout))
        return NULL;
    int state = outcome_wait(outcome, timeout);
    return state < 0 ? NULL : PyLong_FromLong(state);
}

static PyObject *result_of(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *outcome;
    char result[PHL_RESULT_MAX];
    if (!handle_from(object, &outcome))
        return NULL;
    int size = phl_result(outcome_of(outcome), result, sizeof result);
    return size < 0 ? raise_error(size) : PyBytes_FromStringAndSize(result, size);
}

static PyObject *error_of(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *outcome;
    phl_error *error;
    if (!handle_from(object, &outcome))
        return NULL;
    int code = WITHOUT_GIL(phl_outcome_error(outcome_of(outcome), &error));
    if (code < 0)
        return raise_error(code);
    PyObject *fields = Py_BuildValue("iNKN", -error->code, text_new(error->message),
                                     (unsigned long long)error->origin, text_new(error->kernel));
    phl_error_free(error);
    return fields;
}

static PyObject *id_of(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *outcome;
    phl_id id;
    if (!handle_from(object, &outcome))
        return NULL;
    int code = WITHOUT_GIL(phl_outcome_id(outcome_of(outcome), &id));
    return code < 0 ? raise_error(code) : PyLong_FromUnsignedLongLong(id);
}

static int ask_if_started(const struct handle *outcome)
{
    phl_id id;
    phl_job_info *info;
    int code = phl_outcome_id(outcome_of(outcome), &id);
    if (code < 0 || (code = phl_job_info_get(outcome->connection, id, &info)) < 0)
        return code;
    bool has_started = info->started;
    phl_job_info_free(info);
    return has_started;
}

static PyObject *has_started(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *outcome;
    if (!handle_from(object, &outcome))
        return NULL;
    int answer = WITHOUT_GIL(ask_if_started(outcome));
    return answer < 0 ? raise_error(answer) : PyBool_FromLong(answer);
}

static PyObject *cancel(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *sibling;
    PyObject *handles;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "O&O!I", handle_from, &sibling, &PyTuple_Type, &handles,
                          &flags))
        return NULL;
    phl_outcome *outcomes = outcomes_from(handles);
    if (!outcomes)
        return NULL;
    size_t count = (size_t)Py_SIZE(handles);
    int code = WITHOUT_GIL(phl_cancel_each(sibling->connection, outcomes, count, flags));
    PyMem_Free(outcomes);
    return none_or_error(code);
}

/* Callbacks. One thread dispatches a connection's, and takes the GIL once for all that are due. */

struct notice {
    struct notice *next;
    PyObject *object;
};

static _Thread_local struct notice *due; /* the newest first */

static void note_due(phl_outcome outcome, int state, void *context)
{
    (void)outcome, (void)state;
    struct notice *notice = context;
    notice->next = due;
    due = notice;
}

static PyObject *notify(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *outcome;
    PyObject *object;
    if (!PyArg_ParseTuple(arguments, "O&O", handle_from, &outcome, &object))
        return NULL;
    struct notice *notice = PyMem_Malloc(sizeof *notice);
    if (!notice)
        return PyErr_NoMemory();
    notice->object = Py_NewRef(object);
    int code = phl_notify(outcome_of(outcome), note_due, notice);
    if (code < 0) {
        Py_DECREF(object);
        PyMem_Free(notice);
    }
    return none_or_error(code);
}

static PyObject *dispatch(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *connection;
    long long timeout;
    if (!PyArg_ParseTuple(arguments, "O&L", handle_from, &connection, &timeout))
        return NULL;
    int code = WITHOUT_GIL(phl_dispatch(connection->connection, timeout));
    if (code < 0 && code != -EINTR && !due)
        return raise_error(code);
    PyObject *objects = PyList_New(0);
    for (struct notice *notice; objects && (notice = due); PyMem_Free(notice)) {
        due = notice->next;
        if (PyList_Append(objects, notice->object) < 0)
            Py_CLEAR(objects);
        Py_DECREF(notice->object);
    }
    if (objects)
        PyList_Reverse(objects);
    return objects;
}

PyMethodDef outcome_functions[] = {
    {"cancel", cancel, METH_VARARGS, NULL},
    {"dispatch", dispatch, METH_VARARGS, NULL},
    {"error_of", error_of, METH_O, NULL},
    {"has_started", has_started, METH_O, NULL},
    {"id_of", id_of, METH_O, NULL},
    {"notify", notify, METH_VARARGS, NULL},
    {"result_of", result_of, METH_O, NULL},
    {"wait", wait_for, METH_VARARGS, NULL},
    {0},
};
