// Where in the program the calling thread is.
#pragma once

#include <mutex>
#include <vector>

#include "frames.hpp"
#include "functions.hpp"
#include "modules.hpp"

namespace warpmeter {

enum class Phase { none, forward, backward, optimizer };

struct Place {
  Text module = nullptr;
  Phase phase = Phase::none;
  Text file = nullptr;
  int line = 0;
  Owner owner = Owner::nobody;
  // In compiled code: Inductor's comment on the kernel, and the graph whose nodes it names.
  Text provenance = nullptr;
  Text graph = nullptr;
};

class Places {
 public:
  Functions functions;
  PyTypeObject* module_type = nullptr;
  PyTypeObject* optimizer_type = nullptr;

  // Reads the frames from `frame` outwards, up to `end`.
  Place of(const Frame* frame, const Frame* end, bool may_take_gil,
           std::unique_lock<std::mutex>& lock) {
    Place place;
    std::vector<PyObject*>& stack = stack_;
    stack.clear();
    PyObject* optimizer = nullptr;
    frames_.clear();
    for (; frame && frame != end; frame = caller_of(frame)) {
      if (code_of(frame)) frames_.push_back(frame);
    }
    if (recent_.size() < frames_.size()) recent_.resize(frames_.size());
    for (std::size_t inner = 0; inner < frames_.size(); ++inner) {
      const Call& call = refreshed(recent_[frames_.size() - 1 - inner], frames_[inner]);
      if (call.owner > place.owner) {
        place.owner = call.owner;
        place.file = call.file;
        place.line = call.line.number;
      }
      if (call.line.provenance && !place.provenance) {
        place.provenance = call.line.provenance;
        // The graph's nodes say which modules lie below the one that called compiled code.
        stack.clear();
      }
      if (place.provenance && !place.graph) place.graph = call.graph;

      if (optimizer) continue;
      if (call.is_module) {
        if (call.method == Method::forward) place.phase = Phase::forward;
        if (stack.empty() || stack.back() != call.self) stack.push_back(call.self);
        // A module that is being built does not hold its children yet.
        if (call.method == Method::constructor) stack.clear();
      } else if (call.is_optimizer && call.method == Method::step) {
        optimizer = call.self;
      }
    }
    // A step can call a closure, which runs the model.
    if (optimizer && stack.empty()) {
      place.phase = Phase::optimizer;
      place.module = intern(Modules::segment("", optimizer));
      return place;
    }
    place.module = modules_.name_of(stack, may_take_gil, lock);
    return place;
  }

 private:
  // What the last stack had at one depth. The next one mostly has the same there.
  struct Call {
    const PyCodeObject* code = nullptr;
    int offset = 0;
    Owner owner = Owner::nobody;
    Method method = Method::none;
    bool installed = false, is_module = false, is_optimizer = false;
    Line line;
    Text file = nullptr, graph = nullptr;
    PyObject* self = nullptr;
    const PyTypeObject* type = nullptr;
  };

  const Call& refreshed(Call& call, const Frame* frame) {
    PyCodeObject* code = code_of(frame);
    if (call.code != code || call.offset != offset_of(frame) || !call.installed) {
      const Function& function = functions.of(code);
      call.code = code;
      call.offset = offset_of(frame);
      call.owner = function.owner;
      call.method = function.method;
      call.installed = function.installed;
      call.line = functions.line_of(function, frame);
      call.file = function.file;
      call.graph = function.graph;
    }
    PyObject* self = call.method != Method::none && module_type ? first_argument(frame) : nullptr;
    if (self != call.self || (self && Py_TYPE(self) != call.type)) {
      call.self = self;
      call.type = self ? Py_TYPE(self) : nullptr;
      call.is_module = self && PyObject_TypeCheck(self, module_type);
      call.is_optimizer = self && !call.is_module && PyObject_TypeCheck(self, optimizer_type);
    }
    return call;
  }

  std::vector<const Frame*> frames_;
  std::vector<Call> recent_;
  std::vector<PyObject*> stack_;
  Modules modules_;
};

}  // namespace warpmeter
