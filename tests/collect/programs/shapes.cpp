// The collector's table of shapes and its files of rows, with no driver behind them.
// Usage: shapes STEM SCENE
#include "shapes.hpp"

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "devices.hpp"
#include "log.hpp"
#include "rows.hpp"

namespace {
std::string stem;
std::atomic<int> questions = 0;
}  // namespace

namespace warpmeter {
const std::string& log_stem() { return stem; }
std::uint32_t symbol_id(const char* symbol) { return symbol[0]; }
// Each answer differs, which shows when the driver was asked.
int registers_of(CUfunction, CUdevice) { return ++questions; }
}  // namespace warpmeter

using namespace warpmeter;

namespace {

Launch kernel(const char* symbol, unsigned blocks) {
  Launch launch;
  launch.function = reinterpret_cast<CUfunction>(0x1000);
  launch.symbol = symbol;
  launch.grid = {blocks, 1, 1};
  launch.block = {32, 1, 1};
  return launch;
}

Launch graph(int fingerprint) {
  Launch launch;
  launch.graph = reinterpret_cast<CUgraphExec>(0x2000);
  launch.symbol = "g";
  launch.registers = fingerprint;
  return launch;
}

void show(Launch launch) {
  const std::uint32_t id = shape_id(launch);
  std::printf("%u:%d ", id, launch.registers);
}

void changes() {
  const std::string elsewhere = "a";
  Launch other_device = kernel("a", 1), shared = kernel("a", 1);
  other_device.device = 1;
  shared.shared_bytes = 8;
  for (const Launch& launch : {kernel("a", 1), kernel("a", 1), kernel(elsewhere.c_str(), 1),
                               kernel("a", 2), shared, other_device, kernel("a", 1)}) {
    show(launch);
  }
  forget_shapes();
  for (const Launch& launch : {kernel("a", 1), kernel("b", 1), graph(70), graph(80), graph(70)}) {
    show(launch);
  }
}

// Four threads each go ten times through more shapes than they can remember.
void crowd() {
  std::atomic<int> running = 4;
  std::vector<std::thread> threads;
  for (std::uint32_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&running, thread] {
      for (unsigned i = 0; i < 50'000; ++i) {
        Launch launch = kernel("a", 1 + i % 5000);
        append_row(LaunchRow{-1, -1, launch.grid[0], thread, 0, 0, 0, shape_id(launch)});
      }
      --running;
    });
  }
  while (running) file_of<LaunchRow>().touch_ahead();
  for (std::thread& thread : threads) thread.join();
  std::printf("%d", questions.load());
}

}  // namespace

int main(int, char** argv) {
  stem = argv[1];
  std::string(argv[2]) == "crowd" ? crowd() : changes();
}
