// What NCCL tells of its calls in its own NVTX domain. Safe on any thread.
#pragma once

#include <cstddef>

namespace warpmeter {

// `name` is that of NCCL's function. `payload` holds its arguments, or is null.
void nccl_call_begins(const char* name, const void* payload, std::size_t size);
void nccl_call_ends();

}  // namespace warpmeter
