// Calls into CUPTI, NVPerf and the driver.
//
// The libraries are opened by path and never linked. So the version that the plan names is the one
// that runs, even in a process that brings its own.
#pragma once

#include <cuda.h>
#include <cupti_result.h>

// The legacy Profiler API and NVPerf are deprecated, and still part of the matrix.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace warpmeter {

enum class Library { cupti, nvperf, driver };

// Null where the library is too old to have it.
void* optional_function(Library library, const char* name);
// Throws, after logging, when the library or the function is missing.
void* find_function(Library library, const char* name);

// Logs a failure and returns whether the call succeeded.
bool succeeded(Library library, const char* call, int result);
// Logs a failure and throws.
void require(Library library, const char* call, int result);

// Writes the `libraries` record: the API version, and any other copies that the process loaded.
void log_libraries();

// Initialises the profiler APIs, once.
void initialize_profiler();

// Makes a context current for a while.
class CurrentContext {
 public:
  explicit CurrentContext(CUcontext context);
  ~CurrentContext();
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
};

}  // namespace warpmeter

#define WM_NAME_(name) #name
// Expands first, since cuda.h renames functions to their current version (cuCtxPushCurrent_v2).
#define WM_NAME(name) WM_NAME_(name)

// The function itself: WM_FUNCTION(cupti, cuptiGetVersion)(&version).
#define WM_FUNCTION(library, name)                                                 \
  ([] {                                                                            \
    static const auto function = reinterpret_cast<decltype(&name)>(                \
        ::warpmeter::find_function(::warpmeter::Library::library, WM_NAME(name))); \
    return function;                                                               \
  }())

// A call whose failure is logged. WM_CALL then throws, and WM_TRY gives false.
#define WM_CALL(library, name, ...)                          \
  ::warpmeter::require(::warpmeter::Library::library, #name, \
                       WM_FUNCTION(library, name)(__VA_ARGS__))
#define WM_TRY(library, name, ...)                             \
  ::warpmeter::succeeded(::warpmeter::Library::library, #name, \
                         WM_FUNCTION(library, name)(__VA_ARGS__))

// Declares a zeroed parameter struct with its size filled in.
#define WM_PARAMS(Type, variable) \
  Type variable{};                \
  variable.structSize = Type##_STRUCT_SIZE
