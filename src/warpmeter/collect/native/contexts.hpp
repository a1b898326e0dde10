// The contexts in which the program has launched, and their devices.
#pragma once

#include <cuda.h>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace warpmeter {

class Contexts {
 public:
  Contexts() { ++generation_; }

  // The device, if this thread last asked `device_of` about the same context. It takes no lock.
  std::optional<CUdevice> recent(CUcontext context) const;
  // The context must be current. A device's first use is logged.
  CUdevice device_of(CUcontext context);

  void destroyed(CUcontext context);
  // Waits a while for their kernels, and then knows none of them.
  void wait_and_forget();
  void forget();

 private:
  std::mutex mutex_;
  std::map<CUcontext, CUdevice> devices_;
  std::set<CUdevice> logged_;
  // Shared by all recordings, as the threads' memories of a context are.
  static inline std::atomic<unsigned> generation_ = 1;
};

}  // namespace warpmeter
