#include "standby.hpp"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <string>
#include <thread>

#include "plan.hpp"

namespace warpmeter {
namespace {

// How long a caller may take to say what it wants.
constexpr timeval kPatience{2, 0};

// In Linux's abstract namespace, as attach/waking.py spells it. Containers can share that and
// have equal pids.
int listening_socket() {
  struct stat pids{};
  stat("/proc/self/ns/pid", &pids);
  const std::string name =
      "warpmeter-" + std::to_string(pids.st_ino) + "-" + std::to_string(getpid());
  sockaddr_un address{AF_UNIX, {}};
  const auto size = offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, 100);
  const int server = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (bind(server, reinterpret_cast<sockaddr*>(&address), size) == 0 && listen(server, 8) == 0) {
    return server;
  }
  close(server);
  return -1;
}

std::string own_path() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&own_path), &own);
  return own.dli_fname;
}

// A plan names libraries to load, so only this process's own user may send one. The answer is the
// library's path, which says what it was built from. It takes only a plan that was made for it.
bool take_plan(int caller) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != geteuid()) {
    return false;
  }
  setsockopt(caller, SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);
  char path[PATH_MAX] = "";
  const std::string library = own_path();
  if (send(caller, library.data(), library.size(), MSG_NOSIGNAL) < 0) return false;
  if (recv(caller, path, sizeof path - 1, 0) <= 0) return false;
  try {
    begin_recording(path);
    return true;
  } catch (const std::exception&) {
    return false;  // warpmeter has gone, and its plan with it.
  }
}

// On a thread of its own, which Python may end if the program is exiting.
void run_in_python(const std::string& code) {
  const auto find = [](auto* like, const char* name) {
    return reinterpret_cast<decltype(like)>(dlsym(RTLD_DEFAULT, name));
  };
  const auto is_running = find(static_cast<int (*)()>(nullptr), "Py_IsInitialized");
  const auto enter = find(static_cast<int (*)()>(nullptr), "PyGILState_Ensure");
  const auto run = find(static_cast<int (*)(const char*)>(nullptr), "PyRun_SimpleString");
  const auto leave = find(static_cast<void (*)(int)>(nullptr), "PyGILState_Release");
  if (code.empty() || !is_running || !enter || !run || !leave || !is_running()) return;
  std::thread([&] {
    const int state = enter();
    run(code.c_str());
    leave(state);
  }).join();
}

void* serve(void* record) {
  pthread_setname_np(pthread_self(), "warpmeter");
  const int server = listening_socket();
  for (;;) {
    const int caller = accept4(server, nullptr, nullptr, SOCK_CLOEXEC);
    if (caller < 0 && errno != EINTR && errno != ECONNABORTED) return nullptr;
    if (caller < 0) continue;
    try {
      const bool has_plan = take_plan(caller);
      close(caller);
      if (!has_plan) continue;
      run_in_python(plan().text("python"));
      reinterpret_cast<void (*)()>(record)();
    } catch (const std::exception&) {
      // Out of memory or of threads. warpmeter finds no log, and says so.
    }
  }
}

}  // namespace

void stand_by(void (*record)()) {
  static std::atomic<pid_t> started_in = 0;
  if (started_in.exchange(getpid()) == getpid()) return;
  // The program's signals are for its own threads. All that this one starts inherit its mask.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  if (pthread_create(&thread, nullptr, serve, reinterpret_cast<void*>(record)) == 0) {
    pthread_detach(thread);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace warpmeter
