#include "client/python/binding/task.h"

#include "client/python/binding/message.h"

#include <structmember.h>
#include <sys/queue.h>

enum {
    CHECKED_EACH_TIME = 2,
    CHECKED_IN_WAIT = 4096,
    READ_AHEAD = 64, /* tasks whose stored results are asked for together */
};

struct task {
    PyObject base;
    PyObject *outcome, *value, *owner; /* None once it has a result */
    PyObject *buffer;                  /* for reading `value`, if that was asked for early */
    PyObject *result;                  /* or NULL */
    int state;
    bool is_unfinished;
    TAILQ_ENTRY(task) link;
};

static PyTypeObject *task_type, *future_type;
static TAILQ_HEAD(, task) unfinished = TAILQ_HEAD_INITIALIZER(unfinished);
static struct task *next_to_check; /* NULL for the first */

/* The caller has a reference of its own. */
static void finish(struct task *task)
{
    if (!task->is_unfinished)
        return;
    if (next_to_check == task)
        next_to_check = TAILQ_NEXT(task, link);
    TAILQ_REMOVE(&unfinished, task, link);
    task->is_unfinished = false;
    PyObject_GC_Track(task);
    Py_DECREF(task);
}

static bool has_stored_result(const struct task *task)
{
    char result[PHL_RESULT_MAX];
    return task->value != Py_None &&
           phl_result(outcome_of((struct handle *)task->outcome), result, sizeof result) == 0;
}

static void ask_for_result(struct task *task)
{
    struct handle *value = (struct handle *)task->value;
    phl_buffer buffer;
    if (!task->buffer && phl_acquire(value_of(value), PHL_READ, &buffer, NULL) == 0 &&
        !(task->buffer = handle_new(value, HANDLE_BUFFER, buffer.bits)))
        PyErr_Clear();
}

/* A grant takes a round trip, so this also asks for the results that are likely to be read next. */
static void read_ahead(struct task *task)
{
    for (int i = 0; task && i < READ_AHEAD; i++, task = TAILQ_NEXT(task, link)) {
        if (phl_poll(outcome_of((struct handle *)task->outcome)) != PHL_DONE)
            return;
        if (Py_REFCNT(&task->base) > 1 && has_stored_result(task))
            ask_for_result(task);
    }
}

/* Returns the state, or -1 with an exception. */
static int await(struct task *task, PyObject *timeout)
{
    if (task->state != PHL_PENDING)
        return task->state;
    OWNED PyObject *outcome = Py_NewRef(task->outcome);
    int state = timeout ? outcome_wait((struct handle *)outcome, timeout)
                        : phl_poll(outcome_of((struct handle *)outcome));
    if (state < 0 && !timeout)
        raise_error(state);
    if (state > 0)
        task->state = state;
    return state < 0 ? -1 : state;
}

static int await_and_finish(struct task *task, PyObject *timeout)
{
    int state = await(task, timeout);
    if (state == PHL_DONE || state == PHL_CANCELED)
        finish(task);
    return state;
}

static void check_dropped(void)
{
    struct task *task = next_to_check ? next_to_check : TAILQ_FIRST(&unfinished);
    if (!task)
        return;
    next_to_check = TAILQ_NEXT(task, link);
    if (Py_REFCNT(&task->base) > 1)
        return;
    OWNED PyObject *held = Py_NewRef(&task->base);
    if (await_and_finish(task, NULL) == PHL_ERROR)
        Py_XDECREF(PyObject_CallMethod(held, "_keep_failure", NULL));
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear(); /* the caller's own task is not at fault */
}

/* Begins with the oldest, which tend to end first. Recording a failure may wait in its turn. */
static bool check_in_wait(void)
{
    static _Thread_local bool is_checking;
    if (is_checking)
        return true;
    is_checking = true;
    next_to_check = TAILQ_FIRST(&unfinished);
    for (int i = 0; i < CHECKED_IN_WAIT && next_to_check && !PyErr_Occurred(); i++)
        check_dropped();
    is_checking = false;
    return !PyErr_Occurred();
}

PyObject *task_new(PyObject *outcome, PyObject *value, PyObject *owner)
{
    struct task *task = (struct task *)PyType_GenericAlloc(future_type, 0);
    if (!task)
        return NULL;
    task->outcome = Py_NewRef(outcome);
    task->value = Py_NewRef(value);
    task->owner = Py_NewRef(owner);
    task->is_unfinished = true;
    PyObject_GC_UnTrack(task); /* the list keeps it, so the collector would search it in vain */
    TAILQ_INSERT_TAIL(&unfinished, task, link);
    PyObject *future = Py_NewRef(&task->base);
    for (int i = 0; i < CHECKED_EACH_TIME && !PyErr_Occurred(); i++)
        check_dropped();
    if (PyErr_Occurred())
        Py_CLEAR(future);
    return future;
}

static int task_traverse(PyObject *object, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(((struct task *)object)->owner);
    Py_VISIT(((struct task *)object)->result);
    return 0;
}

static int task_clear(PyObject *object)
{
    Py_CLEAR(((struct task *)object)->owner);
    Py_CLEAR(((struct task *)object)->result);
    return 0;
}

