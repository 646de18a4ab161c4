// server/frozen for Python. The types are in _frozen.pyi.
#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030a0000
#include <Python.h>
#include <string.h>

#include "server/frozen/decision.h"
#include "server/frozen/fallback.h"
#include "server/frozen/image.h"
#include "server/frozen/past.h"

static const char kCapsule[] = "qbound._frozen.Handle";

struct Handle {
  struct QbLayout layout;
  struct QbDimension axes[kQbMaxAxes];
  double* values[kQbMaxAxes];
  void* image;  // null for a layout alone
  struct QbPolicy policy;
};

static void Release(PyObject* capsule) {
  struct Handle* handle = PyCapsule_GetPointer(capsule, kCapsule);
  for (int i = 0; i < kQbMaxAxes; ++i) PyMem_Free(handle->values[i]);
  PyMem_Free(handle->image);
  PyMem_Free(handle);
}

// Reads a sequence of `count` numbers, or one number alone. Returns 0 with an exception set.
static int Read(PyObject* given, const char* field, Py_ssize_t count, double* numbers) {
  const int alone = !PySequence_Check(given);
  const Py_ssize_t size = given == Py_None ? 0 : (alone ? 1 : PySequence_Size(given));
  if (size < 0) return 0;
  if (size != count) {
    PyErr_Format(PyExc_ValueError, "%s: has %zd numbers; give %zd", field, size, count);
    return 0;
  }
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyObject* item = alone ? Py_NewRef(given) : PySequence_GetItem(given, i);
    if (!item) return 0;
    numbers[i] = PyFloat_AsDouble(item);
    Py_DECREF(item);
    if (PyErr_Occurred()) return 0;
  }
  return 1;
}

// Likewise, but None makes `*numbers` null.
static int ReadOptional(PyObject* given, const char* field, Py_ssize_t count, double** numbers) {
  if (given == Py_None) *numbers = NULL;
  return !*numbers || Read(given, field, count, *numbers);
}

static PyObject* Write(const double* numbers, int count) {
  PyObject* list = PyList_New(count);
  for (int i = 0; list && i < count; ++i) {
    PyObject* number = PyFloat_FromDouble(numbers[i]);
    if (!number || PyList_SetItem(list, i, number) < 0) Py_CLEAR(list);
  }
  return list;
}

static int ReadAxis(PyObject* given, struct Handle* handle, int i) {
  struct QbDimension* axis = &handle->axes[i];
  PyObject* values = NULL;
  if (!PyArg_ParseTuple(given, "(dd)(dd)O!pi", &axis->lo, &axis->hi, &axis->envelope[0],
                        &axis->envelope[1], &PyList_Type, &values, &axis->periodic,
                        &axis->previous)) {
    return 0;
  }
  axis->count = (int)PyList_Size(values);
  axis->values = handle->values[i] = PyMem_Calloc(axis->count, sizeof(double));
  if (!axis->values) PyErr_NoMemory();
  return axis->values && Read(values, "values", axis->count, handle->values[i]);
}

static int Fill(struct Handle* handle, PyObject* args) {
  struct QbLayout* layout = &handle->layout;
  PyObject* axes = NULL;
  const char* image = NULL;
  Py_ssize_t size = 0;
  if (!PyArg_ParseTuple(args, "iiiO!z#", &layout->states, &layout->parameters, &layout->actions,
                        &PyList_Type, &axes, &image, &size)) {
    return 0;
  }
  layout->state = handle->axes;
  for (int i = 0; i < kQbMaxAxes && i < PyList_Size(axes); ++i) {
    if (!ReadAxis(PyList_GetItem(axes, i), handle, i)) return 0;
  }
  if (!QbLayoutIsSound(layout)) {
    PyErr_SetString(PyExc_ValueError, "spec: give one that a server has returned");
    return 0;
  }
  layout->parameter = layout->state + layout->states;
  layout->action = layout->parameter + layout->parameters;
  if (!image) return 1;
  handle->image = PyMem_Malloc(size);
  if (!handle->image) return PyErr_NoMemory() != NULL;
  memcpy(handle->image, image, size);
  if (QbOpen(handle->image, size, &handle->policy) && QbFits(&handle->policy, layout)) return 1;
  PyErr_SetString(PyExc_ValueError,
                  "image: is damaged, or from another release of qbound than this client");
  return 0;
}

static PyObject* Open(PyObject* Py_UNUSED(module), PyObject* args) {
  struct Handle* handle = PyMem_Calloc(1, sizeof *handle);
  if (!handle) return PyErr_NoMemory();
  PyObject* capsule = PyCapsule_New(handle, kCapsule, Release);
  if (!capsule) PyMem_Free(handle);
  if (capsule && !Fill(handle, args)) Py_CLEAR(capsule);
  return capsule;
}

// A converter for PyArg_ParseTuple.
static int ToHandle(PyObject* capsule, void* handle) {
  *(struct Handle**)handle = PyCapsule_GetPointer(capsule, kCapsule);
  return *(struct Handle**)handle != NULL;
}

