#include "shapes.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include "devices.hpp"
#include "log.hpp"
#include "rows.hpp"

namespace warpmeter {
namespace {

// A framework's own work empties the caches between two launches of a shape. So all that
// recognises one fits a cache line, and the symbol is known by its address, not by its text.
struct alignas(64) Recent {
  CUfunction function;
  const char* symbol;
  Xyz grid, block;
  std::uint32_t shared_bytes;
  CUdevice device;
  unsigned generation;
  int registers;
  std::uint32_t id;
};
static_assert(sizeof(Recent) == 64);

struct Kernel {
  std::string symbol;
  unsigned generation;
  int registers;
  std::uint32_t symbol_id;
  std::map<std::tuple<Xyz, Xyz, std::uint32_t>, std::uint32_t> shape_ids;
};

struct Known {
  std::map<std::pair<std::uintptr_t, CUdevice>, Kernel> kernels;
  std::uint32_t last_id = 0;
};

// A model's step has a few hundred shapes.
constexpr int kRecentBits = 10;

thread_local Recent recents[1 << kRecentBits];
std::atomic<unsigned> generation = 0;
std::mutex mutex;

// A graph has no function, and is known by its fingerprint.
std::uintptr_t key_of(const Launch& launch) {
  return launch.graph ? static_cast<std::uintptr_t>(launch.registers)
                      : reinterpret_cast<std::uintptr_t>(launch.function);
}

Recent& slot_of(const Launch& launch) {
  std::uint64_t hash = key_of(launch) + launch.shared_bytes;
  for (int i = 0; i < 3; ++i) hash = hash * kGoldenRatio + launch.grid[i] * 1025 + launch.block[i];
  return recents[hash * kGoldenRatio >> (64 - kRecentBits)];
}

bool is_of(const Recent& shape, const Launch& launch) {
  return std::tie(shape.function, shape.symbol, shape.grid, shape.block, shape.shared_bytes,
                  shape.device) == std::tie(launch.function, launch.symbol, launch.grid,
                                            launch.block, launch.shared_bytes, launch.device) &&
         shape.generation == generation && (!launch.graph || shape.registers == launch.registers);
}

Kernel& kernel_of(const Launch& launch) {
  Kernel& kernel = of_this_recording<Known>().kernels[{key_of(launch), launch.device}];
  const unsigned now = generation;
  if (!kernel.symbol_id || kernel.generation != now || kernel.symbol != launch.symbol) {
    const int registers =
        launch.graph ? launch.registers : registers_of(launch.function, launch.device);
    kernel = {launch.symbol, now, registers, symbol_id(launch.symbol), {}};
  }
  return kernel;
}

[[gnu::cold]] Recent look_up(const Launch& launch) {
  const std::lock_guard lock(mutex);
  std::uint32_t& last_id = of_this_recording<Known>().last_id;
  Kernel& kernel = kernel_of(launch);
  std::uint32_t& id = kernel.shape_ids[{launch.grid, launch.block, launch.shared_bytes}];
  if (!id) {
    append_row(ShapeRow{launch.grid, launch.block, kernel.symbol_id, launch.shared_bytes,
                        static_cast<std::uint32_t>(kernel.registers),
                        static_cast<std::uint32_t>(launch.device), ++last_id});
    id = last_id;
  }
  return {launch.function,   launch.symbol,       launch.grid,
          launch.block,      launch.shared_bytes, launch.device,
          kernel.generation, kernel.registers,    id};
}

}  // namespace

[[gnu::hot]] void prefetch_shape(const Launch& launch) { __builtin_prefetch(&slot_of(launch)); }

[[gnu::hot]] std::uint32_t shape_id(Launch& launch) {
  Recent& shape = slot_of(launch);
  if (!is_of(shape, launch)) shape = look_up(launch);
  launch.registers = shape.registers;
  return shape.id;
}

void forget_shapes() { ++generation; }

}  // namespace warpmeter
