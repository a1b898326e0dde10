#include "row_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "log.hpp"

namespace warpmeter {
namespace {

struct OpenFiles {
  std::mutex mutex;
  std::vector<RowFile*> all;
};

}  // namespace

RowFile::RowFile(const char* name, std::size_t row_bytes)
    : file_(std::in_place, log_stem() + "." + name, O_RDWR | O_CREAT), row_bytes_(row_bytes) {
  auto& files = of_this_recording<OpenFiles>();
  const std::lock_guard lock(files.mutex);
  files.all.push_back(this);
}

RowFile::~RowFile() {
  for (char* segment : segments_) {
    if (segment) munmap(segment, kSegmentRows * row_bytes_);
  }
}

void RowFile::close_all() {
  auto& files = of_this_recording<OpenFiles>();
  const std::lock_guard lock(files.mutex);
  for (RowFile* file : files.all) file->close();
}

// A thread may still be about to write its row, so the addresses stay valid.
void RowFile::close() {
  const std::lock_guard lock(mutex_);
  broken_ = true;
  for (char* segment : segments_) {
    if (!segment) continue;
    mmap(segment, kSegmentRows * row_bytes_, PROT_READ | PROT_WRITE,
         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  }
  file_.reset();
}

[[gnu::hot]] std::size_t RowFile::append(const void* row) {
  if (broken_) return 0;
  const std::size_t number = rows_++, segment = number / kSegmentRows;
  char* start = segment < kSegments ? segments_[segment].load() : nullptr;
  char* place = (start ? start : map(segment)) + number % kSegmentRows * row_bytes_;

  std::uint32_t last = 0;
  const std::size_t before = row_bytes_ - sizeof last;
  std::memcpy(place, row, before);
  std::memcpy(&last, static_cast<const char*>(row) + before, sizeof last);
  __atomic_store_n(reinterpret_cast<std::uint32_t*>(place + before), last, __ATOMIC_RELEASE);
  return number;
}

void RowFile::touch_ahead() {
  const std::size_t segment = rows_ / kSegmentRows;
  if (segment < touched_segments_ || segment >= kSegments || !segments_[segment]) return;
  touched_segments_ = segment + 1;
  const auto page = static_cast<std::size_t>(getpagesize());
  for (std::size_t at = 0; at < kSegmentRows * row_bytes_; at += page) {
    // A write that changes nothing, even while another thread puts a row there.
    __atomic_fetch_or(static_cast<volatile char*>(segments_[segment] + at), 0, __ATOMIC_SEQ_CST);
  }
}

char* RowFile::map(std::size_t segment) {
  const auto fail = [this](int code) {
    broken_ = true;
    throw std::system_error(code, std::generic_category(), "the log cannot grow");
  };
  const std::lock_guard lock(mutex_);
  if (segment >= kSegments) fail(EFBIG);
  if (char* mapped = segments_[segment]) return mapped;
  if (!file_) throw LoggedError();

  const std::size_t bytes = kSegmentRows * row_bytes_;
  const auto offset = static_cast<off_t>(segment * bytes);
  // With the space not reserved, a full disk would end the program with SIGBUS.
  int code = EINTR;
  while (code == EINTR) code = posix_fallocate(file_->descriptor(), offset, bytes);
  if (code) fail(code);
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_->descriptor(), offset);
  if (start == MAP_FAILED) fail(errno);
  // The file keeps a full segment, so the program's memory need not.
  if (segment > 0 && segments_[segment - 1]) madvise(segments_[segment - 1], bytes, MADV_DONTNEED);
  return segments_[segment] = static_cast<char*>(start);
}

}  // namespace warpmeter