static PyObject* Decide(PyObject* Py_UNUSED(module), PyObject* args) {
  static const char* const fields[] = {"baseline", "max_deviation", "previous_action",
                                       "max_change"};
  const struct Handle* handle = NULL;
  PyObject* given[6];
  if (!PyArg_ParseTuple(args, "O&OOOOOO", ToHandle, &handle, &given[0], &given[1], &given[2],
                        &given[3], &given[4], &given[5])) {
    return NULL;
  }
  const struct QbLayout* layout = &handle->layout;
  double state[kQbMaxStates], parameters[kQbMaxStates], limits[4][kQbMaxActions];
  double* guard[4] = {limits[0], limits[1], limits[2], limits[3]};
  if (!Read(given[0], "state", layout->states, state) ||
      !Read(given[1], "parameters", layout->parameters, parameters)) {
    return NULL;
  }
  for (int k = 0; k < 4; ++k) {
    if (!ReadOptional(given[2 + k], fields[k], layout->actions, &guard[k])) return NULL;
  }
  const struct QbQuery query = {state, parameters, guard[0], guard[1], guard[2], guard[3]};
  double action[kQbMaxActions];
  const int notes = QbDecide(handle->image ? &handle->policy : NULL, layout, &query, action);
  if (notes & kQbBadInput) return PyErr_Format(PyExc_ValueError, "%s", QbProblem(notes));
  return Py_BuildValue("NNN", Write(action, layout->actions), PyBool_FromLong(notes & kQbUnlearned),
                       PyBool_FromLong(notes & kQbOutsideEnvelope));
}

// What cannot be read counts as left out.
static PyObject* Fallback(PyObject* Py_UNUSED(module), PyObject* args) {
  const struct Handle* handle = NULL;
  PyObject* given[5];
  if (!PyArg_ParseTuple(args, "O&OOOOO", ToHandle, &handle, &given[0], &given[1], &given[2],
                        &given[3], &given[4])) {
    return NULL;
  }
  const struct QbLayout* layout = &handle->layout;
  double numbers[5][kQbMaxAxes], action[kQbMaxActions];
  const double* parts[5];
  for (int k = 0; k < 5; ++k) {
    const int count = k == 0 ? layout->states : layout->actions;
    parts[k] = Read(given[k], "", count, numbers[k]) ? numbers[k] : NULL;
    PyErr_Clear();
  }
  const struct QbQuery query = {parts[0], NULL, parts[1], parts[2], parts[3], parts[4]};
  QbFallback(layout, &query, action);
  return Write(action, layout->actions);
}

static PyObject* PastDepth(PyObject* Py_UNUSED(module), PyObject* capsule) {
  const struct Handle* handle = NULL;
  return ToHandle(capsule, &handle) ? PyLong_FromLong(QbPastDepth(&handle->layout)) : NULL;
}

static PyObject* FirstState(PyObject* Py_UNUSED(module), PyObject* args) {
  const struct Handle* handle = NULL;
  PyObject* given[2];
  double measured[kQbMaxStates], numbers[kQbMaxActions], state[kQbMaxStates];
  double* action = numbers;
  if (!PyArg_ParseTuple(args, "O&OO", ToHandle, &handle, &given[0], &given[1]) ||
      !Read(given[0], "measurement", QbMeasured(&handle->layout), measured) ||
      !ReadOptional(given[1], "action", handle->layout.actions, &action)) {
    return NULL;
  }
  QbFirstState(&handle->layout, measured, action, state);
  return Write(state, handle->layout.states);
}

static PyObject* NextState(PyObject* Py_UNUSED(module), PyObject* args) {
  const struct Handle* handle = NULL;
  PyObject* given[3];
  double state[kQbMaxStates], action[kQbMaxActions], measured[kQbMaxStates];
  if (!PyArg_ParseTuple(args, "O&OOO", ToHandle, &handle, &given[0], &given[1], &given[2]) ||
      !Read(given[0], "state", handle->layout.states, state) ||
      !Read(given[1], "action", handle->layout.actions, action) ||
      !Read(given[2], "measurement", QbMeasured(&handle->layout), measured)) {
    return NULL;
  }
  QbNextState(&handle->layout, action, measured, state);
  return Write(state, handle->layout.states);
}

static PyObject* IsStep(PyObject* Py_UNUSED(module), PyObject* args) {
  const struct Handle* handle = NULL;
  PyObject* given[3];
  double state[kQbMaxStates], action[kQbMaxActions], next_state[kQbMaxStates];
  if (!PyArg_ParseTuple(args, "O&OOO", ToHandle, &handle, &given[0], &given[1], &given[2]) ||
      !Read(given[0], "state", handle->layout.states, state) ||
      !Read(given[1], "action", handle->layout.actions, action) ||
      !Read(given[2], "next_state", handle->layout.states, next_state)) {
    return NULL;
  }
  return PyBool_FromLong(QbIsStep(&handle->layout, state, action, next_state));
}

static PyMethodDef methods[] = {{"open", Open, METH_VARARGS, NULL},
                                {"decide", Decide, METH_VARARGS, NULL},
                                {"fallback", Fallback, METH_VARARGS, NULL},
                                {"past_depth", PastDepth, METH_O, NULL},
                                {"first_state", FirstState, METH_VARARGS, NULL},
                                {"next_state", NextState, METH_VARARGS, NULL},
                                {"is_step", IsStep, METH_VARARGS, NULL},
                                {NULL, NULL, 0, NULL}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "qbound._frozen",
                                        .m_methods = methods};

PyMODINIT_FUNC PyInit__frozen(void) { return PyModuleDef_Init(&definition); }
