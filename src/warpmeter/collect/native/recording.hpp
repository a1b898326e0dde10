// A process that was attached to can be recorded again and again, each time into other files.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>

namespace warpmeter {

// It rises with each recording after the first.
inline std::atomic<unsigned> recording_number = 1;

// The one State of the present recording, made on first use. That of the recording before is kept
// too, for a thread that was put aside in the middle of a callback. The last two are never
// destroyed: CUDA calls back during static destruction.
template <typename State>
State& of_this_recording() {
  static std::atomic<unsigned> made_for = 0;
  static std::atomic<State*> present = nullptr;
  if (made_for != recording_number) {
    static std::mutex mutex;
    static State* previous = nullptr;
    const std::lock_guard lock(mutex);
    if (const unsigned now = recording_number; made_for != now) {
      delete std::exchange(previous, present.exchange(new State));
      made_for = now;
    }
  }
  return *present;
}

}  // namespace warpmeter
