// Stands in for the C library's functions that take a path, so that a trial changes only shadows.
#include <dirent.h>
#include <dlfcn.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "shadow.hpp"

using shield::Place;
using Path = const char*;

namespace {

constexpr int HERE = AT_FDCWD;

// A system call that takes a folder and a path first.
template <typename... Rest>
int call(long number, int folder, Path path, Rest... rest) {
  return path ? static_cast<int>(syscall(number, folder, path, rest...)) : -1;
}

int open_file(int folder, Path path, int flags, mode_t mode) {
  return call(SYS_openat, folder, Place(folder, path).to_open(flags), flags, mode);
}

int flags_of(const char* mode) {
  const int others = (strchr(mode, '+') ? O_RDWR : 0) | (strchr(mode, 'x') ? O_EXCL : 0);
  return others | (*mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT : 0);
}

int status_of(int folder, Path path, struct stat* status, int flags) {
  return shield::stat_at(folder, Place(folder, path).to_read(), status, flags);
}

int remove_file(int folder, Path path, int flags) {
  const Place place(folder, path);
  const bool was_original = place.shows_original();
  const int result = call(SYS_unlinkat, folder, place.to_write(false), flags);
  if (was_original || (!result && !place.is_kept())) place.hide_original();
  return was_original ? 0 : result;
}

// A renamed folder of the user's arrives empty.
int move(int from_folder, Path from, int to_folder, Path to, unsigned flags) {
  const Place source(from_folder, from), target(to_folder, to);
  const Path new_name = target.to_write(flags != 0);
  if (!new_name) return -1;
  const int result =
      call(SYS_renameat2, from_folder, source.to_write(true), to_folder, new_name, flags);
  if (!result && !source.is_kept()) source.hide_original();
  return result;
}

int add_name(int from_folder, Path from, int to_folder, Path to, int flags) {
  const Place source(from_folder, from), target(to_folder, to);
  const Path new_name = target.to_create();
  if (!new_name) return -1;
  return call(SYS_linkat, from_folder, source.to_write(true), to_folder, new_name, flags);
}

int add_link(Path to, int folder, Path path) {
  const Place place(folder, path);
  const Path name = place.to_create();
  return name ? static_cast<int>(syscall(SYS_symlinkat, to, folder, name)) : -1;
}

// The mode, owner and times of the user's files, and of what links lead to, stay as they are.
template <typename... Rest>
int describe(long number, int folder, Path path, Rest... rest) {
  const Place place(folder, path);
  const Path own = place.shows_original() ? nullptr : place.to_write(false);
  if (path && (!own || place.is_own_link())) return 0;
  return static_cast<int>(syscall(number, folder, own, rest...));
}

// The C library fills in the end of the pattern, and opens the file without coming through here.
int make_temporary(char* pattern, int suffix, int flags);

__attribute__((noinline)) Path to_load(Path path) {
  if (!path || !strchr(path, '/')) return path;
  const Place place(HERE, path);
  return place.to_read() == path ? path : strdup(place.to_read());
}

}  // namespace

#define BOTH(define, name) define(name) define(name##64)
#define MODE_AFTER(flags)                   \
  va_list rest;                             \
  va_start(rest, flags);                    \
  const mode_t mode = va_arg(rest, mode_t); \
  va_end(rest)

