// Empties a device's sample buffer into a file, in constant memory.
//
// Decoding takes about one core, and gets only the time that the program leaves unused. Any more
// would hold up a team of threads that expects every core, such as OpenMP's, at each of its
// barriers. Where too little is left, sampling pauses until the decoding has caught up.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "pm_file.hpp"
#include "pm_session.hpp"

namespace warpmeter {

class PmStream {
 public:
  // Sets the hardware up, which takes a third of a second.
  PmStream(CUdevice device, const std::string& chip, const std::string& path);
  ~PmStream();

  // Sampling has begun when it returns.
  void start();
  // Writes all that was sampled.
  void stop();

 private:
  void configure();
  void start_hardware();
  void run();
  std::future<std::optional<std::size_t>> drain_in_spare_time();
  // Decodes what the hardware has written, and gives the number of samples. None if some were lost.
  std::optional<std::size_t> drain();
  void evaluate(Bytes& image, std::vector<Span> spans);
  void finish_evaluating();

  const CUdevice device_;
  const std::vector<std::string> names_;
  const bool by_cycles_;
  // One for each thread that evaluates.
  std::vector<PmMetrics> metrics_;
  Bytes config_;
  std::optional<PmSession> session_;
  std::int64_t interval_ns_;
  // The buffer holds the samples since then.
  std::chrono::steady_clock::time_point drained_;

  // How many samples an image holds.
  std::size_t room_ = 0;
  // Copying it takes a third of the time that CUPTI takes to empty an image, and any thread may.
  Bytes empty_image_;
  // One is decoded into while the other is evaluated and emptied.
  std::array<Bytes, 2> images_;
  std::size_t turn_ = 0;
  PmFile file_;
  std::int64_t samples_ = 0, decode_ns_ = 0;
  std::size_t largest_backlog_ = 0, pauses_ = 0;
  std::future<void> evaluating_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace warpmeter
