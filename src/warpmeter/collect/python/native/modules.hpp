// Names the torch.nn.Module objects on a stack, by where each lies in the one that called it.
//
// A name is a list of ["attribute","Class"] in JSON, without the list's own brackets.
#pragma once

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
  // `stack` is innermost first. A module that is new needs the GIL, once. Without `may_take_gil` it
  // goes by its caller's name. `lock` is let go meanwhile, as a thread with the GIL may want it.
  Text name_of(std::vector<PyObject*>& stack, bool may_take_gil,
               std::unique_lock<std::mutex>& lock) {
    Text name = nullptr;
    callers_.clear();
    for (std::size_t at = stack.size(); at-- > 0;) {
      Text own = known_name(stack[at], name);
      if (!own && !may_take_gil) break;
      if (!own) {
        const std::vector<PyObject*> kept = stack;
        own = learn(kept[at], name, lock);
        stack = kept;
      }
      callers_.emplace_back(stack[at], name = own);
    }
    return name;
  }

  static std::string segment(const std::string& attribute, PyObject* module) {
    return "[\"" + attribute + "\",\"" + escaped(Py_TYPE(module)->tp_name) + "\"]";
  }

 private:
  using Named = std::pair<PyObject*, Text>;

  struct Known {
    PyObject* reference = nullptr;             // weak: an address is used again once it is freed
    std::vector<std::pair<Text, Text>> names;  // under each caller
    std::pair<Text, Text> first;               // of those, at hand
  };

  static bool refers_to(const Known& known, const PyObject* module) {
    return known.reference &&
           reinterpret_cast<const PyWeakReference*>(known.reference)->wr_object == module;
  }

  // A module that is called alone, as when a checkpoint is recomputed, keeps its first name.
  Text known_name(PyObject* module, Text caller) {
    const Known& known = known_[module];
    if (!refers_to(known, module)) return nullptr;
    if (known.first.first == caller) return known.first.second;
    for (const auto& [under, name] : known.names) {
      if (under == caller || !caller) return name;
    }
    return nullptr;
  }

  // Runs no Python code, which Dynamo would try to compile, and in which a signal would be raised.
  Text learn(PyObject* module, Text caller, std::unique_lock<std::mutex>& lock) {
    const std::vector<Named> callers = callers_;
    lock.unlock();
    const PyGILState_STATE gil = PyGILState_Ensure();
    std::string name;
    for (auto outer = callers.rbegin(); outer != callers.rend() && name.empty(); ++outer) {
      const std::string path = path_to(module, outer->first);
      if (!path.empty()) name = *outer->second + path;
    }
    if (name.empty()) name = (caller ? *caller + "," : "") + segment("", module);
    PyObject* reference = PyWeakref_NewRef(module, nullptr);
    if (!reference) PyErr_Clear();

    lock.lock();
    Known& known = known_[module];
    if (!refers_to(known, module)) known.names.clear();
    known.names.emplace_back(caller, intern(name));
    known.first = known.names.front();
    std::swap(known.reference, reference);
    Py_XDECREF(reference);
    PyGILState_Release(gil);
    callers_ = callers;
    return intern(name);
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
  std::vector<Named> callers_;
};

}  // namespace warpmeter