// clang-format off
#define OPEN(name) \
  WRAP(int, name, (Path path, int flags, ...)) { MODE_AFTER(flags); return open_file(HERE, path, flags, mode); } \
  WRAP(int, __##name##_2, (Path path, int flags)) { return open_file(HERE, path, flags, 0); }
#define OPEN_AT(name) \
  WRAP(int, name, (int at, Path path, int flags, ...)) { MODE_AFTER(flags); return open_file(at, path, flags, mode); } \
  WRAP(int, __##name##_2, (int at, Path path, int flags)) { return open_file(at, path, flags, 0); }
#define CREATE(name) \
  WRAP(int, name, (Path path, mode_t mode)) { return open_file(HERE, path, O_WRONLY | O_CREAT | O_TRUNC, mode); }
#define STREAM(name) \
  WRAP(FILE*, name, (Path path, const char* mode)) { \
    const Place place(HERE, path); \
    const Path own = place.to_open(flags_of(mode)); \
    return own ? NEXT(name)(own, mode) : nullptr; \
  }
#define STREAM_AGAIN(name) \
  WRAP(FILE*, name, (Path path, const char* mode, FILE* stream)) { \
    const Place place(HERE, path); \
    const Path own = place.to_open(flags_of(mode)); \
    return own || !path ? NEXT(name)(own, mode, stream) : nullptr; \
  }
#define TRUNCATE(name) \
  WRAP(int, name, (Path path, off_t size)) { \
    const Place place(HERE, path); \
    const Path own = place.to_open(O_WRONLY); \
    return own ? static_cast<int>(syscall(SYS_truncate, own, size)) : -1; \
  }
#define FILE_SYSTEM(name) \
  WRAP(int, name, (Path path, void* to)) { return NEXT(name)(Place(HERE, path).to_read(), to); }
#define STATUS(size) \
  WRAP(int, stat##size, (Path path, struct stat* to)) { return status_of(HERE, path, to, 0); } \
  WRAP(int, lstat##size, (Path path, struct stat* to)) { return status_of(HERE, path, to, AT_SYMLINK_NOFOLLOW); } \
  WRAP(int, fstatat##size, (int at, Path path, struct stat* to, int flags)) { return status_of(at, path, to, flags); } \
  WRAP(int, __xstat##size, (int, Path path, struct stat* to)) { return status_of(HERE, path, to, 0); } \
  WRAP(int, __lxstat##size, (int, Path path, struct stat* to)) { return status_of(HERE, path, to, AT_SYMLINK_NOFOLLOW); } \
  WRAP(int, __fxstatat##size, (int, int at, Path path, struct stat* to, int flags)) { return status_of(at, path, to, flags); }
#define TEMPORARY(size) \
  WRAP(int, mkstemp##size, (char* pattern)) { return make_temporary(pattern, 0, 0); } \
  WRAP(int, mkostemp##size, (char* pattern, int flags)) { return make_temporary(pattern, 0, flags); } \
  WRAP(int, mkstemps##size, (char* pattern, int suffix)) { return make_temporary(pattern, suffix, 0); } \
  WRAP(int, mkostemps##size, (char* pattern, int suffix, int flags)) { return make_temporary(pattern, suffix, flags); }

BOTH(OPEN, open) BOTH(OPEN_AT, openat) BOTH(CREATE, creat) BOTH(TRUNCATE, truncate)
BOTH(STREAM, fopen) BOTH(STREAM_AGAIN, freopen) STATUS() STATUS(64) TEMPORARY() TEMPORARY(64)
BOTH(FILE_SYSTEM, statvfs) BOTH(FILE_SYSTEM, statfs)

WRAP(int, statx, (int at, Path path, int flags, unsigned mask, void* to)) { return static_cast<int>(syscall(SYS_statx, at, Place(at, path).to_read(), flags, mask, to)); }
WRAP(int, access, (Path path, int mode)) { return call(SYS_faccessat, HERE, Place(HERE, path).to_read(), mode); }
WRAP(int, faccessat, (int at, Path path, int mode, int flags)) { return NEXT(faccessat)(at, Place(at, path).to_read(), mode, flags); }
WRAP(ssize_t, readlink, (Path path, char* to, size_t size)) { return call(SYS_readlinkat, HERE, Place(HERE, path).to_read(), to, size); }
WRAP(long, pathconf, (Path path, int name)) { return NEXT(pathconf)(Place(HERE, path).to_read(), name); }
WRAP(DIR*, opendir, (Path path)) { return NEXT(opendir)(Place(HERE, path).to_read()); }
WRAP(int, chdir, (Path path)) { return static_cast<int>(syscall(SYS_chdir, Place(HERE, path).to_read())); }
WRAP(ssize_t, listxattr, (Path path, char* to, size_t size)) { return Place(HERE, path).to_read() == path ? syscall(SYS_listxattr, path, to, size) : 0; }
WRAP(int, execv, (Path path, char* const* words)) { return NEXT(execv)(Place(HERE, path).to_read(), words); }
WRAP(int, execve, (Path path, char* const* words, char* const* variables)) { return NEXT(execve)(Place(HERE, path).to_read(), words, variables); }
// It must end in a jump: dlopen searches the paths of the library that it returns to.
WRAP(void*, dlopen, (Path path, int flags)) { return NEXT(dlopen)(to_load(path), flags); }

WRAP(int, mkdir, (Path path, mode_t mode)) { return call(SYS_mkdirat, HERE, Place(HERE, path).to_create(), mode); }
WRAP(int, mkdirat, (int at, Path path, mode_t mode)) { return call(SYS_mkdirat, at, Place(at, path).to_create(), mode); }
WRAP(int, unlink, (Path path)) { return remove_file(HERE, path, 0); }
WRAP(int, unlinkat, (int at, Path path, int flags)) { return remove_file(at, path, flags); }
WRAP(int, rmdir, (Path path)) { return remove_file(HERE, path, AT_REMOVEDIR); }
WRAP(int, remove, (Path path)) { return remove_file(HERE, path, 0) && (errno != EISDIR || wrap_rmdir(path)) ? -1 : 0; }
WRAP(int, rename, (Path from, Path to)) { return move(HERE, from, HERE, to, 0); }
WRAP(int, renameat, (int at, Path from, int to_at, Path to)) { return move(at, from, to_at, to, 0); }
WRAP(int, renameat2, (int at, Path from, int to_at, Path to, unsigned flags)) { return move(at, from, to_at, to, flags); }
WRAP(int, link, (Path from, Path to)) { return add_name(HERE, from, HERE, to, 0); }
WRAP(int, linkat, (int at, Path from, int to_at, Path to, int flags)) { return add_name(at, from, to_at, to, flags); }
WRAP(int, symlink, (Path to, Path path)) { return add_link(to, HERE, path); }
WRAP(int, symlinkat, (Path to, int at, Path path)) { return add_link(to, at, path); }

WRAP(int, chmod, (Path path, mode_t mode)) { return describe(SYS_fchmodat, HERE, path, mode); }
WRAP(int, fchmodat, (int at, Path path, mode_t mode, int)) { return describe(SYS_fchmodat, at, path, mode); }
WRAP(int, chown, (Path path, uid_t user, gid_t group)) { return describe(SYS_fchownat, HERE, path, user, group, 0); }
WRAP(int, lchown, (Path path, uid_t user, gid_t group)) { return describe(SYS_fchownat, HERE, path, user, group, AT_SYMLINK_NOFOLLOW); }
WRAP(int, fchownat, (int at, Path path, uid_t user, gid_t group, int flags)) { return describe(SYS_fchownat, at, path, user, group, flags); }
WRAP(int, utimensat, (int at, Path path, const timespec* times, int flags)) { return describe(SYS_utimensat, at, path, times, flags); }
WRAP(int, setxattr, (Path, const char*, const void*, size_t, int)) { return 0; }
WRAP(int, lsetxattr, (Path, const char*, const void*, size_t, int)) { return 0; }
WRAP(int, utime, (Path path, const void*)) { return wrap_utimensat(HERE, path, nullptr, 0); }
WRAP(int, utimes, (Path path, const void*)) { return wrap_utimensat(HERE, path, nullptr, 0); }
// clang-format on

namespace {

int make_temporary(char* pattern, int suffix, int flags) {
  const Place place(HERE, pattern);
  const Path own = place.to_write(false);
  if (!own) return -1;
  char name[2 * PATH_MAX];
  strcpy(name, own);
  const int file = NEXT(mkostemps)(name, suffix, flags);
  const size_t filled = suffix + strlen("XXXXXX");
  if (file >= 0) strcpy(pattern + strlen(pattern) - filled, name + strlen(name) - filled);
  return file;
}

}  // namespace
