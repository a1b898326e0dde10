#include "beats.hpp"

#include <cmath>
#include <cstring>

#include "cupti.hpp"
#include "log.hpp"
#include "plan.hpp"
#include "rows.hpp"

namespace warpmeter {
namespace {

// A host that runs further ahead of its GPU than this many steps marks no more of them.
constexpr std::size_t kMostMarks = 256;

}  // namespace

[[gnu::hot]] std::uint32_t identity_of(const Launch& launch) {
  const auto handle = launch.graph ? reinterpret_cast<std::uintptr_t>(launch.graph)
                                   : reinterpret_cast<std::uintptr_t>(launch.function);
  return handle * kGoldenRatio >> 33 | 1;
}

[[gnu::hot]] void Beats::launching(const Launch& launch, CUstream stream, bool is_traced,
                                   bool may_mark) {
  const bool handed_over = handed_over_ && handed_over_.exchange(false);
  const std::uint32_t identity = identity_of(launch), every = every_;
  const bool is_tuning = is_traced && plan().occurs_in("tuner", launch.symbol);
  const std::uint32_t flags = (launch.graph ? BeatRow::kGraph : 0) |
                              (handed_over ? BeatRow::kHandedOver : 0) |
                              (is_tuning ? BeatRow::kTuning : 0);
  const std::size_t beat = append_row(BeatRow{wall_clock_ns(), flags, identity});
  const bool is_anchor = identity == anchor_ || (launch.graph && anchor_ == Anchor::kAnyGraph);
  if (may_mark && every && is_anchor && seen_++ % every == 0) mark(launch.context, stream, beat);
}

void Beats::calling(Call call, const CUpti_CallbackData& data) {
  const auto has = [&](const char* part) { return std::strstr(data.functionName, part); };
  if (call == Call::synchronize || (call == Call::copy && (has("HtoD") || has("DtoH")))) {
    handed_over_ = true;
  }
}

// A failure only loses a mark, so none is logged.
void Beats::mark(CUcontext context, CUstream stream, std::int64_t beat) {
  const std::lock_guard lock(mutex_);
  CUevent event = nullptr;
  if (marks_.size() == kMostMarks || !context ||
      WM_FUNCTION(driver, cuEventCreate)(&event, CU_EVENT_DEFAULT) != CUDA_SUCCESS) {
    return;
  }
  if (WM_FUNCTION(driver, cuEventRecord)(event, stream) == CUDA_SUCCESS) {
    marks_.push_back({event, context, beat});
  } else {
    WM_FUNCTION(driver, cuEventDestroy)(event);
  }
}

void Beats::anchor_at(Anchor anchor) {
  anchor_ = anchor.identity;
  every_ = anchor.every;
}

void Beats::harvest() {
  const std::lock_guard lock(mutex_);
  for (; marks_.size() > 1; drop_oldest()) {
    const Mark &from = marks_[0], &to = marks_[1];
    if (from.context != to.context) continue;
    float ms = 0;
    const CUresult result = WM_FUNCTION(driver, cuEventElapsedTime)(&ms, from.event, to.event);
    if (result == CUDA_ERROR_NOT_READY) return;
    if (result == CUDA_SUCCESS) append_row(IntervalRow{from.beat, to.beat, std::llround(ms * 1e6)});
  }
}

void Beats::release() {
  harvest();
  const std::lock_guard lock(mutex_);
  while (!marks_.empty()) drop_oldest();
}

void Beats::drop_oldest() {
  WM_FUNCTION(driver, cuEventDestroy)(marks_.front().event);
  marks_.pop_front();
}

}  // namespace warpmeter
