// What the driver says about a device, a kernel and an allocation.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace warpmeter {

// As NVML spells it: GPU-xxxxxxxx-xxxx-...
std::string device_uuid(CUdevice device);

// Such as GH100. Asking starts the profiler APIs, which takes time.
const char* chip_name(CUdevice device);

// Those whose primary context exists. None before CUDA has started.
std::vector<CUdevice> devices_in_use();

// Writes a `launcher` record, of the variables that say where the process stands in its job.
void log_launcher();

// Writes that again, as a worker may set them after it has started CUDA, and a `device` record.
void log_device(CUdevice device, bool with_chip);

// A thread's registers, or 0 where the driver does not say.
int registers_of(CUfunction function, CUdevice device);

// The number and size of the allocation at a copy's end in device memory. Zeros if it has none.
std::pair<std::uint64_t, std::uint64_t> allocation_of(CUdeviceptr destination, CUdeviceptr source);

}  // namespace warpmeter
