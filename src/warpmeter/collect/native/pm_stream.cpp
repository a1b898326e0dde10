#if __has_include(<cupti_pmsampling.h>)
#include "pm_stream.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>

#include "log.hpp"
#include "plan.hpp"

namespace warpmeter {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

// CUPTI drops what an image has no room for, without a word. So an image is drained into when the
// backlog would fill a fifth of it, and sampling pauses before the last fifth is needed.
constexpr std::int64_t kDrainsPerImage = 5;
// About the most that a crash can lose.
constexpr nanoseconds kLongestPeriod(100'000'000);
// Enough for an image's header not to count in the size of a sample.
constexpr std::size_t kSamplesToMeasure = 1024;
// A sample takes two thirds as long to evaluate as to decode.
constexpr std::size_t kEvaluatingThreads = 2;
// Where the trigger counts cycles: the system clock's usual top, and the fewest that CUPTI takes.
constexpr std::int64_t kCyclesPerNs = 2, kFewestCycles = 20'000;
// The last samples reach the buffer a little after the hardware has taken them.
constexpr nanoseconds kLastSamplesWait(2'000'000);

}  // namespace

PmStream::PmStream(CUdevice device, const std::string& chip, const std::string& path)
    : device_(device),
      names_(plan().all("sample_metric")),
      by_cycles_(plan().number("sample_by_cycles")),
      interval_ns_(plan().number("sample_interval_ns")),
      file_(path, names_) {
  for (std::size_t i = 0; i < kEvaluatingThreads; ++i) metrics_.emplace_back(chip, names_);
  config_ = metrics_.front().config_image();
  session_.emplace(device_);

  const std::size_t sample_bytes =
      session_->image_bytes(names_, kSamplesToMeasure) / kSamplesToMeasure;
  if (!interval_ns_) {
    // Decoding takes time in proportion to a sample's size, and has to keep up.
    const std::size_t whole_us = sample_bytes * plan().number("sample_ns_per_kb") / 1'000'000;
    interval_ns_ = std::max(plan().number("sample_finest_ns"), 1000 * whole_us);
  }
  room_ = plan().number("sample_image_bytes") / sample_bytes;
  const std::size_t bytes = session_->image_bytes(names_, room_);
  // Touching this much new memory takes as long as setting up the hardware does.
  std::vector<std::future<void>> allocations;
  for (Bytes* image : {&empty_image_, &images_[0], &images_[1]}) {
    allocations.push_back(std::async(std::launch::async, [=] { image->resize(bytes); }));
  }
  configure();
  for (std::future<void>& allocation : allocations) allocation.get();
  session_->empty(empty_image_);
  evaluating_ = std::async(std::launch::async, [this] { images_.fill(empty_image_); });
}

PmStream::~PmStream() {
  guarded([&] {
    stop();
    Record("samples_end")
        .add("device", device_)
        .add("samples", samples_)
        .add("decode_ns", decode_ns_)
        .add("largest_backlog", largest_backlog_)
        .add("room", room_)
        .add("pauses", pauses_)
        .write();
  });
}

void PmStream::configure() {
  const std::int64_t cycles = std::max(interval_ns_ * kCyclesPerNs, kFewestCycles);
  session_->configure(config_, plan().number("sample_buffer_bytes"),
                      by_cycles_ ? cycles : interval_ns_, by_cycles_);
}

void PmStream::start() {
  if (thread_.joinable()) return;
  start_hardware();
  stopping_ = false;
  thread_ = std::thread([this] { guarded([this] { run(); }); });
}

void PmStream::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
  finish_evaluating();
  file_.flush();
}

void PmStream::start_hardware() {
  file_.begin_stream();
  drained_ = Clock::now();
  session_->start();
  // The first sample has no start time, so the program's work must come after it.
  std::this_thread::sleep_for(nanoseconds(2 * interval_ns_));
  Record("samples_begin").add("device", device_).add("interval_ns", interval_ns_).write();
}

void PmStream::run() {
  finish_evaluating();
  for (;;) {
    const nanoseconds share(static_cast<std::int64_t>(room_) * interval_ns_ / kDrainsPerImage);
    const Clock::time_point due = drained_ + std::min(share, kLongestPeriod);
    const Clock::time_point nearly_full = drained_ + (kDrainsPerImage - 1) * share;
    if (std::unique_lock lock(mutex_); wake_.wait_until(lock, due, [this] { return stopping_; })) {
      break;
    }
    auto draining = drain_in_spare_time();
    const bool kept_up = draining.wait_until(nearly_full) == std::future_status::ready;
    if (!kept_up) session_->stop();
    std::optional<std::size_t> drained = draining.get();
    if (kept_up && drained) continue;

    ++pauses_;
    if (kept_up) session_->stop();
    while (drained.value_or(0) > 0) drained = drain_in_spare_time().get();
    finish_evaluating();
    if (!drained) {
      // The hardware's buffer is too small for this interval, and its session is spent.
      session_.emplace(device_);
      interval_ns_ *= 2;
      configure();
    }
    start_hardware();
  }
  std::this_thread::sleep_for(nanoseconds(2 * interval_ns_) + kLastSamplesWait);
  session_->stop();
  while (drain().value_or(0) > 0) continue;
}

// The threads that evaluate inherit this one's policy.
std::future<std::optional<std::size_t>> PmStream::drain_in_spare_time() {
  return std::async(std::launch::async, [this] {
    const sched_param none{};
    pthread_setschedparam(pthread_self(), SCHED_IDLE, &none);
    return drain();
  });
}

std::optional<std::size_t> PmStream::drain() {
  drained_ = Clock::now();
  Bytes& image = images_[turn_++ % images_.size()];
  const bool overflowed = !session_->decode(image);
  std::vector<Span> spans(overflowed ? 0 : session_->samples_in(image));
  for (std::size_t i = 0; i < spans.size(); ++i) spans[i] = session_->span_of(image, i);
  const std::size_t count = spans.size();
  samples_ += count;
  decode_ns_ += nanoseconds(Clock::now() - drained_).count();
  largest_backlog_ = std::max(largest_backlog_, count);

  finish_evaluating();
  evaluating_ =
      std::async(std::launch::async, &PmStream::evaluate, this, std::ref(image), std::move(spans));
  return overflowed || count >= room_ ? std::nullopt : std::optional(count);
}

void PmStream::evaluate(Bytes& image, std::vector<Span> spans) {
  std::vector<double> values(spans.size() * names_.size());
  const auto evaluate_share = [&](std::size_t thread) {
    for (std::size_t i = thread; i < spans.size(); i += metrics_.size()) {
      metrics_[thread].evaluate(image, i, &values[i * names_.size()]);
    }
  };
  std::vector<std::future<void>> shares;
  for (std::size_t thread = 0; thread < metrics_.size(); ++thread) {
    shares.push_back(std::async(std::launch::async, evaluate_share, thread));
  }
  for (std::future<void>& share : shares) share.get();
  file_.write(spans, values);
  image = empty_image_;
}

void PmStream::finish_evaluating() {
  if (evaluating_.valid()) evaluating_.get();
}

}  // namespace warpmeter
#endif
