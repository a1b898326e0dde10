#include "plan.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "files.hpp"
#include "recording.hpp"

namespace warpmeter {

Plan::Plan(const std::string& path) {
  const Bytes content = read_file(path);
  std::vector<std::string> fields;
  for (auto start = content.begin(); start != content.end();) {
    const auto end = std::find(start, content.end(), 0);
    if (end == content.end()) throw std::runtime_error("the plan is cut short");
    fields.emplace_back(start, end);
    start = end + 1;
  }
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    values_[fields[i]].push_back(fields[i + 1]);
  }
}

const std::vector<std::string>& Plan::all(const std::string& key) const {
  static const auto* none = new std::vector<std::string>;
  const auto found = values_.find(key);
  return found == values_.end() ? *none : found->second;
}

bool Plan::occurs_in(const std::string& key, const char* text) const {
  const auto& words = all(key);
  return std::any_of(words.begin(), words.end(),
                     [&](const auto& word) { return std::strstr(text, word.c_str()); });
}

std::string Plan::text(const std::string& key) const {
  const auto& values = all(key);
  return values.empty() ? "" : values.back();
}

std::size_t Plan::number(const std::string& key, std::size_t otherwise) const {
  return all(key).empty() ? otherwise : std::stoull(text(key));
}

namespace {

std::atomic<const Plan*> sent = nullptr;

}  // namespace

// Like all the collector's state it is never destroyed: CUDA calls back during static destruction.
const Plan& plan() {
  if (const Plan* present = sent) return *present;
  static const Plan* inherited = [] {
    const char* path = std::getenv("WARPMETER_PLAN");
    if (!path) throw std::runtime_error("WARPMETER_PLAN is not set");
    return new Plan(path);
  }();
  return *inherited;
}

void begin_recording(const std::string& plan_path) {
  sent = new Plan(plan_path);
  ++recording_number;
}

}  // namespace warpmeter
