// How much memory a kernel is given, which is the most that it needs to move.
#pragma once

#include "probe.hpp"

namespace warpmeter {

// Writes an `arguments` record with the size of all the allocations that the arguments point into,
// unless the shape's last one said as much. It needs a driver for CUDA 12.4. One call at a time.
void log_arguments(const Launch& launch);

}  // namespace warpmeter
