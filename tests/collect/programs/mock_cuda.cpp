// Stands in for the driver and for CUPTI, so that the real collector runs with no GPU.
//
// A kernel runs within its launch. Events read a clock that only kernels advance, so the time
// between two is known on paper: tracing adds kTracingNs to each kernel.
#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::int64_t kTracingNs = 1'000'000;
constexpr CUpti_CallbackId kLaunch = 1, kReplay = 2, kWait = 3;
constexpr const char* kCalls[] = {"other", "cuLaunchKernel", "cuGraphLaunch", "cuEventSynchronize"};

std::recursive_mutex mutex;
CUpti_CallbackFunc callback = nullptr;
CUpti_BuffersCallbackRequestFunc request = nullptr;
CUpti_BuffersCallbackCompleteFunc complete = nullptr;
bool listening = false, tracing = false;
// What can harm a running program: CUPTI then loses count of a call, or a stream capture fails.
bool switched_off = false, synchronized = false;
std::int64_t gpu_ns = 0;
std::atomic<int> events = 0, woken = 0;
auto& records = *new std::vector<CUpti_ActivityKernel9>;
auto& names = *new std::set<std::string>;
int wake[2];

std::uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

extern "C" {

void mock_init() {
  if (pipe(wake) != 0) std::abort();
  std::thread own([] {
    for (pollfd waited{wake[0], POLLIN, 0};;) {
      char byte;
      if (poll(&waited, 1, -1) == 1) woken += read(wake[0], &byte, 1);
    }
  });
  // Named from here, since a test may look for it before it has first run.
  pthread_setname_np(own.native_handle(), "cuda00001400006");
  own.detach();
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) {
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  }
}

// Whether the driver's thread still does its work, and nothing of the collector's is left on.
bool mock_is_as_before() {
  const int before = woken;
  if (write(wake[1], "x", 1) != 1) return false;
  for (int i = 0; i < 5000 && woken == before; ++i) usleep(1000);
  const std::lock_guard lock(mutex);
  return woken > before && !callback && !tracing && !events && !switched_off && !synchronized;
}

