// The entry points. The driver loads the collector through CUDA_INJECTION64_PATH, in cuInit. To
// attach, warpmeter has the program load it, with no plan.
#include <unistd.h>

#include <cstdlib>

#include "counters.hpp"
#include "counting.hpp"
#include "devices.hpp"
#include "files.hpp"
#include "log.hpp"
#include "pc_sampling.hpp"
#include "plan.hpp"
#include "row_file.hpp"
#include "sass_metrics.hpp"
#include "standby.hpp"
#include "subscription.hpp"
#include "tracer.hpp"

namespace warpmeter {
namespace {

constexpr const char* kStat = "/proc/self/stat";

bool started = false;

int find_rank() {
  for (const std::string& variable : plan().all("rank_variable")) {
    if (const char* rank = std::getenv(variable.c_str())) return std::atoi(rank);
  }
  return -1;
}

// When the process was forked, in clock ticks since boot: field 22 of its stat file. The second
// field is its name in brackets, which can hold spaces.
long long fork_time() {
  if (access(kStat, R_OK) != 0) return 0;
  const Bytes bytes = read_file(kStat);
  const std::string stat(bytes.begin(), bytes.end());
  std::size_t before = stat.rfind(") ") + 1;
  for (int field = 3; field < 22 && before != stat.npos; ++field)
    before = stat.find(' ', before + 1);
  return before == stat.npos ? 0 : std::atoll(stat.c_str() + before);
}

Collector* make_collector(const std::string& kind, int rank) {
  if (kind == "counters") return new Counting(make_counter_probe(), rank);
  if (kind == "sass") return new Counting(make_sass_probe(), rank);
  if (kind == "sampling") return new Counting(make_sampling_probe(), rank);
  return new Tracer;
}

int log_process() {
  const int rank = find_rank();
  Record process("process");
  if (rank >= 0) process.add("rank", rank);
  process.add("pid", getpid()).add("forked", fork_time()).add("time", wall_clock_ns()).write();
  log_launcher();
  return rank;
}

void start() {
  const int rank = log_process();
  started = true;
  subscribe(make_collector(plan().text("kind"), rank));
}

void record() {
  as_collector([] {
    log_process();
    Tracer& tracer = of_this_recording<Tracer>();
    subscribe(&tracer);
    tracer.wait_until_over();
  });
  as_collector(unsubscribe);
  as_collector(RowFile::close_all);
}

bool has_plan() { return std::getenv("WARPMETER_PLAN"); }

[[gnu::constructor]] void loaded() {
  if (!has_plan()) stand_by(record);
}

}  // namespace
}  // namespace warpmeter

// Succeeds whatever happens, so that the program runs on. Failures are in the log.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace warpmeter;
  // A forked child has the library, and lacks its thread.
  loaded();
  if (has_plan() && !started) as_collector(start);
  return 1;
}
