/*
 * phalanstery._host: makes an interpreter the host of the plugin "python", whose one kernel calls a
 * Python function. _host.pyi describes the functions. The GIL is free between tasks, for the
 * threads that they have left running.
 */
#include "client/python/binding/message.h"
#include "client/python/binding/view.h"

#include <phalanstery/host.h>

#include <pthread.h>

/* What _worker.py has passed to serve(). */
static PyObject *known_functions, *call_any, *store_result, *store_failure, *run_at_exit;

static PyObject *views;          /* that the task has asked for, by their index */
static PyThreadState *suspended; /* the main thread, between tasks */
static phl_job *current;         /* or NULL */
static bool is_interruptible, is_forked;

/* Returns false with an exception. */
static bool is_in_task(void)
{
    if (!current)
        PyErr_SetString(PyExc_RuntimeError, "no task is running in this process");
    return current;
}

static PyObject *store(PyObject *module, PyObject *parts)
{
    (void)module;
    Py_ssize_t size = parts_gather(parts, NULL, 0);
    if (size < 0 || !is_in_task())
        return NULL;
    if ((errno = -phl_resize(current, RESULT_BUFFER, (size_t)size)))
        return PyErr_SetFromErrno(PyExc_OSError);
    if (parts_gather(parts, phl_data(current, RESULT_BUFFER), (size_t)size) < 0)
        return NULL;
    Py_RETURN_NONE;
}

/* Returns None, or NULL with an exception. */
static PyObject *send_back(PyObject *result)
{
    OWNED PyObject *bytes = plain_encode(result);
    if (!bytes || !is_in_task())
        return NULL;
    if (bytes == Py_None)
        return PyObject_CallFunctionObjArgs(store_result, result, NULL);
    if (Py_SIZE(bytes) <= PHL_RESULT_MAX) {
        phl_return(current, PyBytes_AsString(bytes), (size_t)Py_SIZE(bytes));
        Py_RETURN_NONE;
    }
    OWNED PyObject *parts = Py_BuildValue("[O]", bytes);
    return parts ? store(NULL, parts) : NULL;
}

/* Returns the task's result, or NULL with an exception. The commonest case needs no Python. */
static PyObject *run(phl_job *job)
{
    struct call_header header;
    memcpy(&header, phl_args(job), sizeof header);
    OWNED PyObject *number = PyLong_FromUnsignedLong(header.function);
    OWNED PyObject *body = plain_decode((const char *)phl_args(job) + sizeof header,
                                        phl_args_size(job) - sizeof header);
    if (!number || !body)
        return NULL;
    OWNED PyObject *function = Py_XNewRef(PyDict_GetItem(known_functions, number));
    if (function && header.form == FORM_POSITIONAL && PyTuple_CheckExact(body))
        return PyObject_Call(function, body, NULL);
    return PyObject_CallFunction(call_any, "OIO", number, header.form, body);
}

static PyObject *take_exception(void)
{
    OWNED PyObject *type = NULL;
    OWNED PyObject *traceback = NULL;
    PyObject *exception;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    return exception;
}

static phl_step fail(phl_job *job)
{
    OWNED PyObject *exception = take_exception();
    OWNED PyObject *summary = PyObject_CallFunctionObjArgs(store_failure, exception, NULL);
    const char *message = summary ? PyBytes_AsString(summary) : NULL;
    if (!message)
        PyErr_WriteUnraisable(store_failure);
    if (is_forked)
        _exit(EXIT_FAILURE);
    if (phl_canceled(job))
        return PHL_CANCELED;
    return phl_fail(job, EIO, "%s", message ? message : "the worker could not report a failure");
}

static void end_views(void)
{
    PyObject *view;
    for (Py_ssize_t at = 0; PyDict_Next(views, &at, NULL, &view);)
        view_end(view, true);
    PyDict_Clear(views);
}

