#include "open_ranges.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <iterator>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "log.hpp"
#include "rows.hpp"

namespace warpmeter {
namespace {

constexpr std::uint32_t kNoThread = 0;

struct Range {
  std::uint64_t id;
  std::uint32_t thread;
  bool of_autograd;
  const void* domain;
  std::string name;
  std::int64_t start;
  // The nests that end in this range, by the nest around it. Threads see different ones.
  std::map<std::uint32_t, std::uint32_t> nests;
};
using Ranges = std::vector<Range>;

std::mutex mutex;
std::uint64_t last_id = 0;
bool recording = false;
std::uint32_t main_thread = 0;
std::atomic<std::uint64_t> changes = 0;

// A forked child, such as a data loader, must not inherit the mutex while it is held, nor write
// into its parent's log.
const int fork_handlers = pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                                         [] {
                                           recording = false;
                                           mutex.unlock();
                                         });

Ranges& ranges() {
  static auto* open = new Ranges;
  return *open;
}

// PyTorch launches a backward pass from these threads, while the caller waits in its own ranges.
bool is_autograd_thread() {
  thread_local const bool autograd = [] {
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    return std::strncmp(name, "pt_autograd", std::strlen("pt_autograd")) == 0;
  }();
  return autograd;
}

struct Logged {
  Logged() {
    for (Range& range : ranges()) range.nests.clear();
  }
  std::unordered_map<std::string, std::uint32_t> names;
  std::uint32_t last_nest = 0;
};

std::uint32_t name_id(const std::string& name) {
  auto& ids = of_this_recording<Logged>().names;
  const auto [entry, added] = ids.try_emplace(name, ids.size() + 1);
  if (added) Record("nvtx").add("id", entry->second).add("name", name).write();
  return entry->second;
}

// Of the ranges before `end`, those that a thread is inside.
std::uint32_t nest_of(std::uint32_t thread, bool inherits, Ranges::iterator end) {
  std::uint32_t& last_nest = of_this_recording<Logged>().last_nest;
  std::uint32_t nest = 0;
  for (auto range = ranges().begin(); range != end; ++range) {
    if (range->thread != thread && range->thread != kNoThread &&
        !(inherits && range->thread == main_thread)) {
      continue;
    }
    std::uint32_t& inner = range->nests[nest];
    if (!inner) append_row(NestRow{range->id, nest, name_id(range->name), 0, inner = ++last_nest});
    nest = inner;
  }
  return nest;
}

void log_range(Ranges::iterator range, std::int64_t end) {
  const std::uint32_t nest = nest_of(range->thread, range->of_autograd, std::next(range));
  append_row(RangeRow{range->start, end, range->thread, nest});
}

void open(std::uint32_t thread, const void* domain, std::string name) {
  const bool autograd = thread != kNoThread && is_autograd_thread();
  ranges().push_back({++last_id, thread, autograd, domain, std::move(name), wall_clock_ns(), {}});
  ++changes;
}

template <typename Matches>
void close_last(Matches matches) {
  const auto last = std::find_if(ranges().rbegin(), ranges().rend(), matches);
  if (last == ranges().rend()) return;
  const auto range = std::next(last).base();
  if (recording) guarded([&] { log_range(range, wall_clock_ns()); });
  ranges().erase(range);
  ++changes;
}

auto on_this_thread(const void* domain) {
  return [domain, thread = thread_id()](const Range& range) {
    return range.thread == thread && range.domain == domain;
  };
}

int depth_in(const void* domain) {
  return static_cast<int>(std::count_if(ranges().begin(), ranges().end(), on_this_thread(domain)));
}

}  // namespace

std::uint64_t start_range(std::string name) {
  const std::lock_guard lock(mutex);
  open(kNoThread, nullptr, std::move(name));
  return last_id;
}

void end_range(std::uint64_t id) {
  const std::lock_guard lock(mutex);
  close_last([id](const Range& range) { return range.id == id; });
}

int push_range(const void* domain, std::string name) {
  const std::uint32_t thread = thread_id();
  const std::lock_guard lock(mutex);
  open(thread, domain, std::move(name));
  return depth_in(domain) - 1;
}

int pop_range(const void* domain) {
  const auto matches = on_this_thread(domain);
  const std::lock_guard lock(mutex);
  const int depth = depth_in(domain) - 1;
  close_last(matches);
  return depth;
}

void record_nvtx(bool on) {
  const std::lock_guard lock(mutex);
  recording = on;
  main_thread = static_cast<std::uint32_t>(getpid());
  ++changes;
  if (on) return;
  const std::int64_t now = wall_clock_ns();
  for (auto range = ranges().begin(); range != ranges().end(); ++range) log_range(range, -now);
}

bool is_nvtx_recorded() {
  const std::lock_guard lock(mutex);
  return recording;
}

[[gnu::hot]] std::uint32_t nvtx_nest() {
  thread_local std::uint64_t changes_seen = 0;
  thread_local std::uint32_t nest = 0;
  if (changes_seen == changes) return nest;
  const std::uint32_t thread = thread_id();
  const std::lock_guard lock(mutex);
  const bool inherits = is_autograd_thread() ||
                        std::none_of(ranges().begin(), ranges().end(),
                                     [&](const Range& range) { return range.thread == thread; });
  nest = nest_of(thread, inherits, ranges().end());
  changes_seen = changes;
  return nest;
}

}  // namespace warpmeter
