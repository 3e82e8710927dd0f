// The Python binding's quick way to call a function on PyTorch's GPU tensors.
//
// A model makes thousands of calls a step, and reading a tensor's fields from Python takes longer
// than launching a kernel. This reads them through DLPack's exchange API. It uses Python's stable
// ABI, so one build serves every version.
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <dlpack/dlpack.h>
#include <heddle/heddle.h>

#include <stdbool.h>

// DLPackExchangeAPI, which Debian 12's dlpack.h lacks.
typedef struct {
  uint32_t major, minor;
  void *older, *allocate, *manage, *toPython;
  int (*describe)(void *object, DLTensor *tensor);
  int (*currentStream)(DLDeviceType type, int32_t index, void **stream);
} Exchange;

enum { kMostArguments = 64 };

static PyObject *isNegated;

static bool isDense(const DLTensor *tensor) {
  int64_t expected = 1;
  for (int axis = tensor->ndim; tensor->strides && axis-- > 0; expected *= tensor->shape[axis])
    if (tensor->shape[axis] > 1 && tensor->strides[axis] != expected)
      return false;
  return true;
}

/// PyTorch may negate a view by a flag, which DLPack does not show.
static bool isPlain(PyObject *object, const DLTensor *tensor) {
  PyObject *answer = PyObject_CallMethodObjArgs(object, isNegated, NULL);
  Py_XDECREF(answer);
  return answer == Py_False && isDense(tensor);
}

static bool readNumber(PyObject *object, heddle_value *value) {
  if (PyFloat_Check(object))
    *value = (heddle_value){.kind = HEDDLE_VALUE_REAL, .real = PyFloat_AsDouble(object)};
  else if (PyLong_Check(object))
    *value = (heddle_value){.kind = HEDDLE_VALUE_INTEGER, .integer = PyLong_AsLongLong(object)};
  else
    return false;
  return !PyErr_Occurred();
}

/// False unless the arguments are numbers and tensors, which are all on the one GPU `device`.
static bool readArguments(PyObject *arguments, PyTypeObject *tensorType, const Exchange *exchange,
                          bool takesViews, heddle_value *values, DLTensor *tensors,
                          DLDevice *device) {
  for (Py_ssize_t index = 0, count = PyTuple_Size(arguments); index < count; ++index) {
    PyObject *object = PyTuple_GetItem(arguments, index);
    if (!PyObject_TypeCheck(object, tensorType)) {
      if (!readNumber(object, &values[index]))
        return false;
      continue;
    }
    DLTensor *tensor = &tensors[index];
    if (exchange->describe(object, tensor) != 0)
      return false;
    if (device->device_type == kDLCPU)
      *device = tensor->device;
    if ((device->device_type != kDLCUDA && device->device_type != kDLROCM) ||
        tensor->device.device_type != device->device_type ||
        tensor->device.device_id != device->device_id || !(takesViews || isPlain(object, tensor)))
      return false;
    values[index].kind = HEDDLE_VALUE_TENSOR;
  }
  return device->device_type != kDLCPU;
}

/// enqueue(function, call, arguments, tensor_type, exchange, takes_views)
///
/// `call` is the bytes of a heddle_call. Returns NotImplemented, having done nothing, if the
/// arguments do not suit; None if there is nothing to tell; else the handles (error, results).
static PyObject *enqueue(PyObject *self, PyObject *const *given, Py_ssize_t count) {
  heddle_function *function = PyLong_AsVoidPtr(given[0]);
  const Exchange *exchange = PyCapsule_GetPointer(given[4], "dlpack_exchange_api");
  heddle_value values[kMostArguments];
  DLTensor tensors[kMostArguments];
  DLDevice device = {kDLCPU, 0};
  heddle_call call;
  memcpy(&call, PyBytes_AsString(given[1]), sizeof call);
  call.argument_count = PyTuple_Size(given[2]);
  call.arguments = values;
  call.tensors = tensors;
  if (!exchange || exchange->major != 1 || !exchange->describe ||
      call.argument_count > kMostArguments ||
      !readArguments(given[2], (PyTypeObject *)given[3], exchange, given[5] == Py_True, values,
                     tensors, &device) ||
      exchange->currentStream(device.device_type, device.device_id, &call.stream) != 0) {
    PyErr_Clear();
    return Py_NewRef(Py_NotImplemented);
  }

  heddle_results *results = NULL;
  PyThreadState *thread = PyEval_SaveThread();
  heddle_error *error = heddle_function_call(function, &call, &results);
  PyEval_RestoreThread(thread);
  if (error || heddle_results_count(results))
    return Py_BuildValue("nn", (Py_ssize_t)error, (Py_ssize_t)results);
  heddle_results_destroy(results);
  return Py_NewRef(Py_None);
}

HEDDLE_API PyObject *heddle_python_enqueue(void) {
  static PyMethodDef method = {"enqueue", (PyCFunction)(void (*)(void))enqueue, METH_FASTCALL};
  isNegated = PyUnicode_InternFromString("is_neg");
  return PyCFunction_NewEx(&method, NULL, NULL);
}