static void task_dealloc(PyObject *object)
{
    struct task *task = (struct task *)object;
    PyObject_GC_UnTrack(object);
    task_clear(object);
    Py_XDECREF(task->buffer);
    Py_XDECREF(task->outcome);
    Py_XDECREF(task->value);
    object_free(object);
}

/* Methods. _core.pyi describes them. */

static PyObject *state_or_null(int state)
{
    return state < 0 ? NULL : PyLong_FromLong(state);
}

static PyObject *task_poll(PyObject *self, PyObject *unused)
{
    (void)unused;
    return state_or_null(await_and_finish((struct task *)self, NULL));
}

static PyObject *task_wait(PyObject *self, PyObject *timeout)
{
    return state_or_null(await_and_finish((struct task *)self, timeout));
}

static PyObject *task_finish(PyObject *self, PyObject *unused)
{
    (void)unused;
    finish((struct task *)self);
    Py_RETURN_NONE;
}

static void settle(struct task *task, PyObject *result)
{
    if (task->result)
        return;
    finish(task);
    PyObject *old[] = {task->buffer, task->outcome, task->value, task->owner};
    task->result = Py_NewRef(result);
    task->outcome = Py_NewRef(Py_None);
    task->value = Py_NewRef(Py_None);
    task->owner = Py_NewRef(Py_None);
    task->buffer = NULL;
    for (size_t i = 0; i < sizeof old / sizeof(PyObject *); i++)
        Py_XDECREF(old[i]); /* this may run any code, so the task is whole by now */
}

static PyObject *task_settle(PyObject *self, PyObject *result)
{
    if (((struct task *)self)->state == PHL_DONE)
        settle((struct task *)self, result);
    Py_RETURN_NONE;
}

static PyObject *task_collect(PyObject *self, PyObject *timeout)
{
    struct task *task = (struct task *)self;
    int state = await(task, timeout);
    if (state < 0)
        return NULL;
    if (state != PHL_DONE || task->value == Py_None)
        return PyBool_FromLong(task->result != NULL);
    char bytes[PHL_RESULT_MAX];
    int size = phl_result(outcome_of((struct handle *)task->outcome), bytes, sizeof bytes);
    if (size == 0 && task->is_unfinished && !task->buffer)
        read_ahead(task);
    if (size <= 0)
        Py_RETURN_FALSE;
    OWNED PyObject *result = plain_decode(bytes, (size_t)size);
    if (!result)
        return NULL;
    settle(task, result);
    Py_RETURN_TRUE;
}

static PyObject *task_take_buffer(PyObject *self, PyObject *unused)
{
    (void)unused;
    PyObject *buffer = ((struct task *)self)->buffer;
    ((struct task *)self)->buffer = NULL;
    return buffer ? buffer : Py_NewRef(Py_None);
}

/* Functions */

static PyObject *set_future_type(PyObject *module, PyObject *type)
{
    (void)module;
    if (!PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, task_type))
        return PyErr_Format(PyExc_TypeError, "a subclass of Task is needed");
    future_type = (PyTypeObject *)Py_NewRef(type);
    Py_RETURN_NONE;
}

static PyObject *track(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct handle *outcome;
    PyObject *owner;
    if (!PyArg_ParseTuple(arguments, "O&O", handle_from, &outcome, &owner))
        return NULL;
    return task_new(&outcome->base, Py_None, owner);
}

static PyObject *list_unfinished(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    PyObject *list = PyList_New(0);
    struct task *task;
    TAILQ_FOREACH (task, &unfinished, link)
        if (list && PyList_Append(list, &task->base) < 0)
            Py_CLEAR(list);
    return list;
}

bool task_init(PyObject *module)
{
    static PyMemberDef members[] = {
        {"_outcome", T_OBJECT, offsetof(struct task, outcome), READONLY, NULL},
        {"_value", T_OBJECT, offsetof(struct task, value), READONLY, NULL},
        {"_owner", T_OBJECT, offsetof(struct task, owner), READONLY, NULL},
        {"_result", T_OBJECT, offsetof(struct task, result), READONLY, NULL},
        {0},
    };
    static PyMethodDef methods[] = {
        {"_collect", task_collect, METH_O, NULL},
        {"_finish", task_finish, METH_NOARGS, NULL},
        {"_poll", task_poll, METH_NOARGS, NULL},
        {"_settle", task_settle, METH_O, NULL},
        {"_take_buffer", task_take_buffer, METH_NOARGS, NULL},
        {"_wait", task_wait, METH_O, NULL},
        {0},
    };
    static PyMethodDef functions[] = {
        {"set_future_type", set_future_type, METH_O, NULL},
        {"track", track, METH_VARARGS, NULL},
        {"unfinished", list_unfinished, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_dealloc, task_dealloc}, {Py_tp_traverse, task_traverse},
                                  {Py_tp_clear, task_clear},     {Py_tp_members, members},
                                  {Py_tp_methods, methods},      {0}};
    static PyType_Spec spec = {"phalanstery.Task", sizeof(struct task), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                                   Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               slots};
    while_waiting = check_in_wait;
    return (future_type = task_type = module_add_type(module, &spec)) &&
           PyModule_AddFunctions(module, functions) == 0;
}
