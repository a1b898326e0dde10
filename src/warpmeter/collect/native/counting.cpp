#include "counting.hpp"

#include <utility>

#include "arguments.hpp"
#include "plan.hpp"
#include "rows.hpp"
#include "shapes.hpp"
#include "subscription.hpp"

namespace warpmeter {
namespace {

thread_local std::optional<Launch> launch_in_progress;

}  // namespace

Counting::Counting(std::unique_ptr<Probe> probe, int rank)
    : probe_(std::move(probe)),
      wanted_(rank),
      user_replay_(plan().text("replay") == "user"),
      follows_profiler_(plan().text("capture_range") == "profiler") {}

void Counting::start() {
  // SASS Metrics is known to count launch after launch with this set: every resource callback, and
  // none for the runtime, waits or copies.
  const bool sass = plan().text("kind") == "sass";
  listen_to_calls([sass](Call call) {
    const bool may_fail =
        call == Call::runtime_launch || call == Call::synchronize || call == Call::copy;
    return may_fail ? !sass
                    : is_launch(call) || is_steering(call) || call == Call::graph_instantiate;
  });
  if (sass) listen_to_all_resources();
}

template <typename Work>
void Counting::with_probe(Work work) {
  if (probing_ && !guarded([&] { work(*probe_); })) {
    probing_ = false;
    guarded([this] { probe_->abandon(); });
    // Nothing more will come, so a pass that is to be cut short need not run on.
    guarded([] { Record("all_in").write(); });
  }
}

void Counting::enter(Call call, const CUpti_CallbackData& data) {
  if (is_launch(call)) {
    enter_launch(call, data);
  } else if (call == Call::begin_capture) {
    // A capture forbids the synchronising that a probe does.
    const std::lock_guard lock(mutex_);
    if (captures_.begin()) with_probe([](Probe& probe) { probe.pause(); });
  } else if (call == Call::graph_instantiate && data.context && !captures_.any()) {
    const std::lock_guard lock(mutex_);
    with_probe([&](Probe& probe) {
      probe.before_instantiation(data.context, contexts_.device_of(data.context));
    });
  } else if (call == Call::profiler_start) {
    profiler_started();
  } else if (call == Call::profiler_stop) {
    const std::lock_guard lock(mutex_);
    profiler_on_ = false;
    with_probe([](Probe& probe) { probe.profiler_stopped(); });
  } else if (call == Call::context_may_end && !captures_.any()) {
    let_go();
  }
}

void Counting::exit(Call call, const CUpti_CallbackData& data) {
  guarded([&] { log_failure(call, data); });
  if (is_launch(call)) {
    exit_launch(data);
  } else if (call == Call::graph_instantiate) {
    exit_instantiation(data);
  } else if (call == Call::begin_capture || call == Call::end_capture) {
    captures_.returned(call, result_of(data));
  }
}

void Counting::enter_launch(Call call, const CUpti_CallbackData& data) {
  Launch launch;
  if (captures_.holds(read_launch(call, data, launch)) || !launch.context) return;
  launch.device = contexts_.device_of(launch.context);
  if (launch.graph) launch.registers = graphs_.fingerprint(launch.graph);
  launch.shape = shape_id(launch);
  std::unique_lock lock(mutex_);
  if (in_window()) wanted_.mark(launch);
  launch.wanted = launch.wanted && !captures_.any() && (profiler_on_ || !user_replay_);
  if (launch.wanted && plan().number("arguments")) guarded([&] { log_arguments(launch); });
  with_probe([&](Probe& probe) { probe.before_launch(launch); });
  lock.release();
  launch_in_progress = launch;
}

void Counting::exit_launch(const CUpti_CallbackData& data) {
  if (!launch_in_progress) return;
  const Launch launch = *std::exchange(launch_in_progress, std::nullopt);
  const std::lock_guard lock(mutex_, std::adopt_lock);
  const bool started = result_of(data) == CUDA_SUCCESS;
  if (started && in_window() && !(user_replay_ && profiler_starts_ > 1 && profiler_on_)) {
    const std::uint32_t profiler = profiler_on_ ? profiler_starts_ : 0;
    append_row(LaunchRow{0, 0, launch.call, thread_id(), 0, 0, profiler, launch.shape});
  }
  with_probe([&](Probe& probe) {
    probe.after_launch(launch, started);
    if (started && in_window() && wanted_.count(launch)) {
      probe.pause();
      Record("all_in").add("launches", wanted_.started()).write();
    }
  });
}

void Counting::exit_instantiation(const CUpti_CallbackData& data) {
  {
    const std::lock_guard lock(mutex_);
    with_probe([](Probe& probe) { probe.after_instantiation(); });
  }
  if (result_of(data) == CUDA_SUCCESS && data.context) graphs_.instantiated(data);
}

// The timing pass saw no other launches, so the plan does not count them.
bool Counting::in_window() const {
  return !follows_profiler_ || (profiler_on_ && profiler_starts_ == 1);
}

void Counting::profiler_started() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(profiler_on_, true)) return;
  ++profiler_starts_;
  if (!user_replay_) return;
  if (wanted_at_first_start_) wanted_ = *wanted_at_first_start_;
  wanted_at_first_start_ = wanted_;
}

void Counting::resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    contexts_.destroyed(data.context);
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && probing_) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    probe_->module_loaded(data.context, module.pCubin, module.cubinSize);
  }
}

void Counting::let_go() {
  const std::lock_guard lock(mutex_);
  with_probe([](Probe& probe) {
    probe.pause();
    probe.release();
  });
}

void Counting::finish() {
  let_go();
  probing_ = false;
}

}  // namespace warpmeter
