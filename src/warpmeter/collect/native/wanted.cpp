#include "wanted.hpp"

#include "plan.hpp"

namespace warpmeter {

Wanted::Wanted(int rank) : rank_(rank) {
  const auto& keys = plan().all("want");
  const auto& marks = plan().all("marks");
  for (std::size_t i = 0; i < keys.size(); ++i) kernels_[keys[i]].marks = marks.at(i);
  for (const std::string& total : plan().all("total " + std::to_string(rank)))
    totals_.insert(std::stoull(total));
}

std::string Wanted::key(const Launch& launch) const {
  std::string text = std::to_string(rank_) + ' ';
  for (const auto& shape : {launch.grid, launch.block}) {
    for (const unsigned size : shape) text += std::to_string(size) + ' ';
  }
  return text + std::to_string(launch.shared_bytes) + ' ' + std::to_string(launch.registers) + ' ' +
         launch.symbol;
}

char Wanted::other(const Launch& launch) const {
  if (!plan().number("want_others") || launch.graph) return '.';
  return plan().occurs_in("never", launch.symbol) ? '.' : 'x';
}

void Wanted::mark(Launch& launch) {
  const std::string name = key(launch);
  const Kernel& kernel = kernels_[name];
  const std::size_t occurrence = kernel.occurrences;
  const char mark = occurrence < kernel.marks.size() ? kernel.marks[occurrence] : other(launch);
  launch.identity = std::hash<std::string>()(name + ' ' + std::to_string(occurrence));
  launch.wanted = mark != '.';
  launch.closes_range = mark == 'x';
}

bool Wanted::count(const Launch& launch) {
  ++kernels_[key(launch)].occurrences;
  return launch.wanted && totals_.count(++started_) > 0;
}

}  // namespace warpmeter
