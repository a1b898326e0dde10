// Has the kernel refuse the writes that do not go through the C library, as those of Go programs.
// That is Landlock, from Linux 5.19 on. Its header is newer than many compilers' own.
#include <sys/prctl.h>

#include <cstdint>

#include "shadow.hpp"

namespace {

constexpr long CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446;
constexpr int ASK_VERSION = 1, PATH_BENEATH = 1;
constexpr uint64_t WRITE_FILE = 1 << 1, REMOVE_FOLDER = 1 << 4, REMOVE_FILE = 1 << 5,
                   MAKE_FOLDER = 1 << 7, MAKE_FILE = 1 << 8, MAKE_LINK = 1 << 12, MOVE = 1 << 13,
                   TRUNCATE = 1 << 14;

struct Rules {
  uint64_t writes;
  int descriptor;
};

void allow(const char* folder, void* context) {
  const Rules& rules = *static_cast<Rules*>(context);
  const struct __attribute__((packed)) {
    uint64_t writes;
    int32_t folder;
  } rule{rules.writes, shield::open_at(AT_FDCWD, folder, O_PATH | O_CLOEXEC)};
  syscall(ADD_RULE, rules.descriptor, PATH_BENEATH, &rule, 0);
  close(rule.folder);
}

__attribute__((constructor)) void restrict_writes() {
  // Version 1 refuses every move between two folders.
  const long version = *shield::root() ? syscall(CREATE_RULESET, nullptr, 0, ASK_VERSION) : 0;
  if (version < 2) return;
  const uint64_t writes = WRITE_FILE | REMOVE_FOLDER | REMOVE_FILE | MAKE_FOLDER | MAKE_FILE |
                          MAKE_LINK | MOVE | (version > 2 ? TRUNCATE : 0);
  Rules rules{writes, static_cast<int>(syscall(CREATE_RULESET, &writes, sizeof writes, 0))};
  shield::each_kept_folder(allow, &rules);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(RESTRICT_SELF, rules.descriptor, 0);
  close(rules.descriptor);
}

}  // namespace
