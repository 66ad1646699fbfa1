/*
 * Python's limited API, which every file of the binding includes first. The lock that guards all
 * state here is the GIL.
 */
#pragma once

#define Py_LIMITED_API 0x030b0000 /* the first with the buffer protocol */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline void object_drop(PyObject **object)
{
    Py_XDECREF(*object);
}

/* For a variable that owns a reference, or is NULL. */
#define OWNED __attribute__((cleanup(object_drop)))

/* Evaluates a call that may wait, while other threads run. */
#define WITHOUT_GIL(call)                                                                          \
    __extension__({                                                                                \
        PyThreadState *thread_ = PyEval_SaveThread();                                              \
        int result_ = (call);                                                                      \
        PyEval_RestoreThread(thread_);                                                             \
        result_;                                                                                   \
    })

/* For the `tp_dealloc` of a type that was made from a spec. */
static inline void object_free(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

/* Returns a new reference to an attribute of a module, or NULL with an exception. */
static inline PyObject *import_from(const char *module_name, const char *name)
{
    OWNED PyObject *module = PyImport_ImportModule(module_name);
    return module ? PyObject_GetAttrString(module, name) : NULL;
}

/* Adds a type to a module. Returns it, or NULL with an exception. */
static inline PyTypeObject *module_add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}
