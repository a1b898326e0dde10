#include "sampler.hpp"

#include "plan.hpp"

#if __has_include(<cupti_pmsampling.h>)
#include <map>

#include "devices.hpp"
#include "log.hpp"
#include "pm_stream.hpp"

namespace warpmeter {
namespace {

class PmSampler final : public Sampler {
 public:
  void start(CUdevice device) override {
    Record("sampler")
        .add("device", device)
        .add("metrics", plan().all("sample_metric"))
        .add("units", plan().all("sample_unit"))
        .add("time", wall_clock_ns())
        .write();
    const std::string path = log_stem() + "." + std::to_string(device) + ".samples";
    streams_.try_emplace(device, device, chip_name(device), path).first->second.start();
  }

  void pause() override {
    for (auto& entry : streams_) entry.second.stop();
  }

  void release() override { streams_.clear(); }

 private:
  std::map<CUdevice, PmStream> streams_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler() {
  return plan().all("sample_metric").empty() ? nullptr : std::make_unique<PmSampler>();
}

}  // namespace warpmeter

#else

// The plan asks for no samples from a CUPTI that has none.
std::unique_ptr<warpmeter::Sampler> warpmeter::make_sampler() { return nullptr; }

#endif
