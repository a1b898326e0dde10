// Which of XLA's instructions a thread is running or adding to a graph. XLA says so in NVTX.
//
// As it loads a program it registers a title for it and for each instruction, and after each title
// that one's text and source lines. An `xla` record holds those, and gives the instruction a tag.
#pragma once

#include <cstdint>

namespace warpmeter {

// `text` must last as long as the process.
void xla_registered(const void* domain, const char* text);
bool is_xla(const void* domain);

// For the ranges of XLA's domain. Only a registered title is kept. Both are true for a range inside
// a command buffer: XLA passes through hundreds in each step, as it only renews a graph's
// addresses.
bool xla_pushed(const char* title, bool is_registered) noexcept;
bool xla_popped() noexcept;

bool follows_xla();
// It has the top bit set, and stands for a tagger's tag too. Outside any instruction it is that.
std::uint32_t xla_tag(std::uint32_t caller);

}  // namespace warpmeter
