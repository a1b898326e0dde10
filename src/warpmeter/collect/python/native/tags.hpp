// Numbers each distinct use of an operator, and says what the numbers mean in three files:
//
// PID.places  a JSON line for each operator and place, which tag_files.py adds to PID.tags
// PID.inputs  each distinct list of arguments: the number of its words, and those words
// PID.uses    a row for each place with its inputs
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "journal.hpp"
#include "places.hpp"
#include "table.hpp"

namespace warpmeter {

struct Use {
  const char* name;
  Place place;
  std::string_view inputs;  // words
  bool continues;           // the same call of the operator has launched before
  std::int64_t allocated;
};

class Tags {
 public:
  // A graph keeps its tags from one recording to the next, so each folder gets all the meanings.
  void write_to(const std::string& folder) {
    for (Journal* file : {&places_, &inputs_, &uses_}) file->move_to(folder);
    for (std::size_t at = 0; at < seen_.size(); ++at)
      rows()[at].allocated = seen_[at].allocated = 0;
  }

  std::uint32_t of(const Use& use) {
    const std::uint64_t place = hash_of(use.name ? use.name : "", hash_of(use.place));
    const std::uint64_t inputs = hash_of(use.inputs, 0);
    const std::uint64_t key = mixed(mixed(place, inputs), use.continues);
    std::uint32_t number = seen_.empty() ? 0 : seen_[last_use_].next;
    if (seen_.empty() || seen_[number].key != key) {
      const std::uint32_t* known = known_uses_.find(key);
      if (!known && seen_.size() == kMostUses) return place_tag(place, use);
      number = known ? *known : known_uses_[key] = seen_.size();
      if (!known) {
        const Row row{place_tag(place, use), inputs_at(inputs, use.inputs), use.continues, 0};
        uses_.append(&row, sizeof row);
        seen_.push_back({key});
      }
      seen_[last_use_].next = number;
    }
    if (use.allocated > seen_[number].allocated) {
      rows()[number].allocated = seen_[number].allocated = use.allocated;
    }
    return (last_use_ = number) | kUse;
  }

  // A forked child has files of its own.
  void forget() {
    for (Journal* file : {&places_, &inputs_, &uses_}) file->forget();
    known_places_ = known_inputs_ = known_uses_ = {};
    seen_.clear();
    last_place_ = last_use_ = 0;
  }

 private:
  // As in inputs.py. A tag with this bit is a row of PID.uses, and one without is a place.
  static constexpr std::uint32_t kUse = 1 << 30;
  // Launches beyond either limit keep their names, and get no shapes.
  static constexpr std::size_t kMostUses = 1 << 20, kMostInputBytes = 16 << 20;

  struct Row {
    std::int64_t place;
    std::int64_t inputs;  // the place of the first word, or 0
    std::int64_t continues;
    std::int64_t allocated;  // the most at any of its launches
  };

  // A program repeats itself. Trying the use that followed last time reads memory in order, where
  // a hash table would miss the processor's caches.
  struct Seen {
    std::uint64_t key;
    std::int64_t allocated = 0;
    std::uint32_t next = 0;
  };

  Row* rows() { return reinterpret_cast<Row*>(uses_.data()); }

  std::uint32_t inputs_at(std::uint64_t hash, std::string_view words) {
    if (const std::uint32_t* known = known_inputs_.find(hash)) return *known;
    if (words.empty() || inputs_.size() >= kMostInputBytes) return 0;
    const std::int64_t count = words.size() / sizeof count;
    inputs_.append(&count, sizeof count);
    const std::uint32_t first = known_inputs_[hash] = inputs_.size() / sizeof count;
    inputs_.append(words.data(), words.size());
    return first;
  }

  std::uint32_t place_tag(std::uint64_t hash, const Use& use) {
    static const char* const kPhases[] = {"null", "\"forward\"", "\"backward\"", "\"optimizer\"",
                                          "\"recompute\""};
    std::uint32_t& tag = known_places_[hash];
    if (tag) return tag;
    const auto field = [](const std::string& key, Text text) {
      return text ? ",\"" + key + "\":\"" + *text + "\"" : "";
    };
    const Place& place = use.place;
    const std::string line = "{\"type\":\"tag\",\"tag\":" + std::to_string(tag = ++last_place_) +
                             ",\"phase\":" + kPhases[static_cast<int>(place.phase)] +
                             ",\"line\":" + std::to_string(place.line) +
                             ",\"owner\":" + std::to_string(static_cast<int>(place.owner)) +
                             ",\"module\":[" + (place.module ? *place.module : "") + "]" +
                             field("operator", use.name ? intern(escaped(use.name)) : nullptr) +
                             field("file", place.file) + field("provenance", place.provenance) +
                             field("graph", place.graph) + "}\n";
    places_.append(line.data(), line.size());
    return tag;
  }

  Journal places_{".places"}, inputs_{".inputs"}, uses_{".uses"};
  // By hashes of 64 bits. Among a million, two are equal in one run of 30 million.
  Table<std::uint64_t, std::uint32_t> known_places_, known_inputs_, known_uses_;
  std::vector<Seen> seen_;  // for each row
  std::uint32_t last_place_ = 0, last_use_ = 0;
};

}  // namespace warpmeter
