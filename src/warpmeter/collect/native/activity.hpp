// Times of kernels, copies and memsets, from the Activity API.
#pragma once

#include <cstdint>

namespace warpmeter {

void prepare_activity();
void enable_activity();
// Work that is under way still gets its records.
void disable_activity();
// Writes the records of finished work.
void flush_activity();
// Also those of work that has not finished.
void flush_all_activity();
// The highest number of a call whose kernel has been written.
std::uint32_t latest_traced_call();

}  // namespace warpmeter
