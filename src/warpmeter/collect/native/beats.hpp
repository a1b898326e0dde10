// The bare sequence of launches, from which Python finds the program's steps as it runs, and the
// GPU's times between steps, which need no tracing.
#pragma once

#include <cuda.h>
#include <cupti_callbacks.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "calls.hpp"
#include "window.hpp"

namespace warpmeter {

// A graph or a kernel, as a number that is not 0 and means something in this process alone.
std::uint32_t identity_of(const Launch& launch);

class Beats {
 public:
  // Both are safe on any thread. With `may_mark`, an anchor gets an event before it on its stream.
  // An autotuner's kernel is told only while traced, when no step is being timed.
  void launching(const Launch& launch, CUstream stream, bool is_traced, bool may_mark);
  void calling(Call call, const CUpti_CallbackData& data);

  // These may not come during a stream capture.
  void anchor_at(Anchor anchor);
  // Writes the time between each two events that the GPU has passed.
  void harvest();
  // Lets go of the events, which must not outlive their context.
  void release();

 private:
  struct Mark {
    CUevent event;
    CUcontext context;
    std::int64_t beat;
  };

  void mark(CUcontext context, CUstream stream, std::int64_t beat);
  void drop_oldest();

  std::atomic<bool> handed_over_ = false;
  std::atomic<std::uint32_t> anchor_ = 0, every_ = 0, seen_ = 0;
  std::mutex mutex_;
  std::deque<Mark> marks_;
};

}  // namespace warpmeter
