// The least that times a program's kernels through CUPTI: it asks for their records, and throws
// them away unread. KERNEL_TRACING_CUPTI names the library.
#include <cupti_activity.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>

#define FUNCTION(name) reinterpret_cast<decltype(&name)>(dlsym(cupti, #name))

namespace {

constexpr std::size_t kBufferBytes = 1 << 20;

void CUPTIAPI give(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *size = kBufferBytes;
  *most_records = 0;
}

void CUPTIAPI take(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
  std::free(buffer);
}

}  // namespace

// It aborts if tracing does not start, or the benchmark would time a bare program as a traced one.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  void* cupti = dlopen(std::getenv("KERNEL_TRACING_CUPTI"), RTLD_LAZY);
  if (!cupti || FUNCTION(cuptiActivityRegisterCallbacks)(give, take) != CUPTI_SUCCESS ||
      FUNCTION(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS) {
    std::abort();
  }
  return 1;
}
