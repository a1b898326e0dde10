// How the tracer starts and stops recording: by the clock, by the program's calls, and at exit.
#include <algorithm>
#include <chrono>
#include <utility>

#include "activity.hpp"
#include "cupti.hpp"
#include "open_ranges.hpp"
#include "rows.hpp"
#include "subscription.hpp"
#include "tags.hpp"
#include "tracer.hpp"

namespace warpmeter {
namespace {

// The most that a crash or `_exit` can lose, and about how late `--kill` acts.
constexpr std::int64_t kFlushPeriodNs = 100'000'000;
// The end of a window waits this long for the end of a stream capture.
constexpr std::int64_t kRetryNs = 1'000'000, kLongestCaptureNs = 3'000'000'000;

}  // namespace

void Tracer::start() {
  const std::lock_guard lock(mutex_);
  prepare_activity();
  guarded([this] { sampler_ = make_sampler(); });
  listen_to_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
  listen_to_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
  choose_callbacks();
  if (!window_.follows_profiler() && window_.may_open()) open(false);
  timekeeper_ = std::thread([this] { as_collector([this] { keep_time(); }); });
}

void Tracer::keep_time() {
  std::unique_lock lock(mutex_);
  for (std::int64_t waited = 0; !window_.is_over();) {
    const std::int64_t left = waited ? 0 : window_.next_change() - wall_clock_ns();
    wake_.wait_for(lock, std::chrono::nanoseconds(std::clamp(left, kRetryNs, kFlushPeriodNs)));
    if (window_.must_close()) {
      if (!captures_.any() || (waited += kRetryNs) > kLongestCaptureNs) close(true);
    } else if (window_.is_open()) {
      lock.unlock();
      if (own_launches_) file_of<LaunchRow>().touch_ahead();
      flush_activity();
      lock.lock();
    } else if (!window_.follows_profiler() && !captures_.any() && window_.may_open()) {
      open(true);
    }
  }
}

void Tracer::steer(Call call, CUcontext context) {
  const std::lock_guard lock(mutex_);
  if (call == Call::begin_capture) {
    captures_.begin();
    choose_callbacks();
  } else if (call == Call::profiler_start) {
    if (window_.follows_profiler() && window_.may_open()) {
      open(true);
      // Setting up takes a third of a second, which would otherwise fall into the first step.
      CUdevice device = 0;
      if (context && WM_FUNCTION(driver, cuCtxGetDevice)(&device) == CUDA_SUCCESS) sample(device);
    }
    if (!profiler_) profiler_ = ++profiler_starts_;
  } else if (call == Call::profiler_stop) {
    profiler_ = 0;
    if (window_.follows_profiler() && window_.is_open()) close(true);
  } else if (call == Call::context_may_end && window_.is_open() && !captures_.any()) {
    settle();
  }
}

CUdevice Tracer::first_use(CUcontext context) {
  const std::lock_guard lock(mutex_);
  const CUdevice device = contexts_.device_of(context);
  const std::int64_t before = wall_clock_ns();
  sample(device);
  window_.launching(wall_clock_ns() - before);
  wake_.notify_one();
  return device;
}

void Tracer::sample(CUdevice device) {
  if (!sampler_ || !window_.is_open() || !sampled_.insert(device).second) return;
  guarded([&] { sampler_->start(device); });
  // Sampling has just registered the handlers that end its libraries.
  finish_first_at_exit();
}

// Activity is on for longer than the calls are followed, so every logged launch gets its time.
void Tracer::open(bool cut) {
  enable_activity();
  memory_.reset_peaks();
  window_.opened(cut);
  record_nvtx(true);
  recording_ = true;
  choose_callbacks();
}

void Tracer::close(bool cut) {
  if (recording_.exchange(false)) {
    guarded([&] {
      record_nvtx(false);
      settle();
      end_activity(cut);
      if (cut) choose_callbacks();
      // Python may store the capture before the process exits.
      if (cut) log_libraries();
      memory_.log_peaks();
      Record("overhead").add("launches", own_launches_.load()).add("ns", own_ns_.load()).write();
    });
  }
  window_.closed(cut);
}

// Lets the kernels under way finish, and writes all that is known of them.
void Tracer::settle() {
  if (!captures_.any()) contexts_.wait_and_forget();
  if (!std::exchange(sampled_, {}).empty()) guarded([this] { sampler_->stop(); });
  flush_activity();
}

void Tracer::choose_callbacks() {
  // A graph that is captured before the window needs its tags within it.
  const bool all = recording_ || (captures_.any() && has_tagger() && !window_.is_over());
  listen_to_calls([all](Call call) {
    return all || is_steering(call) || changes_memory(call) || call == Call::graph_instantiate;
  });
}

void Tracer::finish() {
  {
    const std::lock_guard lock(mutex_);
    if (!window_.is_over()) guarded([this] { close(false); });
  }
  wake_.notify_one();
  if (timekeeper_.joinable()) timekeeper_.join();
}

}  // namespace warpmeter