static phl_step call(phl_job *job)
{
    if (phl_args_size(job) < sizeof(struct call_header))
        return phl_fail(job, EINVAL, "the arguments are not those of a Python task");
    PyEval_RestoreThread(suspended);
    current = job;
    is_interruptible = true;
    PyObject *result = run(job);
    PyObject *sent = result ? send_back(result) : NULL;
    is_interruptible = false;
    Py_XDECREF(result);
    phl_step step = sent ? PHL_DONE : fail(job);
    Py_XDECREF(sent);
    current = NULL;
    if (PyDict_Size(views) > 0)
        end_views();
    suspended = PyEval_SaveThread();
    return step;
}

static void fini(void)
{
    PyEval_RestoreThread(suspended);
    OWNED PyObject *done = PyObject_CallNoArgs(run_at_exit);
    if (!done)
        PyErr_WriteUnraisable(run_at_exit);
}

PHL_PLUGIN_WITH_FLAGS("python", PHL_SINGLE_THREADED, NULL, fini,
                      PHL_KERNEL(call, PHL_SUMMARY("Call a Python function")));

static void note_fork(void)
{
    is_forked = true;
    current = NULL;
}

static PyObject *serve(PyObject *module, PyObject *arguments)
{
    (void)module;
    phl_host_spec spec = {.size = sizeof spec, .plugin = &phl_plugin};
    if (!PyArg_ParseTuple(arguments, "O!OOOOIIi", &PyDict_Type, &known_functions, &call_any,
                          &store_result, &store_failure, &run_at_exit, &spec.hosts,
                          &spec.jobs_per_host, &spec.cancel_signal))
        return NULL;
    pthread_atfork(NULL, NULL, note_fork);
    suspended = PyEval_SaveThread();
    phl_host_run_with(&spec);
}

/* A negative index counts from the end. */
static bool read_index(PyObject *object, size_t *index)
{
    Py_ssize_t number = PyLong_AsSsize_t(object);
    if (PyErr_Occurred() || !is_in_task())
        return false;
    *index = (size_t)number + (number < 0 ? phl_buffer_count(current) : 0);
    return true;
}

/* An access has one view, since NumPy tells by their addresses that arrays overlap. */
static PyObject *view(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *number;
    size_t index;
    int is_writable;
    if (!PyArg_ParseTuple(arguments, "Op", &number, &is_writable) || !read_index(number, &index))
        return NULL;
    PyObject *known = PyDict_GetItem(views, number);
    if (known)
        return Py_NewRef(known);
    phl_shape shape;
    const void *data = phl_data_and_shape(current, index, &shape);
    OWNED PyObject *made = view_new(data, shape, is_writable);
    return made && PyDict_SetItem(views, number, made) == 0 ? Py_NewRef(made) : NULL;
}

static PyObject *read_buffer(PyObject *module, PyObject *number)
{
    (void)module;
    size_t index;
    if (!read_index(number, &index))
        return NULL;
    return message_copy(phl_data(current, index), phl_size(current, index));
}

static PyObject *dependency(PyObject *module, PyObject *number)
{
    (void)module;
    size_t index;
    char result[PHL_RESULT_MAX];
    if (!read_index(number, &index))
        return NULL;
    int size = phl_peek_result(current, phl_dependency(current, index), result, sizeof result);
    errno = -size;
    return size < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyBytes_FromStringAndSize(result, size);
}

static PyObject *must_stop(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(current && is_interruptible && phl_canceled(current));
}

PyMODINIT_FUNC PyInit__host(void)
{
    static PyMethodDef functions[] = {
        {"dependency", dependency, METH_O, NULL},
        {"must_stop", must_stop, METH_NOARGS, NULL},
        {"read", read_buffer, METH_O, NULL},
        {"serve", serve, METH_VARARGS, NULL},
        {"store", store, METH_O, NULL},
        {"view", view, METH_VARARGS, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "phalanstery._host",
                                     .m_size = -1, .m_methods = functions};
    OWNED PyObject *module = PyModule_Create(&definition);
    bool is_made = module && (views = PyDict_New()) && message_init() && view_init(module);
    return is_made ? Py_NewRef(module) : NULL;
}
