// The shapes of launches: a kernel with its grid, block, shared memory and registers on a device.
#pragma once

#include <cstdint>

#include "probe.hpp"

namespace warpmeter {

// Fills in a kernel's registers, and gives the number of the launch's shape. A shape that the
// thread launched lately costs no lock. Only a new one costs a question to the driver and a row.
std::uint32_t shape_id(Launch& launch);

// Has the processor fetch what shape_id will read, while the driver does the launch.
void prefetch_shape(const Launch& launch);

// Code was unloaded, so a function's handle may come to mean another.
void forget_shapes();

}  // namespace warpmeter
