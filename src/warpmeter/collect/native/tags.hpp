// A tag is a number that says whose code made a call. A tagger in the process gives it its meaning.
#pragma once

#include <cupti_callbacks.h>

#include <cstdint>

namespace warpmeter {

bool has_tagger();
// Tells the tagger whether it will be asked. Until then, it need not follow the program.
void want_tags(bool wanted);
// The tag of the call that this thread is making, or 0. The tagger may wait, so hold no lock.
std::uint32_t ask_tagger(bool is_launch);

// The nodes that this thread adds to a graph from now on get this tag. Clones inherit it.
void tag_new_nodes(std::uint32_t tag);
// For GRAPHNODE_CREATED and GRAPHNODE_CLONED.
void node_added(CUpti_CallbackId id, const CUpti_GraphData& data);
std::uint32_t tag_of_node(std::uint64_t node);

}  // namespace warpmeter
