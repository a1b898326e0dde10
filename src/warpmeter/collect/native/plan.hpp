// The settings that Python hands to one pass.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace warpmeter {

// Read from a file of keys and values in turn, each ended by a NUL.
class Plan {
 public:
  explicit Plan(const std::string& path);

  // Every value of a key that may repeat.
  const std::vector<std::string>& all(const std::string& key) const;
  // Whether `text` holds one of the key's values.
  bool occurs_in(const std::string& key, const char* text) const;
  std::string text(const std::string& key) const;
  std::size_t number(const std::string& key, std::size_t otherwise = 0) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// The present recording's plan. Its `output` is the folder whose files become part of the capture.
// Unless one was begun, it is the file that WARPMETER_PLAN names.
const Plan& plan();
void begin_recording(const std::string& plan_path);

}  // namespace warpmeter
