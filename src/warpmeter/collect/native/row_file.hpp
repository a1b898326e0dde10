// A file of rows of one size, for what happens too often to be a line of the log.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <type_traits>

#include "files.hpp"
#include "recording.hpp"

namespace warpmeter {

// The file is mapped, so a row costs no lock and no system call, and outlives a crash. It grows in
// zeroed segments. A row's last four bytes are never 0 and are written last, which tells a reader
// the whole rows from the rest.
class RowFile {
 public:
  // Creates OUTPUT/PID.name.
  RowFile(const char* name, std::size_t row_bytes);
  ~RowFile();

  // Gives the row's number. Safe on any thread. After one failure, which throws, it takes no more.
  std::size_t append(const void* row);
  // Takes the page faults of the rows to come off the threads that will append them. For one
  // thread only.
  void touch_ahead();

  // They take no more rows, and the process holds on to none of their room on the disk.
  static void close_all();

 private:
  // A multiple of any page size. The mappings stay below Linux's limit of 65,530 for a process.
  static constexpr std::size_t kSegmentRows = 1 << 16, kSegments = 1 << 13;

  char* map(std::size_t segment);
  void close();

  std::optional<File> file_;
  const std::size_t row_bytes_;
  std::atomic<std::size_t> rows_ = 0;
  std::atomic<bool> broken_ = false;
  std::size_t touched_segments_ = 0;
  std::mutex mutex_;
  std::array<std::atomic<char*>, kSegments> segments_{};
};

template <typename Row>
RowFile& file_of() {
  static_assert(std::has_unique_object_representations_v<Row>, "a reader expects no padding");
  struct Own : RowFile {
    Own() : RowFile(Row::kName, sizeof(Row)) {}
  };
  return of_this_recording<Own>();
}

template <typename Row>
std::size_t append_row(const Row& row) {
  return file_of<Row>().append(&row);
}

}  // namespace warpmeter
