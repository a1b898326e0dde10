#include "arguments.hpp"

#include <cstring>
#include <map>
#include <utility>

#include "cupti.hpp"
#include "devices.hpp"
#include "log.hpp"

namespace warpmeter {
namespace {

using Describe = CUresult (*)(CUfunction, std::size_t, std::size_t* offset, std::size_t* size);

// A launch takes either a function or a context-free kernel, under the same type.
Describe describer(CUfunction function) {
  int registers = 0;
  const bool is_kernel =
      WM_FUNCTION(driver, cuFuncGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
  return reinterpret_cast<Describe>(optional_function(
      Library::driver, is_kernel ? "cuKernelGetParamInfo" : "cuFuncGetParamInfo"));
}

}  // namespace

void log_arguments(const Launch& launch) {
  const Describe describe = launch.arguments ? describer(launch.function) : nullptr;
  if (!describe) return;
  std::map<std::uint64_t, std::uint64_t> allocations;
  std::size_t offset = 0, size = 0;
  for (std::size_t i = 0; describe(launch.function, i, &offset, &size) == CUDA_SUCCESS; ++i) {
    // Any word of a structure may be a pointer.
    for (std::size_t at = 0; at + sizeof(CUdeviceptr) <= size; at += sizeof(CUdeviceptr)) {
      CUdeviceptr word = 0;
      std::memcpy(&word, static_cast<const char*>(launch.arguments[i]) + at, sizeof word);
      if (word > UINT32_MAX) allocations.insert(allocation_of(word, word));
    }
  }
  std::uint64_t bytes = 0;
  for (const auto& allocation : allocations) bytes += allocation.second;
  static auto* last = new std::map<std::uint32_t, std::uint64_t>;
  if (std::exchange((*last)[launch.shape], bytes) == bytes) return;
  Record record("arguments");
  record.add("symbol", launch.symbol).add("grid", launch.grid).add("block", launch.block);
  record.add("shared", launch.shared_bytes).add("registers", launch.registers);
  record.add("bytes", bytes).write();
}

}  // namespace warpmeter

// For what only the program's Python knows of its kernels: a whole line of the log.
extern "C" __attribute__((visibility("default"))) void warpmeter_log(const char* line) {
  warpmeter::guarded([&] { warpmeter::write_lines(line); });
}
