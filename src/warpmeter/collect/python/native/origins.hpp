// Which place in the forward pass made each node of PyTorch's autograd graph.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "places.hpp"

namespace warpmeter {

// Each thread numbers its nodes. An operator starts with the number that the next node will get, so
// the last one to start with a number is the one that made that node.
class Origins {
 public:
  void add(std::uint64_t thread, std::int64_t sequence, const Place& place) {
    Ring& own = threads_[thread];
    own.last = sequence % kRemembered;
    if (own.last >= own.ring.size()) own.ring.resize(own.last + 1);
    own.ring[own.last] = {sequence, place};
  }

  // Operators go unseen from now on, and their nodes must not pass for those of the last one seen.
  void interrupt() {
    for (auto& [thread, own] : threads_) {
      if (!own.ring.empty()) own.ring[own.last].place = {};
    }
  }

  // An empty place where it is forgotten.
  Place of(std::uint64_t thread, std::int64_t sequence) {
    const std::vector<Origin>& ring = threads_[thread].ring;
    for (auto own = sequence; own >= 0 && own > sequence - kMostNodesOfAnOperator; --own) {
      const std::size_t slot = own % kRemembered;
      if (slot < ring.size() && ring[slot].sequence == own) return ring[slot].place;
    }
    return {};
  }

 private:
  // Nodes between a forward pass and its backward pass. They take 64 bytes each.
  static constexpr std::int64_t kRemembered = 1 << 18;
  // Writing to a view in place makes several.
  static constexpr std::int64_t kMostNodesOfAnOperator = 4;

  struct Origin {
    std::int64_t sequence = -1;
    Place place;
  };
  struct Ring {
    std::vector<Origin> ring;
    std::size_t last = 0;
  };
  std::unordered_map<std::uint64_t, Ring> threads_;
};

}  // namespace warpmeter
