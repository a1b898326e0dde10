// Tells the collector, at each launch, which operator, module and Python line it belongs to.
//
// It is compiled against the program's own Python, as the program starts. It is one unit, so that
// this takes seconds.
#include "tagger.h"

#include <pthread.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "arguments.hpp"
#include "frames.hpp"
#include "origins.hpp"
#include "places.hpp"
#include "tags.hpp"

namespace warpmeter {
namespace {

// Holds a node of the autograd graph, and the sums that bring its results to their shapes.
constexpr std::string_view kEvaluation = "autograd::engine::evaluate_function";
// Not an operator: it carries a collective's sizes to PyTorch's profiler.
constexpr std::string_view kCollectiveNote = "record_param_comms";
// What torch.library runs inside a custom operator that has a backward formula.
constexpr std::string_view kCustomAutograd = "GeneratedBackwardFor_";

// Two operators in three are views, which launch nothing and matter only as nodes of autograd's
// graph. After this many operators without autograd, they are left out until it is used again.
constexpr int kWithoutAutograd = 20'000;
// The same in a program that has not used it yet.
constexpr int kBeforeAutograd = 500;

struct Tagger {
  void report() {
    if (observer) observer->report(wanted, !wanted || without_autograd < kWithoutAutograd);
  }

  void count(bool uses_autograd) {
    const bool had_views = without_autograd < kWithoutAutograd;
    without_autograd = uses_autograd ? 0 : without_autograd + had_views;
    if (had_views == (without_autograd < kWithoutAutograd)) return;
    if (had_views) origins.interrupt();
    report();
  }

  std::mutex mutex;
  const WarpmeterObserver* observer = nullptr;
  bool wanted = true;
  int without_autograd = kWithoutAutograd - kBeforeAutograd;
  unsigned pauses = 0;
  Places places;
  Tags tags;
  Origins origins;
  PythonTensors tensors;
};

Tagger* tagger = nullptr;
std::atomic<bool> running = false;

struct Operator {
  const void* identity;
  const char* name;
  const Frame* frame;  // the innermost when it began
  Place place;
  std::int64_t sequence;  // when Python called it, or the operator that it is part of
  // In a backward pass, that of the node. Its frame is where the pass was started on this thread.
  const Operator* evaluation;
  Arguments::Range inputs;
  bool launched;
};

// Deeper operators count as part of the last that fits.
constexpr int kDeepest = 64;

// Without a destructor, since operators also run while a thread or the process ends.
struct Thread {
  Operator* innermost() { return depth ? &open[depth - 1] : nullptr; }

  int depth;
  unsigned pauses;  // of the tagger, when `origin` was set
  Arguments arguments;
  Place origin;  // of the last autograd node that had one
  Operator open[kDeepest];
};
thread_local Thread this_thread{};

Place in_backward(Place origin, Text provenance = nullptr) {
  origin.phase = Phase::backward;
  origin.provenance = provenance;
  origin.graph = nullptr;
  return origin;
}

// A backward kernel belongs to what made its node, unless a forward pass is being run again.
Place place_of(const Frame* frame, const Operator* outer, bool may_take_gil,
               std::unique_lock<std::mutex>& lock) {
  if (outer && outer->frame == frame) return outer->place;
  const Operator* node = outer ? outer->evaluation : nullptr;
  if (!node) return tagger->places.of(frame, nullptr, nullptr, may_take_gil, lock);
  const Place own = tagger->places.of(frame, node->frame, &node->place, may_take_gil, lock);
  return own.phase == Phase::recompute ? own : in_backward(node->place, own.provenance);
}

void begin(const WarpmeterOperator& began) {
  Thread& thread = this_thread;
  if (!tagger->observer || thread.depth == kDeepest || began.name == kCollectiveNote) return;
  const Frame* frame = innermost_frame();
  Operator* outer = thread.innermost();
  const bool is_part = outer && outer->frame == frame;
  Operator& own = thread.open[thread.depth];
  own.identity = began.identity, own.name = began.name, own.sequence = began.sequence;
  own.frame = frame, own.launched = false, own.evaluation = outer ? outer->evaluation : nullptr;
  own.inputs = thread.arguments.write(outer ? outer->inputs.end : 0, [&](WarpmeterWords& words) {
    if (!began.is_node) tagger->observer->write_arguments(began.identity, &words);
  });

  std::unique_lock lock(tagger->mutex);
  tagger->count(began.sequence >= 0);
  if (std::exchange(thread.pauses, tagger->pauses) != tagger->pauses) thread.origin = {};
  if (began.is_node) {
    // The node that adds to a parameter's gradient has no number. It runs right after the node
    // that computed that gradient.
    if (began.sequence >= 0) thread.origin = tagger->origins.of(began.thread, began.sequence);
    own.place = in_backward(thread.origin);
    if (is_part && outer->evaluation) outer->place = own.place;
  } else if (starts_with(began.name, kEvaluation)) {
    own.place = in_backward(thread.origin);
    own.evaluation = &own;
  } else {
    // PyTorch has just let go of the GIL, and holds no lock yet.
    own.place = place_of(frame, outer, true, lock);
    if (began.sequence >= 0) tagger->origins.add(began.thread, began.sequence, own.place);
    if (is_part && outer->sequence >= 0) own.sequence = outer->sequence;
    if (outer && starts_with(began.name, kCustomAutograd)) own.name = outer->name;
  }
  ++thread.depth;
}

std::uint32_t tag(bool is_launch) {
  Thread& thread = this_thread;
  const Frame* frame = innermost_frame();
  Operator* inner = thread.innermost();
  if (!frame && !inner) return 0;

  std::unique_lock lock(tagger->mutex);
  const WarpmeterObserver* observer = tagger->observer;
  // Any other call may come from under the lock of an allocator, which the GIL's holder may want.
  Use use{nullptr, place_of(frame, inner, is_launch, lock)};
  // A loss is often computed outside any module.
  if (use.place.phase == Phase::none && inner && inner->sequence >= 0 &&
      static_cast<std::int64_t>(observer->next_sequence()) > inner->sequence) {
    use.place.phase = Phase::forward;
  }
  // An operator around compiled code says less about a kernel than its provenance does.
  if (inner && inner->place.provenance == use.place.provenance) use.name = inner->name;
  if (!is_launch) return tagger->tags.of(use);

  Arguments::Range inputs{0, 0, -1};
  if (use.name) {
    inputs = inner->inputs;
    use.continues = std::exchange(inner->launched, true);
  } else if (use.place.provenance && observer && tagger->tensors.type) {
    PyObject* given = tagger->places.compiled_arguments(frame);
    inputs = thread.arguments.write(inner ? inner->inputs.end : 0, [&](WarpmeterWords& words) {
      if (given) write_tuple(given, tagger->tensors, *observer, words);
    });
  }
  use.inputs = thread.arguments.bytes(inputs);
  if (inputs.device >= 0) {
    // A thread that holds the allocator's lock may be waiting for a tag.
    lock.unlock();
    use.allocated = observer->allocated(inputs.device);
    lock.lock();
  }
  return tagger->tags.of(use);
}

// No exception may escape into the program. Only memory can run out here.
template <typename Work>
void guarded(Work work) {
  try {
    if (running) work();
  } catch (const std::exception&) {
    running = false;
  }
}

}  // namespace
}  // namespace warpmeter

