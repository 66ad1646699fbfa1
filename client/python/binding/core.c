/* phalanstery._core: the client's side, over libphalanstery. */
#include "client/python/binding/functions.h"
#include "client/python/binding/message.h"
#include "client/python/binding/task.h"
#include "client/python/binding/view.h"

#include <phalanstery/inspect.h>

#include <sys/mman.h>

/* Other executors never wait in submit(), and a program may rely on that. */
#define HIGH_WATER (1 << 19)

static PyObject *connect_to(PyObject *module, PyObject *arguments)
{
    (void)module;
    phl_connect_spec spec = {sizeof spec, NULL, HIGH_WATER, PHL_INTERRUPTIBLE};
    phl_connection *connection;
    if (!PyArg_ParseTuple(arguments, "|y", &spec.socket))
        return NULL;
    int code = WITHOUT_GIL(phl_connect_with(&spec, &connection));
    return code < 0 ? raise_error(code) : handle_of_connection(connection);
}

static PyObject *status(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *connection;
    phl_status *daemon;
    if (!handle_from(object, &connection))
        return NULL;
    int code = WITHOUT_GIL(phl_status_get(connection->connection, &daemon));
    if (code < 0)
        return raise_error(code);
    PyObject *fields = Py_BuildValue("NKK", PyUnicode_DecodeFSDefault(daemon->socket),
                                     (unsigned long long)daemon->workers,
                                     (unsigned long long)daemon->store_capacity);
    phl_status_free(daemon);
    return fields;
}

static PyObject *flush(PyObject *module, PyObject *object)
{
    (void)module;
    struct handle *connection;
    if (!handle_from(object, &connection))
        return NULL;
    return none_or_error(WITHOUT_GIL(phl_flush(connection->connection)));
}

/* An interpreter that was built for an old C library, as conda's are, lacks os.memfd_create(). */
static PyObject *memory_file(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    int fd = memfd_create("phalanstery", MFD_CLOEXEC);
    return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

/* clang-format off */
#define CONSTANT(name) {#name, PHL_##name}
/* clang-format on */

static bool add_constants(PyObject *module)
{
    static const struct {
        const char *name;
        long value;
    } constants[] = {
        CONSTANT(PENDING),
        CONSTANT(DONE),
        CONSTANT(ERROR),
        CONSTANT(CANCELED),
        CONSTANT(READ),
        CONSTANT(WRITE),
        CONSTANT(OVERWRITE),
        CONSTANT(MAYBE),
        CONSTANT(RECOVER),
        CONSTANT(INT),
        CONSTANT(UINT),
        CONSTANT(FLOAT),
        CONSTANT(BOOL),
        CONSTANT(TEXT),
        CONSTANT(TRUSTED),
        CONSTANT(CANCEL_FORCE),
        CONSTANT(CANCEL_UNSTARTED),
        CONSTANT(NAME_MAX),
    };
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return false;
    return PyModule_AddStringConstant(module, "SHAPE_MARK", PHL_SHAPE_MARK) == 0;
}

PyMODINIT_FUNC PyInit__core(void)
{
    static PyMethodDef functions[] = {{"connect", connect_to, METH_VARARGS, NULL},
                                      {"flush", flush, METH_O, NULL},
                                      {"memory_file", memory_file, METH_NOARGS, NULL},
                                      {"status", status, METH_O, NULL},
                                      {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "phalanstery._core",
                                     .m_size = -1, .m_methods = functions};
    PyMethodDef *const tables[] = {buffer_functions, outcome_functions, plugin_functions,
                                   submit_functions, value_functions};
    OWNED PyObject *module = PyModule_Create(&definition);
    bool is_made = module && message_init() && handle_init(module) && view_init(module) &&
                   task_init(module) && add_constants(module);
    for (size_t i = 0; is_made && i < sizeof tables / sizeof(PyMethodDef *); i++)
        is_made = PyModule_AddFunctions(module, tables[i]) == 0;
    return is_made ? Py_NewRef(module) : NULL;
}
