// What reads a device's counters beside the trace, while the program runs as usual.
#pragma once

#include <cuda.h>

#include <memory>

namespace warpmeter {

// Calls come one at a time. A throw is logged, and the trace goes on.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Comes before the window's first work on a device. The first time, it takes long.
  virtual void start(CUdevice device) = 0;
  // The kernels have finished: write everything. A device can start again, and quickly.
  virtual void pause() = 0;
  // Also lets go of every device.
  virtual void release() = 0;
};

// Null unless the plan asks for samples.
std::unique_ptr<Sampler> make_sampler();

}  // namespace warpmeter
