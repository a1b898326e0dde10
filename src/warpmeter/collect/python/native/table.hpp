// A hash table in one block of memory. The tagger runs between launches, which push it out of the
// processor's cache, and std::unordered_map would miss that cache three times for each look-up.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace warpmeter {

inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  const __uint128_t product = __uint128_t{hash ^ word ^ 0xA0761D6478BD642F} * 0x9E3779B97F4A7C15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

inline std::uint64_t hash_of(std::string_view bytes, std::uint64_t hash) {
  std::uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = mixed(hash, word);
  }
  word = 0;
  for (const unsigned char byte : bytes) word = word << 8 | byte;
  return mixed(hash, word);
}

template <typename Key, typename Value>
class Table {
  static_assert(std::has_unique_object_representations_v<Key> && sizeof(Key) % 8 == 0);

 public:
  // A new key gets an empty value. The reference lasts until the next look-up.
  Value& operator[](const Key& key) {
    Slot* slot = &slot_of(key);
    if (slot->used) return slot->value;
    if (2 * ++used_ > slots_.size()) {
      for (Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (old.used) slot_of(old.key) = std::move(old);
      }
      slot = &slot_of(key);
    }
    slot->key = key;
    slot->used = true;
    return slot->value;
  }

  Value* find(const Key& key) {
    Slot& slot = slot_of(key);
    return slot.used ? &slot.value : nullptr;
  }

 private:
  struct Slot {
    Key key{};
    std::uint32_t next = 0;  // the slot that was asked for after this one
    bool used = false;
    Value value{};
  };

  Slot& slot_of(const Key& key) {
    std::uint64_t words[sizeof key / 8], hash = 0;
    std::memcpy(words, &key, sizeof key);
    for (const std::uint64_t word : words) hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
    for (std::size_t at = hash >> 32;; ++at) {
      Slot& slot = slots_[at &= slots_.size() - 1];
      if (slot.used && std::memcmp(&slot.key, &key, sizeof key)) continue;
      // A program repeats itself, so the next look-up can be fetched while it runs.
      slots_[std::exchange(last_, at)].next = at;
      __builtin_prefetch(&slots_[slot.next]);
      __builtin_prefetch(reinterpret_cast<const char*>(&slots_[slot.next] + 1) - 1);
      return slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t used_ = 0, last_ = 0;
};

}  // namespace warpmeter
