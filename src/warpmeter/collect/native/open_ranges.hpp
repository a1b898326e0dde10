// The NVTX ranges that are open. Safe on any thread.
#pragma once

#include <cstdint>
#include <string>

namespace warpmeter {

// These ranges belong to the process.
std::uint64_t start_range(std::string name);
void end_range(std::uint64_t id);

// These belong to the thread. Each gives the range's depth in its domain, from 0, or -1 for none.
int push_range(const void* domain, std::string name);
int pop_range(const void* domain);

// While this is on, a range is logged when it ends. Those still open at the last are logged too.
void record_nvtx(bool on);
bool is_nvtx_recorded();

// The number of the ranges around a call on this thread, or 0 for none. It takes a lock only after
// a range has begun or ended.
std::uint32_t nvtx_nest();

}  // namespace warpmeter
