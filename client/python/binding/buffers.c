/* The client's own accesses to values. */
#include "client/python/binding/functions.h"
#include "client/python/binding/handle.h"
#include "client/python/binding/message.h"
#include "client/python/binding/view.h"

struct grant {
    phl_buffer buffer;
    void *data;
    phl_shape shape;
};

static int map(void *context, int64_t timeout)
{
    struct grant *grant = context;
    int code = phl_buffer_map(grant->buffer, timeout, &grant->data, &grant->shape.size);
    if (code == 0)
        code = phl_buffer_shape(grant->buffer, &grant->shape.rows, &grant->shape.stride);
    return code == -EAGAIN ? 0 : code < 0 ? code : 1;
}

/* Returns false with an exception. */
static bool await_grant(const struct handle *buffer, struct grant *grant)
{
    *grant = (struct grant){.buffer.bits = buffer->bits};
    return map(grant, 0) > 0 || wait_interruptibly(map, grant, Py_None) > 0;
}

static PyObject *acquire(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *value;
    unsigned mode;
    phl_buffer buffer;
    phl_outcome outcome;
    if (!PyArg_ParseTuple(arguments, "O&I", handle_from, &value, &mode))
        return NULL;
    int code = phl_acquire(value_of(value), mode, &buffer, &outcome);
    return code < 0 ? raise_error(code)
                    : Py_BuildValue("NN", handle_new(value, HANDLE_BUFFER, buffer.bits),
                                    handle_new(value, HANDLE_OUTCOME, outcome.bits));
}

static PyObject *buffer_view(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *buffer;
    int is_writable;
    struct grant grant;
    if (!PyArg_ParseTuple(arguments, "O&p", handle_from, &buffer, &is_writable) ||
        !await_grant(buffer, &grant))
        return NULL;
    if (!buffer->view)
        buffer->view = view_new(grant.data, grant.shape, is_writable);
    return Py_XNewRef(buffer->view);
}

static PyObject *buffer_read(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *buffer;
    struct grant grant;
    if (!handle_from(object, &buffer) || !await_grant(buffer, &grant))
        return NULL;
    return message_copy(grant.data, grant.shape.size);
}

static PyObject *buffer_write(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *buffer;
    PyObject *parts;
    struct grant grant;
    if (!PyArg_ParseTuple(arguments, "O&O", handle_from, &buffer, &parts) ||
        !await_grant(buffer, &grant) || parts_gather(parts, grant.data, grant.shape.size) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *buffer_release(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *buffer;
    const char *failure;
    int keeps_bytes;
    if (!PyArg_ParseTuple(arguments, "O&zp", handle_from, &buffer, &failure, &keeps_bytes))
        return NULL;
    if (buffer->view)
        view_end(buffer->view, keeps_bytes);
    Py_CLEAR(buffer->view);
    phl_buffer bits = {buffer->bits};
    buffer->bits = 0;
    int code =
        failure ? WITHOUT_GIL(phl_buffer_fail(bits, EIO, failure)) : phl_buffer_release(bits);
    return none_or_error(code == -ECHILD ? 0 : code);
}

PyMethodDef buffer_functions[] = {
    {"acquire", acquire, METH_VARARGS, NULL},
    {"buffer_read", buffer_read, METH_O, NULL},
    {"buffer_release", buffer_release, METH_VARARGS, NULL},
    {"buffer_view", buffer_view, METH_VARARGS, NULL},
    {"buffer_write", buffer_write, METH_VARARGS, NULL},
    {0},
};
