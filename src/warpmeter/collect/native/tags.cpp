#include "tags.hpp"

#include <cupti_activity.h>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "cupti.hpp"
#include "recording.hpp"
#include "xla.hpp"

namespace warpmeter {
namespace {

std::atomic<std::uint32_t (*)(int)> tagger = nullptr;
void (*switch_tagger)(int) = nullptr;
bool tags_wanted = false;
std::mutex switch_mutex;
thread_local std::uint32_t tag_of_new_nodes = 0;
std::mutex mutex;

auto& node_tags() {
  struct Tags : std::unordered_map<std::uint64_t, std::uint32_t> {};
  return of_this_recording<Tags>();
}

std::uint64_t node_id(CUgraphNode node) {
  std::uint64_t id = 0;
  WM_FUNCTION(cupti, cuptiGetGraphNodeId)(node, &id);
  return id;
}

}  // namespace

bool has_tagger() { return tagger != nullptr; }

void want_tags(bool wanted) {
  const std::lock_guard lock(switch_mutex);
  if (std::exchange(tags_wanted, wanted) != wanted && switch_tagger) switch_tagger(wanted);
}

[[gnu::hot]] std::uint32_t ask_tagger(bool is_launch) {
  const auto ask = tagger.load();
  return xla_tag(ask ? ask(is_launch) : 0);
}

[[gnu::hot]] void tag_new_nodes(std::uint32_t tag) { tag_of_new_nodes = tag; }

void node_added(CUpti_CallbackId id, const CUpti_GraphData& data) {
  if (!has_tagger() && !follows_xla()) return;
  const bool clone = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
  std::uint32_t tag = clone ? tag_of_node(node_id(data.originalNode)) : tag_of_new_nodes;
  if (!tag) tag = xla_tag(0);
  if (!tag) return;
  const std::uint64_t node = node_id(data.node);
  const std::lock_guard lock(mutex);
  node_tags()[node] = tag;
}

std::uint32_t tag_of_node(std::uint64_t node) {
  if (!node) return 0;
  const std::lock_guard lock(mutex);
  const auto known = node_tags().find(node);
  return known == node_tags().end() ? 0 : known->second;
}

}  // namespace warpmeter

// It may be called before CUDA starts, and with null to remove the tagger.
extern "C" __attribute__((visibility("default"))) void warpmeter_set_tagger(
    std::uint32_t (*tagger)(int is_launch), void (*switch_tagger)(int on)) {
  const std::lock_guard lock(warpmeter::switch_mutex);
  warpmeter::tagger = tagger;
  warpmeter::switch_tagger = switch_tagger;
  if (switch_tagger) switch_tagger(warpmeter::tags_wanted);
}
