// The calling thread's Python frames, read without the GIL.
//
// A thread that is in native code cannot change its own frames, and they keep their code objects
// and arguments alive. Python's public frame API allocates, so this reads the structures instead.
#pragma once

#define Py_BUILD_CORE_MODULE
#include <Python.h>
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe_structs.h>
#elif PY_VERSION_HEX >= 0x030B0000
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif

#ifdef Py_GIL_DISABLED
#error "free-threaded Python is not supported"
#endif

namespace warpmeter {

#if PY_VERSION_HEX >= 0x030B0000
using Frame = _PyInterpreterFrame;
#else
using Frame = PyFrameObject;
#endif

inline Frame* innermost_frame() {
  const PyThreadState* thread = PyGILState_GetThisThreadState();
  if (!thread) return nullptr;
#if PY_VERSION_HEX >= 0x030D0000
  return thread->current_frame;
#elif PY_VERSION_HEX >= 0x030B0000
  return thread->cframe->current_frame;
#else
  return thread->frame;
#endif
}

inline Frame* caller_of(const Frame* frame) {
#if PY_VERSION_HEX >= 0x030B0000
  return frame->previous;
#else
  return frame->f_back;
#endif
}

#if PY_VERSION_HEX >= 0x030E0000
// The low bits say how the reference is counted. An empty slot has only those.
inline PyObject* object_of(_PyStackRef slot) {
  return reinterpret_cast<PyObject*>(slot.bits & ~uintptr_t{3});
}
#else
inline PyObject* object_of(PyObject* slot) { return slot; }
#endif

// Null for the frames that the interpreter puts between Python's and C's.
inline PyCodeObject* code_of(const Frame* frame) {
#if PY_VERSION_HEX >= 0x030C0000
  if (frame->owner > FRAME_OWNED_BY_FRAME_OBJECT) return nullptr;
#endif
#if PY_VERSION_HEX >= 0x030D0000
  PyObject* code = object_of(frame->f_executable);
  return PyCode_Check(code) ? reinterpret_cast<PyCodeObject*>(code) : nullptr;
#else
  return frame->f_code;
#endif
}

// Of the instruction in progress, as PyCode_Addr2Line takes it.
inline int offset_of(const Frame* frame) {
#if PY_VERSION_HEX >= 0x030D0000
  return reinterpret_cast<const char*>(frame->instr_ptr) - code_of(frame)->co_code_adaptive;
#elif PY_VERSION_HEX >= 0x030B0000
  return reinterpret_cast<const char*>(frame->prev_instr) - code_of(frame)->co_code_adaptive;
#elif PY_VERSION_HEX >= 0x030A0000
  return frame->f_lasti * 2;
#else
  return frame->f_lasti;
#endif
}

inline PyObject* first_argument_name(const PyCodeObject* code) {
  if (code->co_argcount == 0) return nullptr;
#if PY_VERSION_HEX >= 0x030B0000
  return PyTuple_GET_ITEM(code->co_localsplusnames, 0);
#else
  return PyTuple_GET_ITEM(code->co_varnames, 0);
#endif
}

inline PyObject* local_of(const Frame* frame, int index) {
#if PY_VERSION_HEX >= 0x030B0000
  return object_of(frame->localsplus[index]);
#else
  return frame->f_localsplus[index];
#endif
}

// Null where it was deleted. An argument that an inner function uses lives in a cell.
inline PyObject* argument_of(const Frame* frame, int index) {
  PyObject* argument = local_of(frame, index);
#if PY_VERSION_HEX < 0x030B0000
  const PyCodeObject* code = frame->f_code;
  for (Py_ssize_t cell = 0; code->co_cell2arg && cell < PyTuple_GET_SIZE(code->co_cellvars); ++cell)
    if (code->co_cell2arg[cell] == index) argument = frame->f_localsplus[code->co_nlocals + cell];
#endif
  return argument && PyCell_Check(argument) ? PyCell_GET(argument) : argument;
}

}  // namespace warpmeter
