#include "shadow.hpp"

#include <sys/sendfile.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace shield {
namespace {

// A larger file that is opened to be changed is refused, since every trial would copy it.
constexpr off_t LARGEST_COPY_BYTES = off_t{1} << 30;
// Devices, and the memory that CUDA, NCCL and PyTorch share between processes.
constexpr const char* SYSTEM[] = {"/proc/", "/sys/", "/dev/shm/nccl", "/dev/shm/cuda",
                                  "/dev/shm/torch_"};

// Copied, since a program may clear its environment.
char own_root[PATH_MAX], files[PATH_MAX + 8], cache[PATH_MAX], collection[PATH_MAX];

void read_environment() {
  const char* given = *own_root ? nullptr : getenv("WARPMETER_SHIELD");
  if (!given) return;
  snprintf(files, sizeof files, "%s/files", given);
  if (const char* text = getenv("WARPMETER_SHIELD_CACHE")) snprintf(cache, PATH_MAX, "%s", text);
  if (const char* text = getenv("WARPMETER_PLAN")) snprintf(collection, PATH_MAX, "%s", text);
  if (char* name = strrchr(collection, '/')) *name = 0;
  snprintf(own_root, PATH_MAX, "%s", given);
}

bool starts_with(const char* text, const char* start) {
  return !strncmp(text, start, strlen(start));
}

bool is_within(const char* path, const char* folder) {
  const size_t length = strlen(folder);
  return length && starts_with(path, folder) && (!path[length] || path[length] == '/');
}

bool stays_real(const char* path) {
  for (const char* start : SYSTEM)
    if (starts_with(path, start)) return true;
  return (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/")) ||
         is_within(path, own_root) || is_within(path, cache) || is_within(path, collection);
}

bool exists(const char* path, struct stat* status) {
  return !stat_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

bool name_folder(int folder, char* name) {
  if (folder == AT_FDCWD) return syscall(SYS_getcwd, name, PATH_MAX) > 0;
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
  const long length = syscall(SYS_readlinkat, AT_FDCWD, link, name, PATH_MAX - 1);
  if (length > 0) name[length] = 0;
  return length > 0;
}

void leave_shadow(char* path) {
  const size_t length = strlen(files);
  if (is_within(path, files)) memmove(path, path + length, strlen(path + length) + 1);
}

// Adds the parts of `path` to an absolute name. False if that gets too long.
bool follow(char* name, const char* path) {
  size_t end = strcmp(name, "/") ? strlen(name) : 0;
  for (size_t length; *path; path += length + (path[length] == '/')) {
    length = strcspn(path, "/");
    if (length == 2 && starts_with(path, "..")) {
      while (end && name[--end] != '/') continue;
    } else if (length > 1 || (length && *path != '.')) {
      if (end + length + 2 > PATH_MAX) return false;
      name[end++] = '/';
      memcpy(name + end, path, length);
      end += length;
    }
  }
  name[end] = 0;
  return true;
}

const char* refuse(int error) {
  errno = error;
  return nullptr;
}

// Under another name first, so that no other process of the trial sees half of it.
bool copy(const char* from, const char* to, const struct stat& status) {
  char part[PATH_MAX + 32];
  snprintf(part, sizeof part, "%s/part-%ld", own_root, syscall(SYS_gettid));
  const int source = open_at(AT_FDCWD, from, O_RDONLY | O_CLOEXEC);
  const int target =
      open_at(AT_FDCWD, part, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, status.st_mode & 0777);
  ssize_t sent;
  while ((sent = sendfile(target, source, nullptr, LARGEST_COPY_BYTES)) > 0) continue;
  close(source);
  close(target);
  return !sent && !syscall(SYS_renameat2, AT_FDCWD, part, AT_FDCWD, to, 0);
}

}  // namespace

const char* root() {
  read_environment();
  return own_root;
}

void each_kept_folder(void (*act)(const char*, void*), void* context) {
  const char* const folders[] = {"/dev", "/proc", "/sys", root(), cache, collection};
  for (const char* folder : folders) act(folder, context);
}

Place::Place(int folder, const char* path) : given_(path) {
  if (!*root() || !path || !*path) return;
  prefix_ = static_cast<int>(stpcpy(shadow_, files) - shadow_);
  char* name = shadow_ + prefix_;
  *name = 0;
  is_named_ = *path == '/' || name_folder(folder, name);
  const bool starts_in_shadow = is_within(name, files);
  leave_shadow(name);
  is_named_ = is_named_ && follow(name, path);
  leave_shadow(name);
  is_kept_ = is_named_ && stays_real(name);
  // What lies beside a folder that the trial made is not beside its shadow.
  if (is_named_ && (starts_in_shadow || is_within(path, files))) given_ = *name ? name : "/";
}

void Place::name_mark(char* mark) const {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char* letter = original(); *letter; ++letter) hash = (hash ^ *letter) * 0x100000001b3;
  snprintf(mark, PATH_MAX + 32, "%s/gone-%lx", own_root, hash);
}

void Place::hide_original() const {
  char mark[PATH_MAX + 32];
  name_mark(mark);
  close(open_at(AT_FDCWD, mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

const char* Place::to_read() const {
  if (is_kept_ || !is_named_) return given_;
  const int before = errno;
  char mark[PATH_MAX + 32];
  name_mark(mark);
  struct stat status;
  // A folder that is in both places is listed as the user left it.
  const bool is_own =
      (exists(shadow_, &status) && (!S_ISDIR(status.st_mode) || !exists(original(), &status))) ||
      exists(mark, &status);
  errno = before;
  return is_own && *original() ? shadow_ : given_;
}

bool Place::shows_original() const {
  struct stat status;
  return !is_kept_ && is_named_ && to_read() != shadow_ && exists(original(), &status);
}

const char* Place::own() const {
  if (!is_kept_) return shadow_;
  return prefix_ && is_within(original(), own_root) ? original() : nullptr;
}

bool Place::is_own_link() const {
  struct stat status;
  return own() && exists(own(), &status) && S_ISLNK(status.st_mode);
}

// Makes those of a shadow. A link among them could lead back to the user's files.
bool Place::check_parents() const {
  if (!own()) return true;
  char path[sizeof shadow_];
  strcpy(path, own());
  struct stat status;
  for (char* end = path + strlen(own_root); (end = strchr(end, '/')); *end++ = '/') {
    *end = 0;
    if (!is_kept_) syscall(SYS_mkdirat, AT_FDCWD, path, 0700);
    if (exists(path, &status) && S_ISLNK(status.st_mode)) return false;
  }
  return true;
}

const char* Place::to_write(bool keeps) const {
  if (!is_named_ || !check_parents()) return refuse(EROFS);
  if (is_kept_) return given_;
  struct stat status;
  if (!keeps || !shows_original() || stat_at(AT_FDCWD, original(), &status, 0)) return shadow_;
  if (S_ISDIR(status.st_mode)) syscall(SYS_mkdirat, AT_FDCWD, shadow_, 0700);
  if (!S_ISREG(status.st_mode)) return shadow_;
  const bool is_copied = status.st_size <= LARGEST_COPY_BYTES && copy(original(), shadow_, status);
  return is_copied ? shadow_ : refuse(EROFS);
}

const char* Place::to_create() const { return shows_original() ? refuse(EEXIST) : to_write(false); }

const char* Place::to_open(int flags) const {
  if (!(flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC))) return to_read();
  if (flags & O_CREAT && flags & O_EXCL) return to_create();
  const char* path = to_write(!(flags & O_TRUNC && flags & O_CREAT));
  return is_own_link() ? refuse(EROFS) : path;
}

}  // namespace shield
