// A hash table in one block of memory. The tagger runs between launches, which push it out of the
// processor's cache, and std::unordered_map would miss that cache three times for each look-up.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

namespace warpmeter {

template <typename Key, typename Value>
class Table {
  static_assert(std::has_unique_object_representations_v<Key> && sizeof(Key) % 8 == 0);

 public:
  // A new key gets an empty value. The reference lasts until the next look-up.
  Value& operator[](const Key& key) {
    Slot* slot = &find(key);
    if (slot->used) return slot->value;
    if (2 * ++used_ > slots_.size()) {
      for (Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (old.used) find(old.key) = std::move(old);
      }
      slot = &find(key);
    }
    slot->key = key;
    slot->used = true;
    return slot->value;
  }

 private:
  struct Slot {
    Key key{};
    bool used = false;
    Value value{};
  };

  Slot& find(const Key& key) {
    std::uint64_t words[sizeof key / 8], hash = 0;
    std::memcpy(words, &key, sizeof key);
    for (const std::uint64_t word : words) hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
    for (std::size_t at = hash >> 32;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (!slot.used || std::memcmp(&slot.key, &key, sizeof key) == 0) return slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t used_ = 0;
};

}  // namespace warpmeter
