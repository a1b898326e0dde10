#include "xla.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "log.hpp"
#include "recording.hpp"

namespace warpmeter {
namespace {

constexpr std::uint32_t kFirstTag = 1u << 31;
// Deeper ranges count as part of the last that fits.
constexpr int kDeepest = 32;

// The title of a program, and that of one of its instructions or null.
using Titles = std::pair<const char*, const char*>;
struct Open {
  Titles titles;
  bool in_command_buffer;
};

std::atomic<const void*> xla_domain = nullptr;
std::mutex mutex;
thread_local Titles registering;
thread_local Open ranges[kDeepest + 1];
thread_local int depth = 0;

auto& texts() {
  static auto* after_title = new std::map<Titles, std::vector<const char*>>;
  return *after_title;
}

bool begins(std::string_view text, std::string_view start) { return text.rfind(start, 0) == 0; }

Open& innermost() { return ranges[std::min(depth, kDeepest)]; }

std::uint32_t tag_of(Titles titles, std::uint32_t caller) {
  struct Tags : std::map<std::pair<Titles, std::uint32_t>, std::uint32_t> {};
  auto& tags = of_this_recording<Tags>();
  const auto [entry, added] = tags.try_emplace({titles, caller}, kFirstTag + tags.size());
  if (added) {
    char folder[PATH_MAX];
    Record record("xla");
    record.add("tag", entry->second).add("texts", texts()[titles]);
    if (titles.second) record.add("program", tag_of({titles.first, nullptr}, 0));
    if (caller) record.add("caller", caller);
    if (!titles.second) record.add("folder", getcwd(folder, sizeof folder) ? folder : "");
    record.write();
  }
  return entry->second;
}

}  // namespace

void xla_registered(const void* domain, const char* text) {
  const bool is_program = begins(text, "XlaModule:#"), is_instruction = begins(text, "Thunk:#");
  if (is_program) registering = {text, nullptr}, xla_domain = domain;
  if (is_instruction) registering.second = text;
  if (!registering.first || !is_xla(domain)) return;
  const std::lock_guard lock(mutex);
  auto& own = texts()[registering];
  if (is_program || is_instruction) own.clear();
  own.push_back(text);
}

bool xla_pushed(const char* title, bool is_registered) noexcept {
  Open own = innermost();
  const bool is_hidden = own.in_command_buffer;
  if (++depth > kDeepest) return is_hidden;
  if (begins(title, "Thunk:#hlo_op=command_buffer")) {
    own = {{own.titles.first, nullptr}, true};
  } else if (begins(title, "Thunk:#")) {
    own.titles.second = is_registered ? title : nullptr;
  } else if (begins(title, "XlaModule:#")) {
    own.titles = {is_registered ? title : nullptr, nullptr};
  }
  ranges[depth] = own;
  return is_hidden;
}

bool xla_popped() noexcept {
  depth = std::max(depth - 1, 0);
  return innermost().in_command_buffer;
}

bool is_xla(const void* domain) { return domain && domain == xla_domain; }

bool follows_xla() { return xla_domain.load(std::memory_order_relaxed); }

[[gnu::hot]] std::uint32_t xla_tag(std::uint32_t caller) {
  if (!follows_xla()) return caller;
  const Titles titles = innermost().titles;
  if (!titles.first || !titles.second) return caller;
  const std::lock_guard lock(mutex);
  return tag_of(titles, caller);
}

}  // namespace warpmeter
