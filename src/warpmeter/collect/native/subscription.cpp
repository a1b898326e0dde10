#include "subscription.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "costs.hpp"
#include "cupti.hpp"
#include "shapes.hpp"

namespace warpmeter {
namespace {

struct Domain {
  const CUpti_CallbackDomain id;
  const std::vector<Call> calls = classify_calls(id);
  std::vector<bool> enabled = std::vector<bool>(calls.size());
};

struct Subscription {
  // g++ 8 crashes on the braces of an aggregate with such members.
  explicit Subscription(Collector& receiver) : collector(receiver) {}

  Collector& collector;
  Domain driver{CUPTI_CB_DOMAIN_DRIVER_API}, runtime{CUPTI_CB_DOMAIN_RUNTIME_API};
  CUpti_SubscriberHandle subscriber = nullptr;
  std::atomic<bool> finished = false;
};

Subscription* subscription = nullptr;
// The program can exit while another thread starts or ends a recording.
std::mutex changing;
bool is_exiting = false;
pid_t subscribed_in = 0;

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING ||
      id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    forget_shapes();
  }
  subscription->collector.resource(id, data);
}

[[gnu::hot]] void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                       const void* payload) {
  if (subscription->finished) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    guarded([&] { on_resource(id, *static_cast<const CUpti_ResourceData*>(payload)); });
    return;
  }
  const auto& data = *static_cast<const CUpti_CallbackData*>(payload);
  const bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
  const bool enters = data.callbackSite == CUPTI_API_ENTER;
  // Of the runtime's calls, only a failure is news: the rest go on to the driver.
  if (!driver && (enters || result_of(data) == CUDA_SUCCESS)) return;
  as_collector([&] {
    const Call call = (driver ? subscription->driver : subscription->runtime).calls.at(id);
    if (enters) {
      subscription->collector.enter(call, data);
    } else {
      subscription->collector.exit(call, data);
    }
  });
}

void enable(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on) {
  const CUptiResult result =
      WM_FUNCTION(cupti, cuptiEnableCallback)(on, subscription->subscriber, domain, id);
  // A CUPTI that is newer than the driver names calls that the driver lacks, and refuses those.
  if (result != CUPTI_ERROR_INVALID_PARAMETER) {
    require(Library::cupti, "cuptiEnableCallback", result);
  }
}

void finish() {
  if (!subscription || subscription->finished) return;
  guarded([] {
    subscription->collector.finish();
    log_costs();
    log_libraries();
    Record("end").add("time", wall_clock_ns()).write();
  });
  subscription->finished = true;
}

// A forked child inherits this handler, and would hang in CUPTI, whose threads it lacks.
void finish_at_exit() {
  if (getpid() != subscribed_in) return;
  as_collector([] {
    const std::lock_guard lock(changing);
    is_exiting = true;
    finish();
  });
}

}  // namespace

void subscribe(Collector* collector) {
  subscribed_in = getpid();
  finish_first_at_exit();
  const std::lock_guard lock(changing);
  if (is_exiting) throw LoggedError();
  forget_shapes();
  subscription = new Subscription(*collector);
  WM_CALL(cupti, cuptiSubscribe, &subscription->subscriber, on_callback, nullptr);
  listen_to_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  listen_to_resource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
  finish_first_at_exit();
  collector->start();
}

void unsubscribe() {
  const std::lock_guard lock(changing);
  if (is_exiting || !subscription) return;
  finish();
  if (auto subscriber = std::exchange(subscription->subscriber, nullptr)) {
    WM_CALL(cupti, cuptiUnsubscribe, subscriber);
  }
}

void listen_to_calls(const std::function<bool(Call)>& wanted) {
  for (Domain* domain : {&subscription->driver, &subscription->runtime}) {
    for (CUpti_CallbackId id = 0; id < domain->calls.size(); ++id) {
      const bool on = domain->calls[id] != Call::other && wanted(domain->calls[id]);
      if (on != domain->enabled[id]) enable(domain->id, id, on);
      domain->enabled[id] = on;
    }
  }
}

void listen_to_resource(CUpti_CallbackId id) { enable(CUPTI_CB_DOMAIN_RESOURCE, id, true); }

void listen_to_all_resources() {
  WM_CALL(cupti, cuptiEnableDomain, 1, subscription->subscriber, CUPTI_CB_DOMAIN_RESOURCE);
}

void finish_first_at_exit() { std::atexit(finish_at_exit); }

}  // namespace warpmeter
