// Numbers each distinct operator and place, and says what the numbers mean in OUTPUT/PID.tags.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "places.hpp"
#include "table.hpp"

namespace warpmeter {

class Tags {
 public:
  // A graph keeps its tags from one recording to the next, so each folder gets all the meanings.
  void write_to(std::string folder) {
    folder_ = std::move(folder);
    append(meanings_);
  }

  std::uint32_t of(const char* name, const Place& place) {
    const Key key{name ? text_of(name) : nullptr,
                  place.module,
                  place.file,
                  place.graph,
                  place.provenance,
                  place.line,
                  place.phase};
    std::uint32_t& tag = known_[key];
    if (!tag) describe(tag = ++last_, key.name, place);
    return tag;
  }

  // A forked child has a file of its own.
  void forget() {
    known_ = {};
    last_ = 0;
    meanings_.clear();
  }

 private:
  struct Key {
    Text name, module, file, graph, provenance;
    int line;
    Phase phase;
  };
  struct Name {
    std::string given;
    Text text = nullptr;
  };

  // An operator's name mostly lies at one address for good, but that of a node does not.
  Text text_of(const char* name) {
    Name& known = names_[name];
    if (!known.text || std::strcmp(known.given.c_str(), name))
      known = {name, intern(escaped(name))};
    return known.text;
  }

  void describe(std::uint32_t tag, Text name, const Place& place) {
    static const char* const kPhases[] = {"null", "\"forward\"", "\"backward\"", "\"optimizer\""};
    const auto field = [](const std::string& key, Text text) {
      return text ? ",\"" + key + "\":\"" + *text + "\"" : "";
    };
    const std::string line = "{\"type\":\"tag\",\"tag\":" + std::to_string(tag) +
                             ",\"phase\":" + kPhases[static_cast<int>(place.phase)] +
                             ",\"line\":" + std::to_string(place.line) +
                             ",\"owner\":" + std::to_string(static_cast<int>(place.owner)) +
                             ",\"module\":[" + (place.module ? *place.module : "") + "]" +
                             field("operator", name) + field("file", place.file) +
                             field("provenance", place.provenance) + field("graph", place.graph) +
                             "}\n";
    meanings_ += line;
    append(line);
  }

  void append(const std::string& lines) const {
    // Opened each time: a program may close descriptors that it does not know.
    const std::string path = folder_ + "/" + std::to_string(getpid()) + ".tags";
    const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) return;
    [[maybe_unused]] const ssize_t written = ::write(file, lines.data(), lines.size());
    close(file);
  }

  std::string folder_, meanings_;
  Table<Key, std::uint32_t> known_;
  Table<const char*, Name> names_;
  std::uint32_t last_ = 0;
};

}  // namespace warpmeter
