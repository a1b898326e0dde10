// CUPTI's callbacks, which all go to one collector.
#pragma once

#include <cupti_callbacks.h>

#include <functional>

#include "collector.hpp"
#include "log.hpp"

namespace warpmeter {

// Starts the collector, which must outlive its callbacks, and finishes it at exit.
void subscribe(Collector* collector);
// Finishes it now, and leaves CUPTI to others. It stays loaded: cuptiFinalize ends the program at
// its next graph replay.
void unsubscribe();

// Switches the callback of each call on or off. One thread at a time may do so.
void listen_to_calls(const std::function<bool(Call)>& wanted);
void listen_to_resource(CUpti_CallbackId id);
void listen_to_all_resources();

// Exit handlers run last first. This puts the collector's ahead of all that there are by now.
void finish_first_at_exit();

// The collector's own CUDA calls come back as callbacks too, and this keeps them out.
inline thread_local bool in_collector = false;

template <typename Work>
void as_collector(Work work) {
  if (in_collector) return;
  in_collector = true;
  guarded(work);
  in_collector = false;
}

}  // namespace warpmeter
