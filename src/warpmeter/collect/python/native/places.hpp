// Where in the program the calling thread is.
#pragma once

#include <algorithm>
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

// A stack mostly differs from the one before in its few innermost frames. So what follows from each
// frame and its callers is kept, and only checked.
class Places {
 public:
  Functions functions;
  PyTypeObject* module_type = nullptr;
  PyTypeObject* optimizer_type = nullptr;

  // Reads the frames from `frame` outwards, up to `end`.
  Place of(const Frame* frame, const Frame* end, bool may_take_gil,
           std::unique_lock<std::mutex>& lock) {
    keep_unchanged(frame, end);
    std::size_t certain = calls_.size();
    for (; !fresh_.empty(); fresh_.pop_back()) {
      PyObject* unknown = enter(fresh_.back());
      if (unknown && may_take_gil) {
        const bool learnt = modules_.learn(unknown, callers(), lock);
        calls_.clear();
        return of(frame, end, learnt, lock);
      }
      if (!unknown && certain + 1 == calls_.size()) ++certain;
    }
    if (calls_.empty()) return {};
    const State state = calls_.back().state;
    calls_.resize(certain);
    // A step can call a closure, which runs the model.
    if (!state.optimizer || state.module) return state.place;
    Place place = state.place;
    place.phase = Phase::optimizer;
    place.module = state.optimizer;
    return place;
  }

  void forget() { calls_.clear(); }

 private:
  // What follows from a frame and its callers.
  struct State {
    Place place;
    PyObject* module = nullptr;  // the innermost that has a name
    Text optimizer = nullptr;
    Text graph = nullptr;
    bool closed = false;  // modules further in do not count
  };
  struct Call {
    const Frame* frame = nullptr;  // where it lay, which may be gone
    PyCodeObject* code = nullptr;
    int offset = 0;
    std::uint32_t serial = 0;       // of a function that is not installed, and may have been freed
    PyObject* self = nullptr;       // of a method
    PyObject* reference = nullptr;  // to `self`, where a module is entered
    const PyTypeObject* type = nullptr;  // of any other `self`
    bool is_method = false;
    State state;
  };

  // Leaves the outer frames that are as they were in `calls_`, and the others in `fresh_`.
  void keep_unchanged(const Frame* frame, const Frame* end) {
    // The launch before pushed the frames out of the cache, and each leads to the next.
    for (const Call& call : calls_) {
      __builtin_prefetch(call.frame);
      __builtin_prefetch(reinterpret_cast<const char*>(call.frame) + sizeof(Frame) - 1);
      __builtin_prefetch(call.self);
      __builtin_prefetch(call.reference);
    }
    fresh_.clear();
    for (; frame && frame != end; frame = caller_of(frame)) {
      if (code_of(frame)) fresh_.push_back(frame);
    }
    const std::size_t most = std::min(calls_.size(), fresh_.size());
    std::size_t same = 0;
    while (same < most && is_unchanged(calls_[same], fresh_[fresh_.size() - 1 - same])) ++same;
    calls_.resize(same);
    fresh_.resize(fresh_.size() - same);
  }

  bool is_unchanged(const Call& call, const Frame* frame) {
    if (call.code != code_of(frame) || call.offset != offset_of(frame)) return false;
    if (call.serial && functions.of(call.code).serial != call.serial) return false;
    if (!call.is_method) return true;
    if (call.self != first_argument(frame)) return false;
    if (call.reference) return Modules::refers_to(call.reference, call.self);
    return !call.type || call.type == Py_TYPE(call.self);
  }

  // Gives a module that has no name yet. Meanwhile it goes by its caller's.
  PyObject* enter(const Frame* frame) {
    const State outer = calls_.empty() ? State{} : calls_.back().state;
    Call& call = calls_.emplace_back();
    const Function& function = functions.of(call.code = code_of(frame));
    call.frame = frame;
    call.offset = offset_of(frame);
    call.serial = function.installed ? 0 : function.serial;
    State& state = call.state = outer;
    Place& place = state.place;
    if (function.owner >= place.owner && function.owner != Owner::nobody) {
      place.owner = function.owner;
      place.file = function.file;
      place.line = functions.line_of(function, frame).number;
    }
    if (function.graph) state.graph = function.graph;
    if (Text provenance =
            function.inductor ? functions.line_of(function, frame).provenance : nullptr) {
      place.provenance = provenance;
      place.graph = state.graph;
      // The graph's nodes say which modules lie below the one that called compiled code.
      state.closed = true;
    }

    call.is_method = function.method != Method::none && module_type;
    PyObject* self = call.self = call.is_method ? first_argument(frame) : nullptr;
    if (!self) return nullptr;
    if (self != state.module) {
      call.type = Py_TYPE(self);
      if (!PyObject_TypeCheck(self, module_type)) {
        if (function.method == Method::step && PyObject_TypeCheck(self, optimizer_type)) {
          state.optimizer = intern(Modules::segment("", self));
          state.module = nullptr;
          state.closed = false;
          place.module = nullptr;
          place.phase = Phase::none;
        }
        return nullptr;
      }
    }
    if (function.method == Method::forward) place.phase = Phase::forward;
    // A module that is being built does not hold its children yet.
    if (function.method == Method::constructor) state.closed = true;
    if (state.closed || self == state.module) return nullptr;
    const Modules::Name name = modules_.known(self, place.module);
    state.closed = !name.text;
    if (!name.text) return self;
    state.module = self;
    place.module = name.text;
    call.reference = name.reference;
    return nullptr;
  }

  // The modules around the innermost frame, outermost first.
  std::vector<Modules::Named> callers() const {
    std::vector<Modules::Named> found;
    for (const Call& call : calls_) {
      if (!call.state.module) found.clear();
      if (call.reference) found.emplace_back(call.self, call.state.place.module);
    }
    return found;
  }

  std::vector<Call> calls_;          // outermost first
  std::vector<const Frame*> fresh_;  // innermost first
  Modules modules_;
};

}  // namespace warpmeter
