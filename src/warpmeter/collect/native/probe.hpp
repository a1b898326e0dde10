// What a pass does around the program's launches.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpmeter {

// Spreads the handles of kernels and graphs out, for hashing.
constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

struct Launch {
  // Unique in the process. Records refer to a launch by it.
  std::uint32_t call = 0;
  // The same in every pass: a hash of the symbol, the shape and the occurrence.
  std::uint64_t identity = 0;
  const char* symbol = nullptr;
  std::array<unsigned, 3> grid{}, block{};
  // These tell apart an autotuner's builds of one kernel, which can share name, grid and block.
  // A graph has its fingerprint in place of registers.
  unsigned shared_bytes = 0;
  int registers = 0;
  // The number of its row among the shapes.
  std::uint32_t shape = 0;
  CUfunction function = nullptr;
  // The address of each argument. Null where they are given in another way.
  void** arguments = nullptr;
  CUcontext context = nullptr;
  CUdevice device = 0;
  // A whole CUDA graph, whose kernels run with no launch of their own.
  CUgraphExec graph = nullptr;
  // The plan asks for this launch. Launches that are only being captured are never shown.
  bool wanted = false;
  // It is the last launch of its user range.
  bool closes_range = false;
};

// Calls come one at a time, and no other launch falls between before_launch and after_launch.
// A probe that throws has its error logged and is called no more.
class Probe {
 public:
  virtual ~Probe() = default;

  virtual void before_launch(const Launch& launch) = 0;
  // `started` is false when the driver refused the launch.
  virtual void after_launch(const Launch& launch, bool started) = 0;

  // Write all that was measured and stop measuring until the next wanted launch. Comes after the
  // last wanted launch, before a stream capture, before a context may end, and at exit.
  virtual void pause() = 0;
  // Follows pause() when a context may end, and at exit: let go of every context.
  virtual void release() {}

  // The last call to a probe that threw: give back what others may be waiting for.
  virtual void abandon() {}

  // Before and after the program instantiates a graph.
  virtual void before_instantiation(CUcontext, CUdevice) {}
  virtual void after_instantiation() {}

  // The program called cuProfilerStop.
  virtual void profiler_stopped() {}

  // The one call that can come at any time, on any thread, also from within a launch.
  virtual void module_loaded(CUcontext, const void* /*cubin*/, std::size_t /*size*/) {}
};

}  // namespace warpmeter
