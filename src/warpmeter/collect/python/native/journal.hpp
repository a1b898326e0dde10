// A file that grows in mapped memory. Adding to it costs no system call, and survives a kill.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <string>
#include <utility>

namespace warpmeter {

// It is FOLDER/PID.SUFFIX, and ends in zeros.
class Journal {
 public:
  explicit Journal(const char* suffix) : suffix_(suffix) {}

  char* data() { return data_; }
  std::size_t size() const { return size_; }

  void append(const void* bytes, std::size_t count) {
    if (size_ + count > room_) map(std::max(kLeastBytes, 2 * (size_ + count)));
    std::memcpy(data_ + size_, bytes, count);
    size_ += count;
  }

  // The new file gets all that the old one has.
  void move_to(std::string folder) {
    folder_ = std::move(folder);
    if (data_) map(room_);
  }

  void forget() {
    if (data_) munmap(data_, room_);
    data_ = nullptr;
    size_ = room_ = 0;
  }

 private:
  static constexpr std::size_t kLeastBytes = 1 << 16;

  // A process can outlive the folder. What it notes meanwhile is kept for the next one.
  void map(std::size_t room) {
    const std::string path = folder_ + "/" + std::to_string(getpid()) + suffix_;
    // The process may have run another Python before this one.
    if (!data_) unlink(path.c_str());
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    // With the space not reserved, a full disk would end the program with SIGBUS.
    const bool stored = file >= 0 && posix_fallocate(file, 0, room) == 0;
    void* mapped = mmap(nullptr, room, PROT_READ | PROT_WRITE,
                        stored ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, stored ? file : -1, 0);
    if (file >= 0) close(file);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    if (data_) std::memcpy(mapped, data_, size_), munmap(data_, room_);
    data_ = static_cast<char*>(mapped);
    room_ = room;
  }

  const char* suffix_;
  std::string folder_;
  char* data_ = nullptr;
  std::size_t size_ = 0, room_ = 0;
};

}  // namespace warpmeter
