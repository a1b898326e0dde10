#include "window.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>

#include "log.hpp"
#include "plan.hpp"

namespace warpmeter {

Window::Window()
    : follows_profiler_(plan().text("capture_range") == "profiler"),
      steered_(plan().number("steered")),
      attached_(plan().number("attached")),
      opens_at_(plan().number("opens_at_ns")),
      duration_(plan().number("duration_ns")),
      orders_(plan().text("orders"), O_RDONLY) {
  look();
}

void Window::look() {
  struct {
    Wish wish;
    // On the steady clock, or 0 for never. Python keeps putting it off for as long as it lives.
    std::int64_t void_at;
    std::array<Anchor, 64> anchors;
  } orders{};
  const bool is_read = pread(orders_.descriptor(), &orders, sizeof orders, 0) > 0;
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  const bool is_void = !is_read || (orders.void_at && now.count() > orders.void_at);
  if (wish_ != Wish::end) wish_ = is_void ? Wish::end : orders.wish;
  anchor_ = {};
  const pid_t pid = getpid();
  for (const Anchor& anchor : orders.anchors) {
    if (anchor.pid == pid) anchor_ = anchor;
  }
}

bool Window::may_open() const {
  return !is_open() && !is_over() && wish_ == Wish::trace && !is_spent() &&
         wall_clock_ns() >= opens_at_;
}

bool Window::must_close() const { return is_open() && (wish_ != Wish::trace || is_spent()); }

bool Window::must_end() const { return !is_open() && !is_over() && wish_ == Wish::end; }

bool Window::is_spent() const {
  return counts_from_ && duration_ && wall_clock_ns() >= counts_from_ + duration_;
}

void Window::launching(std::int64_t delay_ns) {
  counts_from_ = counts_from_ ? counts_from_ + delay_ns : wall_clock_ns();
}

void Window::opened(bool cut) {
  state_ = State::open;
  const std::int64_t now = wall_clock_ns();
  // Of a program that was running already, doing nothing is an answer too.
  if (attached_ && !counts_from_) counts_from_ = now;
  Record("window").add("open", true).add("cut", cut).add("time", now).write();
}

void Window::closed(bool cut, std::int64_t time) {
  state_ = State::closed;
  Record("window").add("open", false).add("cut", cut).add("time", time).write();
}

void Window::ended() {
  state_ = State::over;
  Record("over").add("time", wall_clock_ns()).write();
}

}  // namespace warpmeter
