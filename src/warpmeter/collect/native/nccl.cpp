#include "nccl.hpp"

#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include "log.hpp"
#include "open_ranges.hpp"
#include "rows.hpp"

namespace warpmeter {
namespace {

// The start of each payload. Early releases of NCCL leave the communicator out.
struct Arguments {
  std::uint64_t communicator, bytes;
  std::uint32_t peer;
};

struct Message {
  const char* name;
  Arguments arguments;
};

// Within a group, the calls launch nothing until the last ncclGroupEnd.
struct Calls {
  int groups = 0, depth = 0;
  std::int64_t start = 0;
  std::vector<Message> waiting;
};
thread_local Calls calls;

}  // namespace

void nccl_call_begins(const char* name, const void* payload, std::size_t size) {
  // Each with the size of its payload.
  static const auto* sizes = new std::map<std::string_view, std::size_t>{
      {"ncclAllGather", 16}, {"ncclAlltoAll", 16}, {"ncclAllReduce", 24}, {"ncclReduceScatter", 24},
      {"ncclBroadcast", 24}, {"ncclReduce", 24},   {"ncclGather", 24},    {"ncclScatter", 24},
      {"ncclSend", 24},      {"ncclRecv", 24},
  };
  if (calls.depth) return void(++calls.depth);
  const auto known = sizes->find(name);
  if (std::strcmp(name, "ncclGroupStart") == 0) return void(++calls.groups);
  if (std::strcmp(name, "ncclGroupEnd") == 0) {
    calls.groups -= calls.groups > 0;
  } else if (known == sizes->end()) {
    // Some of these end through an extension of NVTX that is not followed.
    return;
  } else if (const std::size_t lacks = known->second - size; payload && !(lacks & ~8UL)) {
    Arguments arguments{};
    std::memcpy(reinterpret_cast<char*>(&arguments) + lacks, payload, size);
    calls.waiting.push_back({known->first.data(), arguments});
  }
  calls.depth = 1;
  calls.start = wall_clock_ns();
}

void nccl_call_ends() {
  if (!calls.depth || --calls.depth || calls.groups) return;
  const std::int64_t end = wall_clock_ns();
  std::vector<Message> messages;
  messages.swap(calls.waiting);
  if (!is_nvtx_recorded()) return;
  for (const auto& [name, given] : messages) {
    append_row(MessageRow{calls.start, end, given.communicator, given.bytes, given.peer,
                          thread_id(), 0, symbol_id(name)});
  }
}

}  // namespace warpmeter
