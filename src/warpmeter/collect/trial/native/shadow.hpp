// Where a trial's files really are. What it writes to /a/b lies in ROOT/files/a/b, its shadow.
//
// This runs inside malloc's start-up and between fork and exec, so it only makes system calls.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#define WRAP(result, name, parameters)                                                            \
  extern "C" __attribute__((visibility("default"))) result wrap_##name parameters __asm__(#name); \
  result wrap_##name parameters
#define NEXT(name) reinterpret_cast<decltype(&wrap_##name)>(dlsym(RTLD_NEXT, #name))

namespace shield {

// The trial's own folder. Empty where the library was loaded without one.
const char* root();
// Calls `act` with each folder in which a trial writes for real.
void each_kept_folder(void (*act)(const char* folder, void* context), void* context);

inline int stat_at(int folder, const char* path, struct stat* status, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, folder, path, status, flags));
}
inline int open_at(int folder, const char* path, int flags, mode_t mode = 0) {
  return static_cast<int>(syscall(SYS_openat, folder, path, flags, mode));
}

// A path as the program gave it. Each method returns the path to use, or null with errno set.
class Place {
 public:
  Place(int folder, const char* path);

  const char* to_read() const;
  // With `keeps`, the shadow starts as a copy of the file.
  const char* to_write(bool keeps) const;
  const char* to_open(int flags) const;
  // For what fails if the name is taken.
  const char* to_create() const;

  bool is_kept() const { return is_kept_; }
  // Whether the program sees the user's own file here.
  bool shows_original() const;
  // Whether it is a link that the trial made, which could lead to the user's files.
  bool is_own_link() const;
  // From now on the program finds no original here.
  void hide_original() const;

 private:
  const char* original() const { return shadow_ + prefix_; }
  void name_mark(char* mark) const;
  // Where it lies in the trial's folder: its shadow, or a temporary file. Null for any other.
  const char* own() const;
  bool check_parents() const;

  const char* given_;
  char shadow_[2 * PATH_MAX];
  int prefix_ = 0;
  bool is_kept_ = true;
  bool is_named_ = true;
};

}  // namespace shield
