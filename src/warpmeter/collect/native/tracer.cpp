// The tracer's side of the program's calls. tracer_window.cpp starts and stops the recording.
#include "tracer.hpp"

#include <optional>
#include <utility>

#include "activity.hpp"
#include "devices.hpp"
#include "open_ranges.hpp"
#include "rows.hpp"
#include "shapes.hpp"
#include "subscription.hpp"
#include "tags.hpp"

namespace warpmeter {
namespace {

// One launch in so many has the tracer's own time measured. A prime keeps out of step with loops.
constexpr unsigned kOwnTimePeriod = 61;
// Any longer, and the launch was a first of its kind, or its thread was put aside.
constexpr std::int64_t kLongestOwnTimeNs = 20'000;

struct LaunchInProgress {
  Launch launch;
  std::uint32_t tag;
  // `entered` is 0 unless the tracer's own time is measured.
  std::int64_t entered, start;
};

thread_local std::optional<LaunchInProgress> launch_in_progress;
thread_local std::optional<CallRow> call_in_progress;
thread_local unsigned launches_of_thread = 0;

}  // namespace

[[gnu::hot]] void Tracer::enter(Call call, const CUpti_CallbackData& data) {
  if (is_launch(call)) {
    enter_launch(call, data);
  } else if (is_host_call(call)) {
    enter_host_call(call, data);
  } else {
    steer(call, data.context);
  }
}

[[gnu::hot]] void Tracer::exit(Call call, const CUpti_CallbackData& data) {
  log_failure(call, data);
  if (is_launch(call)) {
    exit_launch(data);
  } else if (is_host_call(call)) {
    exit_host_call(call, data);
  } else if (call == Call::begin_capture || call == Call::end_capture) {
    const std::lock_guard lock(mutex_);
    captures_.returned(call, result_of(data));
    choose_callbacks();
  }
}

[[gnu::hot]] void Tracer::enter_launch(Call call, const CUpti_CallbackData& data) {
  const std::int64_t entered = ++launches_of_thread % kOwnTimePeriod ? 0 : wall_clock_ns();
  launch_in_progress.reset();
  Launch launch;
  const CUstream stream = read_launch(call, data, launch);
  if (attached_) captures_.discover(stream);
  if (captures_.holds(stream)) return tag_new_nodes(ask_tagger(true));
  if (following_) beats_.launching(launch, stream, recording_, untraced_ && !captures_.any());
  if (!recording_ || !launch.context) return;
  const auto device = contexts_.recent(launch.context);
  launch.device = device ? *device : first_use(launch.context);
  prefetch_shape(launch);
  const std::uint32_t tag = ask_tagger(true);
  launch_in_progress = {launch, tag, entered, wall_clock_ns()};
}

[[gnu::hot]] void Tracer::exit_launch(const CUpti_CallbackData& data) {
  const std::int64_t end = wall_clock_ns();
  tag_new_nodes(0);
  auto entry = std::exchange(launch_in_progress, std::nullopt);
  if (!entry || entry->launch.call != data.correlationId) return;
  if (!recording_ || result_of(data) != CUDA_SUCCESS) return;
  Launch& launch = entry->launch;
  if (launch.graph) launch.registers = graphs_.fingerprint(launch.graph);
  append_row(LaunchRow{entry->start, end, launch.call, thread_id(), nvtx_nest(), entry->tag,
                       profiler_, shape_id(launch)});
  latest_call_.store(launch.call, std::memory_order_relaxed);
  if (!entry->entered) return;
  const std::int64_t own = entry->start - entry->entered + wall_clock_ns() - end;
  if (own > kLongestOwnTimeNs) return;
  own_ns_ += own;
  ++own_launches_;
}

void Tracer::enter_host_call(Call call, const CUpti_CallbackData& data) {
  call_in_progress.reset();
  if (following_) beats_.calling(call, data);
  if (!recording_ && !captures_.any()) return;
  CallRow row{};
  row.call = data.correlationId;
  row.tag = ask_tagger(false);
  if (captures_.any() && moves_memory(call)) tag_new_nodes(row.tag);
  if (!recording_) return;
  if (call == Call::copy) {
    const auto& ends = arguments_of<std::array<CUdeviceptr, 2>>(data);
    std::tie(row.allocation, row.allocation_bytes) = allocation_of(ends[0], ends[1]);
  }
  row.start = wall_clock_ns();
  call_in_progress = row;
}

void Tracer::exit_host_call(Call call, const CUpti_CallbackData& data) {
  const std::int64_t end = wall_clock_ns();
  tag_new_nodes(0);
  auto row = std::exchange(call_in_progress, std::nullopt);
  if (row && row->call == data.correlationId && recording_) {
    row->end = end;
    row->thread = thread_id();
    row->nest = nvtx_nest();
    row->profiler = profiler_;
    row->symbol = symbol_id(data.functionName);
    append_row(*row);
    if (call == Call::synchronize && early_flushes_ > 0) {
      --early_flushes_;
      flush_activity();
    }
  }
  if (result_of(data) != CUDA_SUCCESS || !data.context) return;
  if (changes_memory(call)) memory_.changed(call, data);
  // Only a later pass has a use for fingerprints.
  if (call == Call::graph_instantiate && replayed_) graphs_.instantiated(data);
}

void Tracer::resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    contexts_.destroyed(data.context);
    memory_.context_destroyed(data.context);
  } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ||
             id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    node_added(id, *static_cast<const CUpti_GraphData*>(data.resourceDescriptor));
  }
}

}  // namespace warpmeter
