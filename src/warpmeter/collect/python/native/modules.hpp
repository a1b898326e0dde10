// Names the torch.nn.Module objects on a stack, by where each lies in the one that called it.
//
// A name is a list of ["attribute","Class"] in JSON, without the list's own brackets.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "frames.hpp"
#include "table.hpp"
#include "texts.hpp"

namespace warpmeter {

class Modules {
 public:
  using Named = std::pair<PyObject*, Text>;

  // An address is used again once its object is freed. While this count stays, none of them is.
  static inline std::atomic<unsigned> freed = 0;

  // A module that is called alone keeps its first name. So does one that is recomputed `again`.
  Text known(PyObject* module, Text caller, bool again) {
    Known& known = known_[module];
    if (const unsigned now = freed; !known.reference || known.freed != now) {
      if (!refers_to(known.reference, module)) return nullptr;
      known.freed = now;
    }
    if (known.first.first == caller) return known.first.second;
    for (const auto& [under, name] : known.names) {
      if (under == caller) return name;
    }
    return again || !caller ? known.first.second : nullptr;
  }

  // A new module needs the GIL, once. `lock` is let go meanwhile, as a thread with the GIL may want
  // it. No Python code runs, which Dynamo would try to compile, or in which a signal would be
  // raised.
  bool learn(PyObject* module, const std::vector<Named>& callers,
             std::unique_lock<std::mutex>& lock) {
    const Text caller = callers.empty() ? nullptr : callers.back().second;
    lock.unlock();
    const PyGILState_STATE gil = PyGILState_Ensure();
    std::string name;
    for (auto outer = callers.rbegin(); outer != callers.rend() && name.empty(); ++outer) {
      const std::string path = path_to(module, outer->first);
      if (!path.empty()) name = *outer->second + path;
    }
    if (name.empty()) name = (caller ? *caller + "," : "") + segment("", module);
    PyObject* reference = PyWeakref_NewRef(module, when_freed());
    if (!reference) PyErr_Clear();

    lock.lock();
    Known& known = known_[module];
    if (!refers_to(known.reference, module)) known.names.clear();
    known.names.emplace_back(caller, intern(name));
    known.first = known.names.front();
    std::swap(known.reference, reference);
    const bool learnt = refers_to(known.reference, module);
    Py_XDECREF(reference);
    PyGILState_Release(gil);
    return learnt;
  }

  static std::string segment(const std::string& attribute, PyObject* module) {
    return "[\"" + attribute + "\",\"" + escaped(Py_TYPE(module)->tp_name) + "\"]";
  }

 private:
  struct Known {
    PyObject* reference = nullptr;             // weak
    unsigned freed = 0;                        // when that was last seen to be alive
    std::pair<Text, Text> first;               // of `names`, at hand
    std::vector<std::pair<Text, Text>> names;  // under each caller
  };

  static bool refers_to(const PyObject* reference, const PyObject* module) {
    return reference && reinterpret_cast<const PyWeakReference*>(reference)->wr_object == module;
  }

  static PyObject* when_freed() {
    static PyMethodDef count{"count",
                             [](PyObject*, PyObject*) -> PyObject* {
                               ++freed;
                               Py_RETURN_NONE;
                             },
                             METH_O, nullptr};
    static PyObject* callback = nullptr;
    return callback ? callback : callback = PyCFunction_New(&count, nullptr);
  }

  // Breadth first. Empty where `module` is not inside `outer`.
  static std::string path_to(PyObject* module, PyObject* outer) {
    std::deque<std::pair<PyObject*, std::string>> waiting{{outer, ""}};
    std::unordered_set<PyObject*> seen{Py_None};
    for (; !waiting.empty(); waiting.pop_front()) {
      PyObject* children = children_of(waiting.front().first);
      PyObject *attribute = nullptr, *child = nullptr;
      for (Py_ssize_t at = 0; children && PyDict_Next(children, &at, &attribute, &child);) {
        if (!PyUnicode_Check(attribute) || !seen.insert(child).second) continue;
        std::string path = waiting.front().second + "," + segment(escaped(attribute), child);
        if (child == module) return path;
        waiting.emplace_back(child, std::move(path));
      }
    }
    return "";
  }

  static PyObject* children_of(PyObject* module) {
    PyObject* attributes = PyObject_GenericGetDict(module, nullptr);
    if (!attributes) PyErr_Clear();
    PyObject* children = attributes ? PyDict_GetItemString(attributes, "_modules") : nullptr;
    Py_XDECREF(attributes);
    return children && PyDict_Check(children) ? children : nullptr;
  }

  Table<PyObject*, Known> known_;
};

}  // namespace warpmeter
