// Puts the trial's code back on PYTHONPATH, where a launch script has replaced that variable.
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

__attribute__((constructor)) void restore_python_path() {
  const char* own = getenv("WARPMETER_TRIAL_STARTUP");
  const char* given = getenv("PYTHONPATH");
  if (!own || (given && strstr(given, own))) return;
  char* whole = nullptr;
  if (asprintf(&whole, "%s%s%s", own, given && *given ? ":" : "", given ? given : "") > 0)
    setenv("PYTHONPATH", whole, 1);
  free(whole);
}

}  // namespace
