#include "client/python/binding/handle.h"

#include "client/python/binding/mapping.h"
#include "client/python/binding/view.h"

#include <time.h>

/*
 * The library misses a signal that comes before its first sleep, or goes to another thread. So no
 * sleep is longer than these. The daemon hears of one after 100 ms, for `phalanstery why`.
 */
#define FIRST_SLEEP PHL_MS(20)
#define LATER_SLEEP PHL_MS(500)

static PyTypeObject *handle_type;
static PyObject *error_type;

static void free_bits(enum handle_kind kind, uint64_t bits)
{
    if (kind == HANDLE_KERNEL)
        phl_kernel_free((phl_kernel){bits});
    else if (kind == HANDLE_VALUE)
        phl_value_free((phl_value){bits});
    else if (kind == HANDLE_OUTCOME)
        phl_outcome_free((phl_outcome){bits});
    else
        phl_buffer_release((phl_buffer){bits});
}

static void handle_dealloc(PyObject *object)
{
    struct handle *handle = (struct handle *)object;
    if (handle->view) {
        view_end(handle->view, true);
        Py_DECREF(handle->view);
    }
    if (handle->parent) {
        free_bits(handle->kind, handle->bits);
        Py_DECREF(handle->parent);
    } else {
        mappings_flush(false);
        phl_disconnect(handle->connection);
    }
    object_free(object);
}

bool handle_init(PyObject *module)
{
    static PyType_Slot slots[] = {{Py_tp_dealloc, handle_dealloc}, {0}};
    static PyType_Spec spec = {"phalanstery.Handle", sizeof(struct handle), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (handle_type = module_add_type(module, &spec)) &&
           (error_type = import_from("phalanstery._errors", "Error"));
}

PyObject *handle_of_connection(phl_connection *connection)
{
    struct handle *handle = (struct handle *)PyType_GenericAlloc(handle_type, 0);
    if (handle)
        handle->connection = connection;
    else
        phl_disconnect(connection);
    return (PyObject *)handle;
}

PyObject *handle_new(struct handle *sibling, enum handle_kind kind, uint64_t bits)
{
    struct handle *handle = (struct handle *)PyType_GenericAlloc(handle_type, 0);
    if (!handle) {
        free_bits(kind, bits);
        return NULL;
    }
    handle->kind = kind;
    handle->bits = bits;
    handle->connection = sibling->connection;
    handle->parent = sibling->parent ? sibling->parent : sibling;
    Py_INCREF(&handle->parent->base);
    return &handle->base;
}

int handle_from(PyObject *object, struct handle **handle)
{
    if (!object || Py_TYPE(object) != handle_type) {
        PyErr_SetString(PyExc_TypeError, "a handle is needed");
        return false;
    }
    *handle = (struct handle *)object;
    return true;
}

phl_outcome *outcomes_from(PyObject *handles)
{
    phl_outcome *outcomes = PyMem_Calloc((size_t)Py_SIZE(handles), sizeof *outcomes);
    if (!outcomes)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; outcomes && i < Py_SIZE(handles); i++) {
        struct handle *handle;
        if (!handle_from(PyTuple_GetItem(handles, i), &handle)) {
            PyMem_Free(outcomes);
            return NULL;
        }
        outcomes[i] = outcome_of(handle);
    }
    return outcomes;
}

PyObject *text_new(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *raise_error(int code)
{
    OWNED PyObject *error =
        PyObject_CallFunction(error_type, "iN", -code, text_new(phl_last_error()));
    if (error)
        PyErr_SetObject(error_type, error);
    return NULL;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

bool (*while_waiting)(void);

int wait_interruptibly(int (*wait)(void *context, int64_t timeout), void *context,
                       PyObject *timeout)
{
    bool is_timed = timeout != Py_None;
    double deadline = is_timed ? now() + PyFloat_AsDouble(timeout) : 0;
    if (is_timed && PyErr_Occurred())
        return -1;
    for (int64_t sleep = FIRST_SLEEP;; sleep = LATER_SLEEP) {
        double left = is_timed ? (deadline - now()) * 1e9 : (double)sleep + 1;
        bool is_last = !(left > (double)sleep);
        if (is_last)
            sleep = left > 0 ? (int64_t)left : 0;
        int result = WITHOUT_GIL(wait(context, sleep));
        if (result < 0 && result != -EINTR) {
            raise_error(result);
            return -1;
        }
        if (result > 0 || (result == 0 && is_last))
            return result;
        if (PyErr_CheckSignals() < 0 || !while_waiting())
            return -1;
    }
}

static int wait_for_outcome(void *outcome, int64_t timeout)
{
    return phl_wait(outcome_of(outcome), timeout);
}

int outcome_wait(struct handle *outcome, PyObject *timeout)
{
    int state = phl_poll(outcome_of(outcome));
    return state > 0 ? state : wait_interruptibly(wait_for_outcome, outcome, timeout);
}
