/* Submitting jobs. A call of a known function with plain arguments runs no Python code here. */
#include "client/python/binding/functions.h"
#include "client/python/binding/message.h"
#include "client/python/binding/task.h"

enum {
    FEW_HANDLES = 16,
    PLAIN_ARGS_MAX = 4096, /* no daemon's limit "args" is lower */
};

/* The fields of a _calls.Target, which is a tuple. */
enum {
    TARGET_KERNEL,
    TARGET_NUMBER,
    TARGET_LABEL,
    TARGET_ACCESSES,
    TARGET_OWNER,
    TARGET_GUARDS,
};

struct job {
    struct handle *kernel;
    phl_job_spec spec;
    phl_outcome outcome;
};

/* Waits at the high-water mark, which is far beyond what most programs reach. */
static int submit_when_room(void *context, int64_t timeout)
{
    (void)timeout;
    struct job *job = context;
    job->spec.flags = 0;
    int code = phl_submit(job->kernel->connection, &job->spec, &job->outcome);
    return code < 0 ? code : 1;
}

static PyObject *submit_job(struct job *job)
{
    job->spec.size = sizeof job->spec;
    job->spec.kernel.bits = job->kernel->bits;
    job->spec.flags = PHL_NO_WAIT;
    int code = phl_submit(job->kernel->connection, &job->spec, &job->outcome);
    if (code == -EAGAIN && (code = wait_interruptibly(submit_when_room, job, Py_None)) < 0)
        return NULL;
    return handle_or_error(code, job->kernel, HANDLE_OUTCOME, job->outcome.bits);
}

static bool read_accesses(PyObject *pairs, phl_access *accesses)
{
    for (Py_ssize_t i = 0; i < Py_SIZE(pairs); i++) {
        PyObject *pair = PyTuple_GetItem(pairs, i);
        PyObject *mode = pair ? PyTuple_GetItem(pair, 1) : NULL;
        struct handle *value;
        if (!mode || !handle_from(PyTuple_GetItem(pair, 0), &value))
            return false;
        accesses[i] = phl_use(value_of(value), (uint32_t)PyLong_AsLong(mode));
    }
    return !PyErr_Occurred();
}

static PyObject *new_value(struct handle *sibling)
{
    phl_value value = {0};
    int code = phl_value_new(sibling->connection, &value);
    return handle_or_error(code, sibling, HANDLE_VALUE, value.bits);
}

/* `job` has its arguments and dependencies. A Python function's gets a RESULT_BUFFER. */
static PyObject *submit_task(struct job *job, PyObject *target, bool is_function)
{
    PyObject *pairs = PyTuple_GetItem(target, TARGET_ACCESSES);
    PyObject *owner = PyTuple_GetItem(target, TARGET_OWNER);
    if (!owner || PyTuple_Size(pairs) < 0 ||
        !handle_from(PyTuple_GetItem(target, TARGET_KERNEL), &job->kernel) ||
        !(job->spec.label = PyBytes_AsString(PyTuple_GetItem(target, TARGET_LABEL))))
        return NULL;
    if (!*job->spec.label)
        job->spec.label = NULL;
    OWNED PyObject *value = is_function ? new_value(job->kernel) : Py_NewRef(Py_None);
    if (!value)
        return NULL;

    phl_access few[FEW_HANDLES];
    size_t count = job->spec.access_count = is_function + (size_t)Py_SIZE(pairs);
    phl_access *accesses = count <= FEW_HANDLES ? few : PyMem_Calloc(count, sizeof *accesses);
    if (!accesses)
        return PyErr_NoMemory();
    if (is_function)
        accesses[RESULT_BUFFER] = phl_overwrite(value_of((struct handle *)value));
    job->spec.accesses = accesses;
    OWNED PyObject *outcome = read_accesses(pairs, accesses + is_function) ? submit_job(job) : NULL;
    job->spec.accesses = NULL;
    if (accesses != few)
        PyMem_Free(accesses);
    return outcome ? task_new(outcome, value, owner) : NULL;
}

static PyObject *submit(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct job job = {0};
    PyObject *target;
    PyObject *after;
    Py_ssize_t size;
    int is_function;
    if (!PyArg_ParseTuple(arguments, "Oy#O!p", &target, &job.spec.args, &size, &PyTuple_Type,
                          &after, &is_function))
        return NULL;
    job.spec.args_size = (size_t)size;
    phl_outcome *outcomes = outcomes_from(after);
    job.spec.after = outcomes;
    job.spec.after_count = (size_t)Py_SIZE(after);
    PyObject *task = outcomes ? submit_task(&job, target, is_function) : NULL;
    PyMem_Free(outcomes);
    return task;
}

/* A guard is a _guards.Guard. */
static bool guard_holds(PyObject *guard)
{
    PyObject *subject = PyTuple_GetItem(guard, 0);
    PyObject *key = PyTuple_GetItem(guard, 1);
    PyObject *expected = PyTuple_GetItem(guard, 2);
    if (!expected)
        return false;
    if (!PyDict_CheckExact(subject)) {
        OWNED PyObject *found = PyObject_GetAttr(subject, key);
        return found == expected;
    }
    if (key == Py_None)
        return PyDict_Size(subject) == PyLong_AsSsize_t(expected);
    PyObject *found = PyDict_GetItemWithError(subject, key);
    return (found ? found : subject) == expected;
}

static bool guards_hold(PyObject *guards)
{
    bool hold = guards && PyTuple_CheckExact(guards);
    for (Py_ssize_t i = 0; hold && i < Py_SIZE(guards); i++)
        hold = guard_holds(PyTuple_GetItem(guards, i));
    if (!hold)
        PyErr_Clear();
    return hold;
}

static PyObject *check_guards(PyObject *module, PyObject *guards)
{
    (void)module;
    return PyBool_FromLong(guards_hold(guards));
}

static PyObject *submit_plain(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (count != 3 || !PyTuple_CheckExact(arguments[1]) || !PyDict_CheckExact(arguments[2]))
        return PyErr_Format(PyExc_TypeError, "a target, a tuple and a dict are needed");
    PyObject *target = arguments[0];
    if (target == Py_None || !guards_hold(PyTuple_GetItem(target, TARGET_GUARDS)))
        Py_RETURN_NONE;
    struct {
        struct call_header header;
        char body[PLAIN_ARGS_MAX - sizeof(struct call_header)];
    } args;
    args.header = (struct call_header){
        (uint32_t)PyLong_AsUnsignedLongMask(PyTuple_GetItem(target, TARGET_NUMBER)),
        PyDict_Size(arguments[2]) > 0 ? FORM_KEYWORDS : FORM_POSITIONAL};
    OWNED PyObject *call = args.header.form == FORM_KEYWORDS
                               ? PyTuple_Pack(2, arguments[1], arguments[2])
                               : Py_NewRef(arguments[1]);
    OWNED PyObject *body = call ? plain_encode(call) : NULL;
    if (!body)
        return NULL;
    size_t size = body == Py_None ? SIZE_MAX : (size_t)Py_SIZE(body);
    if (size > sizeof args.body)
        Py_RETURN_NONE;
    memcpy(args.body, PyBytes_AsString(body), size);
    struct job job = {.spec = {.args = &args, .args_size = sizeof args.header + size}};
    return submit_task(&job, target, true);
}

PyMethodDef submit_functions[] = {
    {"check_guards", check_guards, METH_O, NULL},
    {"submit", submit, METH_VARARGS, NULL},
    {"submit_plain", (PyCFunction)(void (*)(void))submit_plain, METH_FASTCALL, NULL},
    {0},
};
