// Where in the program the calling thread is.
#pragma once

#include <algorithm>
#include <mutex>
#include <tuple>
#include <vector>

#include "frames.hpp"
#include "functions.hpp"
#include "modules.hpp"

namespace warpmeter {

enum class Phase { none, forward, backward, optimizer, recompute };

struct Place {
  Text module = nullptr;
  Phase phase = Phase::none;
  Text file = nullptr;
  int line = 0;
  Owner owner = Owner::nobody;
  // In compiled code: Inductor's comment on the kernel, and the graph whose nodes it names.
  Text provenance = nullptr;
  Text graph = nullptr;
  const Place* checkpoint = nullptr;  // where the checkpoint around it was called
};

// Its owner follows from its file.
inline std::uint64_t hash_of(const Place& place) {
  std::uint64_t hash = mixed(0, std::uint64_t{static_cast<unsigned>(place.line)} << 8 |
                                    static_cast<unsigned>(place.phase));
  for (const Text text : {place.module, place.file, place.provenance, place.graph}) {
    hash = mixed(hash, reinterpret_cast<std::uintptr_t>(text));
  }
  return hash;
}

// A stack mostly differs from the one before in its few innermost frames. So what follows from each
// frame and its callers is kept, and only checked.
class Places {
 public:
  Functions functions;
  PyTypeObject* module_type = nullptr;
  PyTypeObject* optimizer_type = nullptr;

  // Reads the frames from `frame` outwards, up to `end`. In a backward pass, `origin` made the node
  // in progress: a forward pass that is run again goes on from there, and so gets the same names.
  Place of(const Frame* frame, const Frame* end, const Place* origin, bool may_take_gil,
           std::unique_lock<std::mutex>& lock) {
    const Place* start = !origin              ? nullptr
                         : origin->checkpoint ? origin->checkpoint
                                              : kept(*origin);
    const std::pair given{start, Modules::freed.load()};
    if (std::pair{start_, freed_} != given) calls_.clear();
    std::tie(start_, freed_) = given;
    keep_unchanged(frame, end);
    std::size_t certain = calls_.size();
    for (; !fresh_.empty(); fresh_.pop_back()) {
      PyObject* unknown = enter(fresh_.back());
      if (unknown && may_take_gil) {
        const bool learnt = modules_.learn(unknown, callers(), lock);
        calls_.clear();
        return of(frame, end, origin, learnt, lock);
      }
      if (!unknown && certain + 1 == calls_.size()) ++certain;
    }
    if (calls_.empty()) return {};
    const State& state = states_[calls_.size() - 1];
    calls_.resize(certain);
    // A step can call a closure, which runs the model.
    if (!state.optimizer || state.module) return state.place;
    Place place = state.place;
    place.phase = Phase::optimizer;
    place.module = state.optimizer;
    return place;
  }

  void forget() { calls_.clear(); }

  // What Inductor's code gave `run(self, *args, ...)` of the kernel that it is launching, or null.
  PyObject* compiled_arguments(const Frame* frame) {
    const Frame* called = nullptr;
    for (; frame; frame = caller_of(frame)) {
      PyCodeObject* code = code_of(frame);
      if (code && functions.of(code).inductor) break;
      if (code) called = frame;
    }
    const PyCodeObject* code = frame && called ? code_of(called) : nullptr;
    if (!code || !(code->co_flags & CO_VARARGS) || bytes_of(code->co_name) != "run") return nullptr;
    PyObject* arguments = argument_of(called, code->co_argcount + code->co_kwonlyargcount);
    return arguments && PyTuple_Check(arguments) ? arguments : nullptr;
  }

 private:
  // What follows from a frame and its callers.
  struct State {
    Place place;
    PyObject* module = nullptr;  // the innermost that has a name
    Text optimizer = nullptr;
    Text graph = nullptr;
    bool closed = false;  // modules further in do not count
    bool again = false;   // in a backward pass
  };
  struct Call {
    const Frame* frame = nullptr;  // where it lay, which may be gone
    PyCodeObject* code = nullptr;
    int offset = 0;
    std::uint32_t serial = 0;  // of a function that is not installed, and may have been freed
    PyObject* self = nullptr;  // of a method
    const PyTypeObject* type = nullptr;  // of any other `self`
    bool is_method = false;
    bool enters_module = false;
  };

  // An equal place that lasts for good, outside any phase and compiled code.
  const Place* kept(const Place& given) {
    const Place place{given.module, Phase::none, given.file, given.line, given.owner};
    const Place*& known = kept_[hash_of(place)];
    return known ? known : known = new Place(place);
  }

  State start_again() const {
    State state;
    if (start_) state.place = *start_;
    state.again = true;
    return state;
  }

  // Leaves the outer frames that are as they were in `calls_`, and the others in `fresh_`.
  void keep_unchanged(const Frame* frame, const Frame* end) {
    // The launch before pushed the frames out of the cache, and each leads to the next.
    for (const Call& call : calls_) {
      __builtin_prefetch(call.frame);
      __builtin_prefetch(reinterpret_cast<const char*>(call.frame) + sizeof(Frame) - 1);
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
    if (call.self != local_of(frame, 0) && call.self != argument_of(frame, 0)) return false;
    return !call.type || call.enters_module || call.type == Py_TYPE(call.self);
  }

  // Gives a module that has no name yet. Meanwhile it goes by its caller's.
  PyObject* enter(const Frame* frame) {
    const std::size_t depth = calls_.size();
    if (states_.size() == depth) states_.emplace_back();
    State& state = states_[depth] = depth ? states_[depth - 1] : start_ ? start_again() : State{};
    Call& call = calls_.emplace_back();
    const Function& function = functions.of(call.code = code_of(frame));
    call.frame = frame;
    call.offset = offset_of(frame);
    call.serial = function.installed ? 0 : function.serial;
    Place& place = state.place;
    if (function.checkpoint == Checkpoint::again) {
      state = start_again();
      place.phase = Phase::recompute;
    } else if (function.checkpoint == Checkpoint::first && !place.checkpoint) {
      place.checkpoint = kept(place);
    }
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
    PyObject* self = call.self = call.is_method ? argument_of(frame, 0) : nullptr;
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
    if (function.method == Method::forward && !state.again) place.phase = Phase::forward;
    // A module that is being built does not hold its children yet.
    if (function.method == Method::constructor) state.closed = true;
    if (state.closed || self == state.module) return nullptr;
    const Text name = modules_.known(self, place.module, state.again);
    state.closed = !name;
    // In a backward pass its callers are not on the stack, so it would get a second name.
    if (!name) return state.again ? nullptr : self;
    if (state.again && function.method == Method::forward) place.phase = Phase::recompute;
    state.module = self;
    place.module = name;
    call.enters_module = true;
    return nullptr;
  }

  // The modules around the innermost frame, outermost first.
  std::vector<Modules::Named> callers() const {
    std::vector<Modules::Named> found;
    for (std::size_t depth = 0; depth < calls_.size(); ++depth) {
      const State& state = states_[depth];
      if (!state.module) found.clear();
      if (calls_[depth].enters_module) found.emplace_back(state.module, state.place.module);
    }
    return found;
  }

  std::vector<Call> calls_;          // outermost first
  std::vector<State> states_;        // of each call. They lie apart, since most are not read again
  std::vector<const Frame*> fresh_;  // innermost first
  Modules modules_;
  unsigned freed_ = 0;            // of the modules, when `calls_` were read
  const Place* start_ = nullptr;  // of `calls_`
  Table<std::uint64_t, const Place*> kept_;
};

}  // namespace warpmeter