using warpmeter::tagger;

WM_EXPORT void warpmeter_start() {
  tagger = new warpmeter::Tagger;
  pthread_atfork([] { tagger->mutex.lock(); }, [] { tagger->mutex.unlock(); },
                 [] {
                   tagger->tags.forget();
                   tagger->mutex.unlock();
                 });
  warpmeter::running = true;
}

WM_EXPORT void warpmeter_write_to(const char* folder) {
  const std::lock_guard lock(tagger->mutex);
  warpmeter::guarded([&] { tagger->tags.write_to(folder); });
}

// The collector says when it needs names. Meanwhile, PyTorch runs as if there were no tagger.
WM_EXPORT void warpmeter_switch(int wanted) {
  const std::lock_guard lock(tagger->mutex);
  if (std::exchange(tagger->wanted, wanted) && !wanted) {
    tagger->origins.interrupt();
    ++tagger->pauses;
  }
  warpmeter::guarded([] { tagger->report(); });
}

// Before Python ends, and frees the frames of its other threads.
WM_EXPORT void warpmeter_stop() { warpmeter::running = false; }

WM_EXPORT void warpmeter_add_owner(PyObject* part_of_path, int owner) {
  const std::lock_guard lock(tagger->mutex);
  tagger->places.functions.add_owner(warpmeter::escaped(part_of_path), warpmeter::Owner(owner));
}

WM_EXPORT void warpmeter_use_types(PyTypeObject* module, PyTypeObject* optimizer) {
  const std::lock_guard lock(tagger->mutex);
  tagger->places.forget();
  tagger->places.module_type = module;
  tagger->places.optimizer_type = optimizer;
}

WM_EXPORT void warpmeter_use_tensors(PyTypeObject* type, int offset) {
  const std::lock_guard lock(tagger->mutex);
  tagger->tensors = {type, static_cast<std::size_t>(offset)};
}

void warpmeter_use_observer(const WarpmeterObserver* observer) {
  const std::lock_guard lock(tagger->mutex);
  tagger->observer = observer;
  warpmeter::guarded([] { tagger->report(); });
}

void warpmeter_operator_began(const WarpmeterOperator* began) {
  warpmeter::guarded([&] { warpmeter::begin(*began); });
}

void warpmeter_operator_ended(const void* identity) {
  warpmeter::Thread& thread = warpmeter::this_thread;
  for (int depth = thread.depth; depth-- > 0;) {
    if (thread.open[depth].identity != identity) continue;
    thread.depth = depth;
    return;
  }
}

WM_EXPORT std::uint32_t warpmeter_tag(int is_launch) {
  std::uint32_t tag = 0;
  warpmeter::guarded([&] { tag = warpmeter::tag(is_launch); });
  return tag;
}
