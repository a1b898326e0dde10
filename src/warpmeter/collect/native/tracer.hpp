// The collector of the timing pass. It logs what the program does within the window, and stops none
// of it: a launch of a recent shape costs no formatting, no lock and no question to the driver.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "beats.hpp"
#include "collector.hpp"
#include "contexts.hpp"
#include "graphs.hpp"
#include "memory.hpp"
#include "plan.hpp"
#include "sampler.hpp"
#include "stream_captures.hpp"
#include "window.hpp"

namespace warpmeter {

class Tracer final : public Collector {
 public:
  void start() override;
  void enter(Call call, const CUpti_CallbackData& data) override;
  void exit(Call call, const CUpti_CallbackData& data) override;
  void resource(CUpti_CallbackId id, const CUpti_ResourceData& data) override;
  void finish() override;

  void wait_until_over();

 private:
  void enter_launch(Call call, const CUpti_CallbackData& data);
  void exit_launch(const CUpti_CallbackData& data);
  void enter_host_call(Call call, const CUpti_CallbackData& data);
  void exit_host_call(Call call, const CUpti_CallbackData& data);
  CUdevice first_use(CUcontext context);
  void steer(Call call, CUcontext context);
  void keep_time();

  // These need the mutex.
  void open(bool cut);
  void close(bool cut);
  void end(bool cut);
  void sample(CUdevice device);
  void settle();
  void release();
  void await_records();
  void choose_callbacks();

  // The collector came into a program that was running already.
  const bool attached_ = plan().number("attached");
  const bool replayed_ = plan().number("replayed");
  std::mutex mutex_;
  Window window_;
  std::unique_ptr<Sampler> sampler_;
  std::set<CUdevice> sampled_;
  std::condition_variable wake_;
  std::thread timekeeper_;
  bool listens_to_all_ = false;

  std::atomic<bool> recording_ = false;
  // Launches are beats: while recording, and `untraced_` in a pause.
  std::atomic<bool> following_ = window_.is_steered(), untraced_ = false;
  Beats beats_;
  std::atomic<std::uint32_t> latest_call_ = 0;
  Contexts contexts_;
  StreamCaptures captures_;
  Graphs graphs_;
  DeviceMemory memory_;
  // A short program can crash before the first periodic flush, so its first waits flush too.
  std::atomic<int> early_flushes_ = 8;
  // Counts calls of cuProfilerStart, and is that count until the next cuProfilerStop, else 0.
  std::uint32_t profiler_starts_ = 0;
  std::atomic<std::uint32_t> profiler_ = 0;
  // The time spent in here, and in the tagger, on a sample of the launches.
  std::atomic<std::int64_t> own_ns_ = 0, own_launches_ = 0;
};

}  // namespace warpmeter
