#include "contexts.hpp"

#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "cupti.hpp"
#include "devices.hpp"
#include "plan.hpp"
#include "subscription.hpp"

namespace warpmeter {
namespace {

// How long kernels that the program did not wait for get to finish. One may never end.
constexpr std::chrono::seconds kLongestWait(5);

thread_local struct {
  CUcontext context;
  unsigned generation;
  CUdevice device;
} last_used;

}  // namespace

[[gnu::hot]] std::optional<CUdevice> Contexts::recent(CUcontext context) const {
  if (last_used.context != context || last_used.generation != generation_) return std::nullopt;
  return last_used.device;
}

CUdevice Contexts::device_of(CUcontext context) {
  if (const auto device = recent(context)) return *device;
  const std::lock_guard lock(mutex_);
  if (!devices_.count(context)) {
    CUdevice device = 0;
    WM_CALL(driver, cuCtxGetDevice, &device);
    if (logged_.insert(device).second) log_device(device, plan().number("ask_chip"));
    devices_[context] = device;
  }
  last_used = {context, generation_, devices_[context]};
  return last_used.device;
}

void Contexts::destroyed(CUcontext context) {
  const std::lock_guard lock(mutex_);
  devices_.erase(context);
  ++generation_;
}

void Contexts::forget() {
  const std::lock_guard lock(mutex_);
  devices_.clear();
  ++generation_;
}

void Contexts::wait_and_forget() {
  std::unique_lock lock(mutex_);
  if (devices_.empty()) return;
  ++generation_;
  std::packaged_task<void()> wait([devices = std::exchange(devices_, {})] {
    as_collector([&] {
      for (const auto& entry : devices) {
        if (WM_FUNCTION(driver, cuCtxSetCurrent)(entry.first) != CUDA_SUCCESS) continue;
        WM_TRY(driver, cuCtxSynchronize);
      }
    });
  });
  lock.unlock();
  const std::future<void> done = wait.get_future();
  std::thread(std::move(wait)).detach();
  done.wait_for(kLongestWait);
}

}  // namespace warpmeter
