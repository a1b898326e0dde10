#include "log.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "files.hpp"
#include "plan.hpp"
#include "recording.hpp"

namespace warpmeter {

Record::Record(std::string_view type) {
  text_.reserve(256);
  text_.append("{\"type\":\"").append(type).append("\"");
}

void Record::write() const { write_lines(line()); }

void Record::put(std::string_view text) {
  text_ += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", static_cast<unsigned char>(letter));
      text_ += escape;
    } else {
      text_ += letter;
    }
  }
  text_ += '"';
}

void Record::put(const char* text) {
  if (text) {
    put(std::string_view(text));
  } else {
    text_ += "null";
  }
}

// The program's locale may write a decimal comma, and std::to_chars(double) needs g++ 11.
void Record::put(double number) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  char digits[32] = "null";
  if (std::isfinite(number)) {
    const locale_t programs = uselocale(plain);
    std::snprintf(digits, sizeof digits, "%.17g", number);
    uselocale(programs);
  }
  text_ += digits;
}

namespace {

// Above any pid. A process that takes over a pid, as by exec, numbers its log this much higher.
constexpr long kPidLimit = 10'000'000;

std::string unused_stem() {
  for (long number = getpid();; number += kPidLimit) {
    const std::string stem = plan().text("output") + "/" + std::to_string(number);
    if (access((stem + ".jsonl").c_str(), F_OK) != 0) return stem;
  }
}

struct Log {
  const std::string stem = unused_stem();
  const File file{stem + ".jsonl", O_WRONLY | O_CREAT | O_APPEND};
  // A write that fails, as on a full disk, can leave half a line. That must stay the last.
  bool torn = false;
  std::set<std::string> errors;
};

struct Symbols {
  std::deque<std::string> texts;
  std::unordered_map<std::string_view, std::uint32_t> ids;
};

}  // namespace

const std::string& log_stem() { return of_this_recording<Log>().stem; }

void write_lines(const std::string& lines) {
  static std::mutex mutex;
  Log& log = of_this_recording<Log>();
  const std::lock_guard lock(mutex);
  if (std::exchange(log.torn, true)) throw LoggedError();
  log.file.write(lines.data(), lines.size());
  log.torn = false;
}

[[gnu::hot]] std::int64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

[[gnu::hot]] std::uint32_t thread_id() {
  thread_local std::uint32_t id = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { id = 0; });
  return id ? id : id = static_cast<std::uint32_t>(syscall(SYS_gettid));
}

void log_error(const std::string& call, int code, const std::string& name) {
  static std::mutex mutex;
  const std::string line =
      Record("error").add("call", call).add("code", code).add("name", name).line();
  const std::lock_guard lock(mutex);
  if (of_this_recording<Log>().errors.insert(line).second) write_lines(line);
}

void log_current_exception() noexcept {
  try {
    try {
      throw;
    } catch (const LoggedError&) {
    } catch (const std::exception& error) {
      log_error("collector", 0, error.what());
    }
  } catch (...) {
    // The log itself cannot be written. Python notices that its `end` record is missing.
  }
}

std::uint32_t symbol_id(const char* symbol) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  auto& [texts, ids] = of_this_recording<Symbols>();
  if (const auto known = ids.find(symbol); known != ids.end()) return known->second;

  const auto id = static_cast<std::uint32_t>(ids.size() + 1);
  ids.emplace(texts.emplace_back(symbol), id);
  // Only `_Z` marks a mangled name: the demangler would read a C kernel named `f` as "float".
  const bool mangled = symbol[0] == '_' && symbol[1] == 'Z';
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      mangled ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr, std::free);
  Record("symbol")
      .add("id", id)
      .add("symbol", symbol)
      .add("signature", demangled ? demangled.get() : symbol)
      .write();
  return id;
}

}  // namespace warpmeter
