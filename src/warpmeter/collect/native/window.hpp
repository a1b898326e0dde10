// When the timing pass records: by the plan's schedule, and by the orders that Python gives as the
// program runs.
#pragma once

#include <cstdint>

#include "files.hpp"

namespace warpmeter {

// Every `every`-th launch of `identity` begins a step, or several. None does if `every` is 0.
struct Anchor {
  // No identity is even.
  static constexpr std::uint32_t kAnyGraph = 2;
  std::int64_t pid, identity, every;
};

// Only the schedule. Times are those of wall_clock_ns.
class Window {
 public:
  Window();

  // From the first cuProfilerStart to the first cuProfilerStop after it.
  bool follows_profiler() const { return follows_profiler_; }
  // Python follows its launches. It pauses when it closes, and is over only when Python says so.
  bool is_steered() const { return steered_; }
  bool is_open() const { return state_ == State::open; }
  bool is_over() const { return state_ == State::over; }

  // Reads the orders, by which the next four answer.
  void look();
  bool may_open() const;
  bool must_close() const;
  bool must_end() const;
  Anchor anchor() const { return anchor_; }

  // Each writes a record. With `cut`, the program gave the GPU work beyond that end.
  void opened(bool cut);
  void closed(bool cut, std::int64_t time);
  void ended();
  // A launch is about to be recorded, which the collector held up for `delay_ns`. The duration
  // counts from the first, so that neither an idle server nor a launcher uses it up.
  void launching(std::int64_t delay_ns);

 private:
  enum class State { closed, open, over };
  // As window/orders.py writes them.
  enum class Wish : std::int64_t { trace, pause, end };

  bool is_spent() const;

  const bool follows_profiler_, steered_, attached_;
  const std::int64_t opens_at_, duration_;
  const File orders_;
  Wish wish_ = Wish::trace;
  Anchor anchor_{};
  State state_ = State::closed;
  std::int64_t counts_from_ = 0;
};

}  // namespace warpmeter