// With `nodes`, it replays a graph of so many kernels.
void mock_launch(const char* name, std::int64_t ns, int nodes) {
  static std::uint32_t calls = 0;
  std::unique_lock lock(mutex);
  const char* symbol = names.insert(name).first->c_str();
  const auto listener = listening ? callback : nullptr;
  lock.unlock();
  struct {
    const void* function;
    std::array<unsigned, 7> sizes;
    CUstream stream;
  } arguments{symbol, {1, 1, 1, 32, 1, 1, 0}, nullptr};
  int result = 0;
  const void* replayed[] = {symbol, nullptr};
  const CUpti_CallbackId id = nodes ? kReplay : kLaunch;
  CUpti_CallbackData data{CUPTI_API_ENTER, "cuLaunchKernel", &arguments, &result, symbol};
  if (nodes) data = {CUPTI_API_ENTER, "cuGraphLaunch", replayed, &result};
  data.context = reinterpret_cast<CUcontext>(&calls);
  data.correlationId = ++calls;
  if (listener) listener(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);

  lock.lock();
  CUpti_ActivityKernel9 kernel{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  kernel.gridX = kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 1;
  kernel.blockX = 32;
  kernel.correlationId = data.correlationId;
  kernel.name = symbol;
  for (int node = 0; node < std::max(nodes, 1); ++node) {
    kernel.start = now();
    kernel.end = kernel.start + 1000;
    if (nodes) {
      kernel.graphNodeId = reinterpret_cast<std::uintptr_t>(symbol) + node;
      kernel.gridX = nodes;
      kernel.name = std::array{"norm", "attend", "mix"}[node % 3];
    }
    if (tracing) records.push_back(kernel);
    gpu_ns += ns + tracing * kTracingNs;
  }
  lock.unlock();

  data.callbackSite = CUPTI_API_EXIT;
  if (listener) listener(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void mock_wait() {
  std::unique_lock lock(mutex);
  const auto listener = listening ? callback : nullptr;
  lock.unlock();
  int result = 0;
  for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    const CUpti_CallbackData data{site, kCalls[kWait], nullptr, &result};
    if (listener) listener(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, kWait, &data);
  }
}

#define CUPTI(name, parameters, ...)   \
  CUptiResult name parameters {        \
    const std::lock_guard lock(mutex); \
    __VA_ARGS__;                       \
    return CUPTI_SUCCESS;              \
  }
#define DRIVER(name, parameters, ...)  \
  CUresult name parameters {           \
    const std::lock_guard lock(mutex); \
    __VA_ARGS__;                       \
    return CUDA_SUCCESS;               \
  }

// clang-format off
CUPTI(cuptiGetVersion, (std::uint32_t* version), *version = CUPTI_API_VERSION)
CUPTI(cuptiGetResultString, (CUptiResult, const char** text), *text = "MOCK")
CUPTI(cuptiGetCallbackName, (CUpti_CallbackDomain domain, std::uint32_t id, const char** name),
      *name = kCalls[domain == CUPTI_CB_DOMAIN_DRIVER_API && id <= kWait ? id : 0])
CUPTI(cuptiSubscribe, (CUpti_SubscriberHandle* handle, CUpti_CallbackFunc given, void*),
      if (callback || std::getenv("MOCK_HAS_SUBSCRIBER")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
      callback = given; *handle = reinterpret_cast<CUpti_SubscriberHandle>(&callback))
CUPTI(cuptiUnsubscribe, (CUpti_SubscriberHandle), callback = nullptr; listening = false)
CUPTI(cuptiEnableCallback, (std::uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain, CUpti_CallbackId id),
      switched_off |= !on; if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == kLaunch) listening = on)
CUPTI(cuptiActivityRegisterCallbacks, (CUpti_BuffersCallbackRequestFunc a, CUpti_BuffersCallbackCompleteFunc b),
      request = a; complete = b)
CUPTI(cuptiActivityEnable, (CUpti_ActivityKind), tracing = true)
CUPTI(cuptiActivityDisable, (CUpti_ActivityKind), tracing = false)
CUPTI(cuptiActivityGetNumDroppedRecords, (CUcontext, std::uint32_t, std::size_t* dropped), *dropped = 0)
CUPTI(cuptiActivityGetNextRecord, (std::uint8_t* buffer, std::size_t size, CUpti_Activity** record),
      std::uint8_t* next = *record ? reinterpret_cast<std::uint8_t*>(*record) + sizeof records[0] : buffer;
      if (next == buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
      *record = reinterpret_cast<CUpti_Activity*>(next))
CUPTI(cuptiActivityFlushAll, (std::uint32_t), while (!records.empty()) {
        std::uint8_t* buffer; std::size_t size; std::size_t most;
        request(&buffer, &size, &most);
        const std::size_t count = std::min(records.size(), size / sizeof records[0]);
        std::memcpy(buffer, records.data(), count * sizeof records[0]);
        records.erase(records.begin(), records.begin() + count);
        complete(nullptr, 0, buffer, size, count * sizeof records[0]);
      })

DRIVER(cuCtxGetDevice, (CUdevice* device), *device = 0)
DRIVER(cuCtxSetCurrent, (CUcontext))
DRIVER(cuCtxSynchronize, (), synchronized = true)
DRIVER(cuDeviceGetCount, (int* count), *count = 1)
DRIVER(cuDevicePrimaryCtxGetState, (CUdevice, unsigned*, int* active), *active = 1)
DRIVER(cuDeviceGetUuid_v2, (CUuuid* uuid, CUdevice), *uuid = {})
DRIVER(cuDeviceGetName, (char* name, int, CUdevice), std::strcpy(name, "NVIDIA H100 80GB HBM3"))
DRIVER(cuDeviceGetAttribute, (int* value, CUdevice_attribute which, CUdevice),
       *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0 : 9)
DRIVER(cuFuncGetAttribute, (int* value, CUfunction_attribute, CUfunction), *value = 0)
DRIVER(cuStreamIsCapturing, (CUstream, CUstreamCaptureStatus* status), *status = CU_STREAM_CAPTURE_STATUS_NONE)
DRIVER(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode*))
DRIVER(cuEventCreate, (CUevent* event, unsigned), ++events; *event = reinterpret_cast<CUevent>(new std::int64_t))
DRIVER(cuEventDestroy, (CUevent event), --events; delete reinterpret_cast<std::int64_t*>(event))
DRIVER(cuEventRecord, (CUevent event, CUstream), *reinterpret_cast<std::int64_t*>(event) = gpu_ns)
DRIVER(cuEventElapsedTime, (float* ms, CUevent from, CUevent to),
       *ms = (*reinterpret_cast<std::int64_t*>(to) - *reinterpret_cast<std::int64_t*>(from)) / 1e6)
// clang-format on

}  // extern "C"
