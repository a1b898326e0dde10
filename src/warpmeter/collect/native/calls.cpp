#include "calls.hpp"

#include <cstring>
#include <map>
#include <string>

#include "cupti.hpp"

namespace warpmeter {
namespace {

// Above the highest callback number of any version so far, which is under 1,000.
constexpr CUpti_CallbackId kCallbackNumbers = 2048;

// Faults that CUDA 12.0's header has no names for.
constexpr int kContained = 226, kTensorMemoryLeak = 721;

// Stands in for the symbol of a graph launch. Python knows it by the same name.
constexpr const char* kGraphSymbol = "(graph)";

// The leading arguments of cuLaunchKernel and cuLaunchCooperativeKernel, and those of the other
// two. CUPTI's own header of these compiles only against the cuda.h that it was made from.
struct LaunchArguments {
  CUfunction function;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  CUstream stream;
  void** arguments;
};
struct LaunchExArguments {
  const CUlaunchConfig* config;
  CUfunction function;
  void** arguments;
};
struct GraphLaunchArguments {
  CUgraphExec graph;
  CUstream stream;
};

Call classify(const std::string& name) {
  static const auto* calls = new std::map<std::string, Call>{
      {"cuLaunchKernel", Call::launch},
      {"cuLaunchCooperativeKernel", Call::launch},
      {"cuLaunchKernelEx", Call::launch_ex},
      {"cuGraphLaunch", Call::graph_launch},
      {"cuGraphInstantiate", Call::graph_instantiate},
      {"cuGraphInstantiateWithFlags", Call::graph_instantiate},
      {"cuGraphInstantiateWithParams", Call::graph_instantiate},
      {"cudaLaunchKernel", Call::runtime_launch},
      {"cudaLaunchKernelExC", Call::runtime_launch},
      {"cudaLaunchCooperativeKernel", Call::runtime_launch},
      {"cuStreamBeginCapture", Call::begin_capture},
      {"cuStreamBeginCaptureToGraph", Call::begin_capture},
      {"cuStreamBeginRecaptureToGraph", Call::begin_capture},
      {"cuStreamEndCapture", Call::end_capture},
      {"cuProfilerStart", Call::profiler_start},
      {"cuProfilerStop", Call::profiler_stop},
      {"cuCtxDestroy", Call::context_may_end},
      {"cuGreenCtxDestroy", Call::context_may_end},
      {"cuDevicePrimaryCtxRelease", Call::context_may_end},
      {"cuDevicePrimaryCtxReset", Call::context_may_end},
      {"cuCtxSynchronize", Call::synchronize},
      {"cuStreamSynchronize", Call::synchronize},
      {"cuEventSynchronize", Call::synchronize},
      {"cuMemcpy", Call::copy},
      {"cuMemcpyAsync", Call::copy},
      {"cuMemcpyHtoD", Call::copy},
      {"cuMemcpyHtoDAsync", Call::copy},
      {"cuMemcpyDtoH", Call::copy},
      {"cuMemcpyDtoHAsync", Call::copy},
      {"cuMemcpyDtoD", Call::copy},
      {"cuMemcpyDtoDAsync", Call::copy},
      {"cuMemAlloc", Call::allocate},
      {"cuMemAllocAsync", Call::allocate},
      {"cuMemAllocFromPoolAsync", Call::allocate},
      {"cuMemAllocPitch", Call::allocate_pitch},
      {"cuMemMap", Call::map},
      {"cuMemFree", Call::free},
      {"cuMemFreeAsync", Call::free},
      {"cuMemUnmap", Call::unmap},
      {"cuModuleLoad", Call::slow},
      {"cuModuleLoadData", Call::slow},
      {"cuModuleLoadDataEx", Call::slow},
      {"cuModuleLoadFatBinary", Call::slow},
      {"cuModuleGetFunction", Call::slow},
      {"cuModuleUnload", Call::slow},
      {"cuLibraryLoadData", Call::slow},
      {"cuLibraryLoadFromFile", Call::slow},
      {"cuLibraryGetModule", Call::slow},
      {"cuLibraryUnload", Call::slow},
      {"cuFuncLoad", Call::slow},
      {"cuLinkAddData", Call::slow},
      {"cuLinkAddFile", Call::slow},
      {"cuLinkComplete", Call::slow},
      {"cuGraphUpload", Call::slow},
      {"cuMemAllocHost", Call::slow},
      {"cuMemAllocManaged", Call::slow},
      {"cuMemHostAlloc", Call::slow},
      {"cuMemFreeHost", Call::slow},
      {"cuMemHostRegister", Call::slow},
      {"cuMemHostUnregister", Call::slow},
      {"cuMemCreate", Call::slow},
      {"cuMemRelease", Call::slow},
      {"cuMemSetAccess", Call::slow},
  };
  const std::size_t start = name.find_first_not_of('_');
  if (start == std::string::npos) return Call::other;
  const auto known = calls->find(name.substr(start, name.find('_', start) - start));
  if (known != calls->end()) return known->second;
  if (name.rfind("cuMemcpy", start) == start) return Call::other_copy;
  return name.rfind("cuMemset", start) == start ? Call::memset : Call::other;
}

// As GPU_FAULTS in wanted.py.
bool is_gpu_fault(int result) {
  return (result >= CUDA_ERROR_ILLEGAL_ADDRESS && result <= CUDA_ERROR_LAUNCH_FAILED) ||
         result == kContained || result == kTensorMemoryLeak;
}

}  // namespace

std::vector<Call> classify_calls(CUpti_CallbackDomain domain) {
  std::vector<Call> calls(kCallbackNumbers, Call::other);
  // Unused numbers fail below. The first always has a name, unless CUPTI can give none at all.
  const char* name = nullptr;
  WM_CALL(cupti, cuptiGetCallbackName, domain, 1, &name);
  for (CUpti_CallbackId id = 1; id < kCallbackNumbers; ++id) {
    name = nullptr;
    if (WM_FUNCTION(cupti, cuptiGetCallbackName)(domain, id, &name) == CUPTI_SUCCESS && name) {
      calls[id] = classify(name);
    }
  }
  return calls;
}

[[gnu::hot]] void log_failure(Call call, const CUpti_CallbackData& data) {
  const int result = result_of(data);
  if (result == CUDA_SUCCESS) return;
  // The runtime refuses some launches without asking the driver.
  const bool waits = call == Call::synchronize || call == Call::copy;
  if (is_launch(call) || call == Call::runtime_launch || (waits && is_gpu_fault(result))) {
    succeeded(Library::driver, data.functionName, result);
  }
}

[[gnu::hot]] CUstream read_launch(Call call, const CUpti_CallbackData& data, Launch& launch) {
  launch.call = data.correlationId;
  launch.context = data.context;
  CUstream stream = nullptr;
  if (call == Call::graph_launch) {
    const auto& arguments = *static_cast<const GraphLaunchArguments*>(data.functionParams);
    launch.graph = arguments.graph;
    launch.symbol = kGraphSymbol;
    stream = arguments.stream;
  } else if (call == Call::launch) {
    const auto& arguments = *static_cast<const LaunchArguments*>(data.functionParams);
    launch.grid = arguments.grid;
    launch.block = arguments.block;
    launch.shared_bytes = arguments.shared_bytes;
    launch.function = arguments.function;
    launch.arguments = arguments.arguments;
    stream = arguments.stream;
  } else if (const auto* config =
                 static_cast<const LaunchExArguments*>(data.functionParams)->config) {
    launch.grid = {config->gridDimX, config->gridDimY, config->gridDimZ};
    launch.block = {config->blockDimX, config->blockDimY, config->blockDimZ};
    launch.shared_bytes = config->sharedMemBytes;
    launch.function = arguments_of<LaunchExArguments>(data).function;
    launch.arguments = arguments_of<LaunchExArguments>(data).arguments;
    stream = config->hStream;
  }
  if (!launch.graph) launch.symbol = data.symbolName ? data.symbolName : "";
  return !stream && std::strstr(data.functionName, "_ptsz") ? CU_STREAM_PER_THREAD : stream;
}

}  // namespace warpmeter
