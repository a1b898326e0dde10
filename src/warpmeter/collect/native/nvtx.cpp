// NVTX's entry points. It loads the collector through NVTX_INJECTION64_PATH, which can be long
// before CUDA starts.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <codecvt>
#include <cstring>
#include <locale>
#include <mutex>
#include <set>
#include <string>

#include "log.hpp"
#include "nccl.hpp"
#include "open_ranges.hpp"
#include "xla.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // <codecvt> has no successor

namespace warpmeter {
namespace {

std::mutex mutex;

std::string narrow(const char* text) { return text ? text : ""; }

std::string narrow(const wchar_t* text) {
  return text ? std::wstring_convert<std::codecvt_utf8<wchar_t>>("?").to_bytes(text) : "";
}

std::string narrow(const nvtxEventAttributes_t* event) {
  switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return narrow(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return narrow(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return narrow(reinterpret_cast<const char*>(event->message.registered));
    default:
      return "";
  }
}

// A registered string's or a domain's handle is the address of its text.
template <typename Text>
const char* intern(Text text) noexcept {
  static auto* texts = new std::set<std::string>;
  const char* handle = nullptr;
  guarded([&] {
    const std::lock_guard lock(mutex);
    handle = texts->insert(narrow(text)).first->c_str();
  });
  return handle;
}

template <typename Text>
const char* register_string(nvtxDomainHandle_t domain, Text text) noexcept {
  const char* handle = intern(text);
  if (handle) guarded([&] { xla_registered(domain, handle); });
  return handle;
}

// NCCL's ranges are none of the program's. They tell what its kernels send.
bool is_nccl(nvtxDomainHandle_t domain) {
  return domain && std::strcmp(reinterpret_cast<const char*>(domain), "NCCL") == 0;
}

template <typename Text>
nvtxRangeId_t start_in(nvtxDomainHandle_t domain, Text text) noexcept {
  nvtxRangeId_t id = 0;
  if (!is_nccl(domain)) guarded([&] { id = start_range(narrow(text)); });
  return id;
}

template <typename Text>
int push_in(nvtxDomainHandle_t domain, Text text) noexcept {
  int depth = 0;
  guarded([&] { depth = push_range(domain, narrow(text)); });
  return depth;
}

// As nvToolsExtPayload.h has them, which CUDA 12 lacks.
constexpr auto kExtendedPayload = static_cast<std::int32_t>(0xDFBD0009);
struct Payload {
  std::uint64_t schema;
  std::size_t size;
  const void* data;
};

int push_event(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) noexcept {
  if (is_xla(domain) && event) {
    const bool registered = event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
    const bool is_text = registered || event->messageType == NVTX_MESSAGE_TYPE_ASCII;
    const char* title = is_text && event->message.ascii ? event->message.ascii : "";
    if (xla_pushed(title, registered)) return 0;
  }
  if (!is_nccl(domain)) return push_in(domain, event);
  Payload payload{};
  if (event && event->payloadType == kExtendedPayload && event->payload.ullValue) {
    payload = *reinterpret_cast<const Payload*>(event->payload.ullValue);
  }
  guarded([&] { nccl_call_begins(narrow(event).c_str(), payload.data, payload.size); });
  return 0;
}

void end_in(nvtxDomainHandle_t, nvtxRangeId_t id) noexcept {
  guarded([&] { end_range(id); });
}

int pop_in(nvtxDomainHandle_t domain) noexcept {
  if (is_xla(domain) && xla_popped()) return 0;
  int depth = 0;
  guarded([&] { is_nccl(domain) ? nccl_call_ends() : void(depth = pop_range(domain)); });
  return depth;
}

template <typename Text>
nvtxRangeId_t start(Text text) noexcept {
  return start_in(nullptr, text);
}
template <typename Text>
int push(Text text) noexcept {
  return push_in(nullptr, text);
}
void end(nvtxRangeId_t id) noexcept { end_in(nullptr, id); }
int pop() noexcept { return pop_in(nullptr); }

class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (!callbacks.GetModuleFunctionTable(module, &table_, &size_)) size_ = 0;
  }

  template <typename Function>
  void set(unsigned index, Function* function) const {
    if (index < size_ && table_[index]) {
      *table_[index] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

void attach(const NvtxExportTableCallbacks& callbacks) {
  using Event = const nvtxEventAttributes_t*;
  const FunctionTable core(callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangeStartEx, start<Event>);
  core.set(NVTX_CBID_CORE_RangeStartA, start<const char*>);
  core.set(NVTX_CBID_CORE_RangeStartW, start<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangeEnd, end);
  core.set(NVTX_CBID_CORE_RangePushEx, push<Event>);
  core.set(NVTX_CBID_CORE_RangePushA, push<const char*>);
  core.set(NVTX_CBID_CORE_RangePushW, push<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangePop, pop);

  const FunctionTable domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_event);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<const wchar_t*>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, intern<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, intern<const wchar_t*>);
}

}  // namespace
}  // namespace warpmeter

// Each library that uses NVTX calls this once, with its own function tables.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_export_table) {
  using warpmeter::mutex;
  // A forked child, such as a data loader, must not inherit the mutex while it is held.
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  const void* callbacks = get_export_table(NVTX_ETID_CALLBACKS);
  if (callbacks) warpmeter::attach(*static_cast<const NvtxExportTableCallbacks*>(callbacks));
  return callbacks != nullptr;
}
