#include "cupti.hpp"

#include <cupti_profiler_target.h>
#include <cupti_version.h>
#include <dlfcn.h>
#include <link.h>

#include <string>
#include <vector>

#include "log.hpp"
#include "plan.hpp"

namespace warpmeter {
namespace {

void* open_library(const std::string& path) {
  if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return handle;
  log_error("dlopen", 0, dlerror());
  throw LoggedError();
}

void* handle(Library library) {
  if (library == Library::driver) {
    static void* driver = open_library("libcuda.so.1");
    return driver;
  }
  // libcupti asks for its NVPerf libraries by bare name, and gets whichever are loaded by then.
  [[maybe_unused]] static void* target = open_library(plan().text("libnvperf_target"));
  static void* host = open_library(plan().text("libnvperf_host"));
  static void* cupti = open_library(plan().text("libcupti"));
  return library == Library::cupti ? cupti : host;
}

std::string result_name(Library library, int result) {
  const char* name = nullptr;
  if (library == Library::cupti) {
    WM_FUNCTION(cupti, cuptiGetResultString)(static_cast<CUptiResult>(result), &name);
  } else if (library == Library::driver) {
    WM_FUNCTION(driver, cuGetErrorName)(static_cast<CUresult>(result), &name);
  }
  return name ? name : "";
}

int add_loaded_path(dl_phdr_info* info, std::size_t, void* paths) {
  static_cast<std::vector<std::string>*>(paths)->emplace_back(info->dlpi_name);
  return 0;
}

bool is_pinned(const std::string& path) {
  void* loaded = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const bool pinned = loaded == handle(Library::cupti) || loaded == handle(Library::nvperf);
  if (loaded) dlclose(loaded);
  return pinned;
}

}  // namespace

void* optional_function(Library library, const char* name) { return dlsym(handle(library), name); }

void* find_function(Library library, const char* name) {
  if (void* function = optional_function(library, name)) return function;
  log_error(name, CUPTI_ERROR_API_NOT_IMPLEMENTED, "CUPTI_ERROR_API_NOT_IMPLEMENTED");
  throw LoggedError();
}

bool succeeded(Library library, const char* call, int result) {
  if (result != 0) log_error(call, result, result_name(library, result));
  return result == 0;
}

void require(Library library, const char* call, int result) {
  if (!succeeded(library, call, result)) throw LoggedError();
}

void log_libraries() {
  std::uint32_t version = 0;
  WM_CALL(cupti, cuptiGetVersion, &version);
  std::vector<std::string> loaded, others;
  dl_iterate_phdr(add_loaded_path, &loaded);
  for (const std::string& path : loaded) {
    const bool related = path.find("/libcupti.so") != std::string::npos ||
                         path.find("/libnvperf_host.so") != std::string::npos;
    if (related && !is_pinned(path)) others.push_back(path);
  }
  Record("libraries")
      .add("api_version", version)
      .add("header_version", CUPTI_API_VERSION)
      .add("nvperf_pinned", is_pinned("libnvperf_host.so"))
      .add("others", others)
      .write();
}

void initialize_profiler() {
  [[maybe_unused]] static const bool initialized = [] {
    WM_PARAMS(CUpti_Profiler_Initialize_Params, params);
    WM_CALL(cupti, cuptiProfilerInitialize, &params);
    return true;
  }();
}

CurrentContext::CurrentContext(CUcontext context) { WM_CALL(driver, cuCtxPushCurrent, context); }

CurrentContext::~CurrentContext() {
  guarded([] {
    CUcontext popped = nullptr;
    WM_CALL(driver, cuCtxPopCurrent, &popped);
  });
}

}  // namespace warpmeter
