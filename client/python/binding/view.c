#include "client/python/binding/view.h"

#include "client/python/binding/mapping.h"

#include <structmember.h>
#include <sys/queue.h>

struct view {
    PyObject base;
    char *data;
    size_t span; /* from the first row's start to the last row's end */
    phl_shape shape;
    bool is_writable;
    bool is_attached; /* it shows the store, and is in the list */
    struct mapping mapping;
    char *copy_for_child;
    LIST_ENTRY(view) link;
};

static PyTypeObject *view_type;
static LIST_HEAD(, view) attached;

PyObject *view_new(const void *data, phl_shape shape, bool is_writable)
{
    static char nothing;
    struct view *view = (struct view *)PyType_GenericAlloc(view_type, 0);
    if (!view)
        return NULL;
    view->data = &nothing;
    view->shape = shape;
    view->is_writable = is_writable;
    if (shape.size == 0)
        return &view->base;
    view->span = (shape.rows - 1) * shape.stride + shape.size / shape.rows;
    if (!(view->data = mapping_init(&view->mapping, data, view->span))) {
        PyErr_SetFromErrno(PyExc_OSError);
        Py_DECREF(view);
        return NULL;
    }
    view->is_attached = true;
    LIST_INSERT_HEAD(&attached, view, link);
    return &view->base;
}

/* The bytes between a tile's rows are other tiles', and stay zeros. */
static char *copy_rows(const struct view *view)
{
    char *copy = mapping_new_copy(&view->mapping);
    size_t offset = (size_t)(view->data - view->mapping.base);
    for (size_t row = 0; copy && row < view->shape.rows; row++, offset += view->shape.stride)
        memcpy(copy + offset, view->mapping.base + offset, view->shape.size / view->shape.rows);
    return copy;
}

static void unlink_view(struct view *view)
{
    view->is_attached = false;
    LIST_REMOVE(view, link);
}

void view_end(PyObject *object, bool keeps_bytes)
{
    struct view *view = (struct view *)object;
    if (!view->is_attached)
        return;
    unlink_view(view);
    mapping_free_copy(&view->mapping, view->copy_for_child);
    if (Py_REFCNT(object) > 1) {
        mapping_replace(&view->mapping,
                        keeps_bytes ? copy_rows(view) : mapping_new_copy(&view->mapping));
    } else {
        mapping_recycle(&view->mapping);
        view->span = 0;
    }
}

static void view_dealloc(PyObject *object)
{
    view_end(object, false);
    mapping_deinit(&((struct view *)object)->mapping);
    object_free(object);
}

static int view_get_buffer(PyObject *object, Py_buffer *buffer, int flags)
{
    struct view *view = (struct view *)object;
    return PyBuffer_FillInfo(buffer, object, view->data, (Py_ssize_t)view->span, !view->is_writable,
                             flags);
}

/* Forks. The copies are made beforehand, since the parent may end an access at any time after. */

static PyObject *before_fork(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    struct view *view;
    LIST_FOREACH (view, &attached, link) {
        mapping_free_copy(&view->mapping, view->copy_for_child);
        view->copy_for_child = copy_rows(view);
        mapping_set_inherited(&view->mapping, true);
    }
    Py_RETURN_NONE;
}

static PyObject *after_in_parent(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    struct view *view;
    LIST_FOREACH (view, &attached, link) {
        mapping_free_copy(&view->mapping, view->copy_for_child);
        view->copy_for_child = NULL;
        mapping_set_inherited(&view->mapping, false);
    }
    Py_RETURN_NONE;
}

static PyObject *after_in_child(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    for (struct view *view; (view = LIST_FIRST(&attached));) {
        unlink_view(view);
        if (view->copy_for_child)
            mapping_replace(&view->mapping, view->copy_for_child);
        else
            view->mapping.room = NULL; /* another thread made it during the fork */
    }
    mappings_flush(true);
    Py_RETURN_NONE;
}

static bool register_fork_hooks(void)
{
    static PyMethodDef hooks[] = {{"before", before_fork, METH_NOARGS, NULL},
                                  {"after_in_parent", after_in_parent, METH_NOARGS, NULL},
                                  {"after_in_child", after_in_child, METH_NOARGS, NULL}};
    OWNED PyObject *add = import_from("os", "register_at_fork");
    OWNED PyObject *none = PyTuple_New(0);
    OWNED PyObject *keywords = Py_BuildValue(
        "{sNsNsN}", hooks[0].ml_name, PyCFunction_New(&hooks[0], NULL), hooks[1].ml_name,
        PyCFunction_New(&hooks[1], NULL), hooks[2].ml_name, PyCFunction_New(&hooks[2], NULL));
    OWNED PyObject *done = add && none && keywords ? PyObject_Call(add, none, keywords) : NULL;
    return done;
}

bool view_init(PyObject *module)
{
    static PyMemberDef members[] = {
        {"size", T_PYSSIZET, offsetof(struct view, shape.size), READONLY, NULL},
        {"rows", T_PYSSIZET, offsetof(struct view, shape.rows), READONLY, NULL},
        {"stride", T_PYSSIZET, offsetof(struct view, shape.stride), READONLY, NULL},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_dealloc, view_dealloc},
                                  {Py_bf_getbuffer, view_get_buffer},
                                  {Py_tp_members, members},
                                  {0}};
    static PyType_Spec spec = {"phalanstery.View", sizeof(struct view), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (view_type = module_add_type(module, &spec)) && register_fork_hooks();
}
