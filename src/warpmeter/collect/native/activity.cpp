#include "activity.hpp"

#include <cupti_activity.h>
#include <cupti_version.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string>
#include <unordered_map>

#include "cupti.hpp"
#include "log.hpp"
#include "rows.hpp"
#include "tags.hpp"

namespace warpmeter {
namespace {

// About 5,000 kernels. A buffer is handed over only once all its work has finished, so a larger one
// would lose more in a crash.
constexpr std::size_t kBufferBytes = 1 << 20;

constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                         CUPTI_ACTIVITY_KIND_MEMSET};

// Later versions of these records only append fields.
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
using PeerCopy = CUpti_ActivityMemcpyPtoP4;
using Memset = CUpti_ActivityMemset4;

// Buffers can come on several threads.
std::mutex mutex;

struct Latest {
  std::uint32_t call = 0;
};

template <typename... Sizes>
Xyz xyz(Sizes... sizes) {
  return {static_cast<std::uint32_t>(sizes)...};
}

std::uint32_t form_id(const Kernel& kernel) {
  struct Ids : std::unordered_map<std::string, std::uint32_t> {};
  Ids& ids = of_this_recording<Ids>();
  static auto* key = new std::string;
  FormRow form{kernel.graphNodeId,
               xyz(kernel.gridX, kernel.gridY, kernel.gridZ),
               xyz(kernel.blockX, kernel.blockY, kernel.blockZ),
               xyz(kernel.clusterX, kernel.clusterY, kernel.clusterZ),
               symbol_id(kernel.name ? kernel.name : ""),
               kernel.registersPerThread,
               static_cast<std::uint32_t>(kernel.staticSharedMemory),
               static_cast<std::uint32_t>(kernel.dynamicSharedMemory),
               kernel.localMemoryPerThread,
               kernel.deviceId,
               kernel.contextId,
               kernel.streamId,
               tag_of_node(kernel.graphNodeId),
               0,
               0};
  key->assign(reinterpret_cast<const char*>(&form), sizeof form);
  const auto [entry, added] = ids.try_emplace(*key, ids.size() + 1);
  form.id = entry->second;
  if (added) append_row(form);
  return form.id;
}

template <typename Activity>
void log_copy(const Activity& copy) {
  append_row(CopyRow{copy.start, copy.end, copy.bytes, copy.correlationId, copy.deviceId,
                     copy.streamId, tag_of_node(copy.graphNodeId), copy.copyKind, copy.srcKind,
                     copy.dstKind});
}

void log_activity(const CUpti_Activity* activity) {
  if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = *reinterpret_cast<const Kernel*>(activity);
    append_row(KernelRow{kernel.start, kernel.end, kernel.correlationId, form_id(kernel)});
    std::uint32_t& latest = of_this_recording<Latest>().call;
    latest = std::max(latest, kernel.correlationId);
  } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    log_copy(*reinterpret_cast<const Copy*>(activity));
  } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    log_copy(*reinterpret_cast<const PeerCopy*>(activity));
  } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const auto& set = *reinterpret_cast<const Memset*>(activity);
    append_row(MemsetRow{set.start, set.end, set.bytes, set.correlationId, set.deviceId,
                         set.streamId, tag_of_node(set.graphNodeId)});
  }
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *size = *buffer ? kBufferBytes : 0;
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                          std::size_t, std::size_t filled) {
  guarded([&] {
    std::unique_lock lock(mutex);
    CUpti_Activity* activity = nullptr;
    const auto next = WM_FUNCTION(cupti, cuptiActivityGetNextRecord);
    CUptiResult last = CUPTI_SUCCESS;
    while (filled && (last = next(buffer, filled, &activity)) == CUPTI_SUCCESS) {
      log_activity(activity);
    }
    lock.unlock();

    std::size_t dropped = 0;
    WM_CALL(cupti, cuptiActivityGetNumDroppedRecords, context, stream, &dropped);
    // Any other ending is an incomplete record, which hides the rest of the buffer.
    if (filled && last != CUPTI_ERROR_MAX_LIMIT_REACHED) ++dropped;
    if (dropped) Record("dropped").add("records", dropped).write();
  });
  std::free(buffer);
}

}  // namespace

void prepare_activity() {
  WM_CALL(cupti, cuptiActivityRegisterCallbacks, give_buffer, take_buffer);
}

void enable_activity() {
  for (const auto kind : kKinds) WM_CALL(cupti, cuptiActivityEnable, kind);
}

void flush_activity() { WM_TRY(cupti, cuptiActivityFlushAll, 0); }

void disable_activity() {
  for (const auto kind : kKinds) WM_TRY(cupti, cuptiActivityDisable, kind);
}

void flush_all_activity() {
  WM_CALL(cupti, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

std::uint32_t latest_traced_call() {
  const std::lock_guard lock(mutex);
  return of_this_recording<Latest>().call;
}

}  // namespace warpmeter
