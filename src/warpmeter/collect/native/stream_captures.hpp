// Whether the program is capturing streams into graphs. Until it stops, nobody may wait for the
// GPU.
#pragma once

#include <cuda.h>

#include <atomic>
#include <utility>

#include "calls.hpp"
#include "cupti.hpp"
#include "recording.hpp"

namespace warpmeter {

class StreamCaptures {
 public:
  // At the entry of a begin_capture call. True for the first of those that are under way.
  bool begin() { return count_++ == 0; }

  // At a launch. The collector may have come in the middle of this thread's capture.
  void discover(CUstream stream) {
    thread_local unsigned asked_in = 0;
    if (std::exchange(asked_in, recording_number.load()) == recording_number) return;
    if (!any() && is_capturing(stream)) begin();
  }

  // At the exit of a begin_capture or end_capture call.
  void returned(Call call, int result) {
    // That error means that the stream was not capturing. A capture that failed still ends.
    const bool ended =
        call == Call::begin_capture ? result != CUDA_SUCCESS : result != CUDA_ERROR_ILLEGAL_STATE;
    if (ended && any()) --count_;
  }

  bool any() const { return count_ > 0; }

  bool holds(CUstream stream) const { return any() && is_capturing(stream); }

 private:
  static bool is_capturing(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    WM_FUNCTION(driver, cuStreamIsCapturing)(stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  std::atomic<int> count_ = 0;
};

}  // namespace warpmeter
