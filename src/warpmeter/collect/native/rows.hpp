// The rows of the log. rows/layouts.py has the same layouts, and says what the fields mean.
#pragma once

#include <array>
#include <cstdint>

#include "row_file.hpp"

namespace warpmeter {

using Xyz = std::array<std::uint32_t, 3>;

struct ShapeRow {
  static constexpr const char* kName = "shapes";
  Xyz grid, block;
  std::uint32_t symbol, shared, registers, device, id;
};

struct LaunchRow {
  static constexpr const char* kName = "launches";
  std::int64_t start, end;
  std::uint32_t call, thread, nest, tag, profiler, shape;
};

struct FormRow {
  static constexpr const char* kName = "forms";
  std::uint64_t node;
  Xyz grid, block, cluster;
  std::uint32_t symbol, registers, static_shared, dynamic_shared, local;
  std::uint32_t device, context, stream, tag, unused, id;
};

struct KernelRow {
  static constexpr const char* kName = "kernels";
  std::uint64_t start, end;
  std::uint32_t call, form;
};

struct CopyRow {
  static constexpr const char* kName = "copies";
  std::uint64_t start, end, bytes;
  std::uint32_t call, device, stream, tag, kind, from, to, whole = 1;
};

struct MemsetRow {
  static constexpr const char* kName = "memsets";
  std::uint64_t start, end, bytes;
  std::uint32_t call, device, stream, tag, unused = 0, whole = 1;
};

struct CallRow {
  static constexpr const char* kName = "calls";
  std::int64_t start, end;
  std::uint64_t allocation, allocation_bytes;
  std::uint32_t call, thread, nest, tag, profiler, symbol;
};

struct BeatRow {
  static constexpr const char* kName = "beats";
  static constexpr std::uint32_t kHandedOver = 1, kGraph = 2, kTuning = 4;
  std::int64_t start;
  std::uint32_t flags, identity;
};

struct IntervalRow {
  static constexpr const char* kName = "intervals";
  std::int64_t from, to, duration;
  std::uint32_t unused = 0, whole = 1;
};

struct NestRow {
  static constexpr const char* kName = "nests";
  std::uint64_t opening;
  std::uint32_t parent, name, unused, id;
};

struct MessageRow {
  static constexpr const char* kName = "messages";
  std::int64_t start, end;
  std::uint64_t communicator, bytes;
  std::uint32_t peer, thread, unused, symbol;
};

struct RangeRow {
  static constexpr const char* kName = "ranges";
  std::int64_t start, end;
  std::uint32_t thread, nest;
};

}  // namespace warpmeter
