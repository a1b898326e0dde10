// Lets a trial's processes connect to each other, and to no tracker, store or database.
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "shadow.hpp"

namespace {

// The driver's helpers, and the services that give users their names.
constexpr const char* HARMLESS[] = {"nvidia", "/sss/", "/userdb/"};

// The file that says that the trial listens on this port, or on this path.
struct Mark {
  Mark(const sockaddr* address, socklen_t size) {
    const int type = address->sa_family;
    if (type == AF_INET || type == AF_INET6) {
      const unsigned port = ntohs(reinterpret_cast<const sockaddr_in*>(address)->sin_port);
      snprintf(path, sizeof path, "%s/port-%u", shield::root(), port);
    } else if (type == AF_UNIX && size > sizeof(sa_family_t) && *address->sa_data) {
      char name[sizeof(sockaddr_un)];
      snprintf(name, sizeof name, "%.*s", static_cast<int>(size - sizeof(sa_family_t)),
               reinterpret_cast<const sockaddr_un*>(address)->sun_path);
      for (const char* part : HARMLESS)
        if (strstr(name, part)) return;
      while (char* slash = strchr(name, '/')) *slash = '-';
      snprintf(path, sizeof path, "%s/socket%s", shield::root(), name);
    }
  }
  // Empty for an address that is open to every trial.
  char path[PATH_MAX + 128] = "";
};

bool is_stream(int socket) {
  int type = 0;
  socklen_t size = sizeof type;
  return !getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) && type != SOCK_DGRAM;
}

}  // namespace

WRAP(int, listen, (int socket, int backlog)) {
  const int result = NEXT(listen)(socket, backlog);
  sockaddr_storage storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  if (!result && *shield::root() && !getsockname(socket, address, &size))
    close(shield::open_at(AT_FDCWD, Mark(address, size).path, O_WRONLY | O_CREAT, 0600));
  return result;
}

WRAP(int, connect, (int socket, const sockaddr* address, socklen_t size)) {
  if (*shield::root() && address && is_stream(socket) && !getenv("WARPMETER_TRIAL_NETWORK")) {
    const Mark mark(address, size);
    struct stat status;
    if (*mark.path && shield::stat_at(AT_FDCWD, mark.path, &status, 0)) {
      errno = ECONNREFUSED;
      return -1;
    }
  }
  return NEXT(connect)(socket, address, size);
}
