// How the tracer starts and stops recording: by the clock, by Python's orders, by the program's
// calls, and at exit.
#include <chrono>
#include <utility>

#include "activity.hpp"
#include "cupti.hpp"
#include "devices.hpp"
#include "open_ranges.hpp"
#include "plan.hpp"
#include "rows.hpp"
#include "subscription.hpp"
#include "tags.hpp"
#include "tracer.hpp"

namespace warpmeter {
namespace {

// How late an order or the end of a duration can take effect.
constexpr std::int64_t kLookPeriodNs = 5'000'000;
// The most that a crash or `_exit` can lose, and about how late `--kill` acts.
constexpr std::int64_t kFlushPeriodNs = 100'000'000;
// The end of a window waits this long for the end of a stream capture.
constexpr std::int64_t kLongestCaptureNs = 3'000'000'000;
// How long the kernels of a program that is not waited for get to finish. One may never end.
constexpr std::int64_t kLongestKernelsNs = 5'000'000'000;

}  // namespace

void Tracer::start() {
  const std::lock_guard lock(mutex_);
  prepare_activity();
  guarded([this] { sampler_ = make_sampler(); });
  listen_to_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
  listen_to_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
  choose_callbacks();
  if (!attached_ && !window_.follows_profiler() && window_.may_open()) open(false);
  timekeeper_ = std::thread([this] {
    as_collector([this] { keep_time(); });
    // After a failure too, the program must be left as it was.
    as_collector([this] {
      const std::lock_guard lock(mutex_);
      end(true);
    });
  });
}

void Tracer::keep_time() {
  // Otherwise a call of this thread could spoil a stream capture that the collector never saw.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  if (attached_) WM_FUNCTION(driver, cuThreadExchangeStreamCaptureMode)(&mode);
  std::unique_lock lock(mutex_);
  for (std::int64_t waited = 0, flushed = wall_clock_ns(); !window_.is_over();) {
    wake_.wait_for(lock, std::chrono::nanoseconds(kLookPeriodNs));
    if (window_.is_over()) break;
    window_.look();
    const bool is_free = !captures_.any();
    if (is_free) {
      beats_.anchor_at(window_.anchor());
      beats_.harvest();
    }
    if (window_.must_close() || window_.must_end()) {
      if (!is_free && (waited += kLookPeriodNs) <= kLongestCaptureNs) continue;
      waited = 0;
      close(true);
      if (!window_.is_steered() || window_.must_end()) end(true);
    } else if (is_free && !window_.follows_profiler() && window_.may_open()) {
      // Setting the sampler up would otherwise hold up the window's first launch.
      for (const CUdevice device : devices_in_use()) sample(device);
      open(true);
    } else if (window_.is_open() && wall_clock_ns() - flushed > kFlushPeriodNs) {
      flushed = wall_clock_ns();
      lock.unlock();
      if (own_launches_) file_of<LaunchRow>().touch_ahead();
      flush_activity();
      lock.lock();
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
      // Setting up takes a third of a second, which would otherwise fall into the first step.
      CUdevice device = 0;
      if (context && WM_FUNCTION(driver, cuCtxGetDevice)(&device) == CUDA_SUCCESS) sample(device);
      open(true);
    }
    if (!profiler_) profiler_ = ++profiler_starts_;
  } else if (call == Call::profiler_stop) {
    profiler_ = 0;
    if (window_.follows_profiler() && window_.is_open()) end(true);
  } else if (call == Call::context_may_end && !window_.is_over() && !captures_.any()) {
    if (window_.is_open()) settle();
    release();
  }
}

CUdevice Tracer::first_use(CUcontext context) {
  const std::lock_guard lock(mutex_);
  const CUdevice device = contexts_.device_of(context);
  const std::int64_t before = wall_clock_ns();
  if (window_.is_open()) sample(device);
  window_.launching(wall_clock_ns() - before);
  return device;
}

void Tracer::sample(CUdevice device) {
  if (!sampler_ || !sampled_.insert(device).second) return;
  guarded([&] { sampler_->start(device); });
  // Sampling has just registered the handlers that end its libraries.
  finish_first_at_exit();
}

// Activity is on for longer than the calls are followed, so every logged launch gets its time.
void Tracer::open(bool cut) {
  beats_.release();
  enable_activity();
  memory_.reset_peaks();
  own_ns_ = own_launches_ = 0;
  if (cut && !window_.follows_profiler()) early_flushes_ = 0;
  record_nvtx(true);
  untraced_ = false;
  recording_ = true;
  choose_callbacks();
  window_.opened(cut);
}

void Tracer::close(bool cut) {
  if (!recording_.exchange(false)) return;
  const std::int64_t time = wall_clock_ns();
  guarded([&] {
    record_nvtx(false);
    if (cut && attached_) {
      disable_activity();
      await_records();
      contexts_.forget();
    }
    settle();
    if (cut && !attached_) disable_activity();
    flush_all_activity();
    if (cut) choose_callbacks();
    untraced_ = following_.load();
    // What was allocated before the collector came is not known.
    if (!attached_) memory_.log_peaks();
    Record("overhead").add("launches", own_launches_.load()).add("ns", own_ns_.load()).write();
  });
  window_.closed(cut, time);
}

void Tracer::end(bool cut) {
  if (window_.is_over()) return;
  following_ = false;
  guarded([&] { close(cut); });
  untraced_ = false;
  guarded([this] { release(); });
  // Python may store the capture before the process exits.
  if (cut) guarded(log_libraries);
  guarded([this] { window_.ended(); });
  if (cut) guarded([this] { choose_callbacks(); });
  wake_.notify_all();
}

// Synchronizing could spoil a stream capture that began before the collector came.
void Tracer::await_records() {
  const std::int64_t deadline = wall_clock_ns() + kLongestKernelsNs;
  for (flush_activity(); latest_traced_call() < latest_call_; flush_activity()) {
    if (wall_clock_ns() > deadline) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Lets the kernels under way finish, and writes all that is known of them.
void Tracer::settle() {
  if (!captures_.any()) contexts_.wait_and_forget();
  if (!std::exchange(sampled_, {}).empty()) guarded([this] { sampler_->pause(); });
  flush_activity();
}

void Tracer::release() {
  sampled_.clear();
  if (sampler_) guarded([this] { sampler_->release(); });
  if (!captures_.any()) beats_.release();
}

// CUPTI misses the end of a call whose callback is switched off while it is under way. All later
// calls of that thread then get one number, and after three such mishaps no callbacks. So none is
// switched off while the process may yet be recorded. Unsubscribing has no such effect.
void Tracer::choose_callbacks() {
  // A graph that is captured before the window needs its tags within it.
  const bool all = recording_ || (captures_.any() && has_tagger() && !window_.is_over());
  want_tags(all);
  listens_to_all_ = (all || listens_to_all_) && (attached_ || !window_.is_over());
  listen_to_calls([this](Call call) {
    // These only tell of launches that the runtime refuses, and would slow the untraced steps.
    if (call == Call::runtime_launch && (attached_ || window_.is_steered())) return false;
    return listens_to_all_ || is_steering(call) || changes_memory(call) ||
           call == Call::graph_instantiate;
  });
}

void Tracer::wait_until_over() {
  std::unique_lock lock(mutex_);
  wake_.wait(lock, [this] { return window_.is_over(); });
}

void Tracer::finish() {
  {
    const std::lock_guard lock(mutex_);
    end(false);
  }
  if (timekeeper_.joinable()) timekeeper_.join();
}

}  // namespace warpmeter
