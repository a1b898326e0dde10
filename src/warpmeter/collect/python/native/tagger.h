// What operators.cpp tells the tagger. They are two libraries, since not every program has PyTorch.
#pragma once

#include <cstdint>

#define WM_EXPORT extern "C" __attribute__((visibility("default")))

struct WarpmeterOperator {
  const void* identity;
  const char* name;  // valid until the operator ends
  bool is_node;      // of the autograd graph, in a backward pass
  std::int64_t sequence;
  std::uint64_t thread;  // in which `sequence` counts
};

struct WarpmeterObserver {
  // The number that the calling thread's next autograd node will get.
  std::uint64_t (*next_sequence)();
  // Whether to report operators at all, and whether views and allocations too.
  void (*report)(bool operators, bool views);
};

WM_EXPORT void warpmeter_operator_began(const WarpmeterOperator* began);
WM_EXPORT void warpmeter_operator_ended(const void* identity);
WM_EXPORT void warpmeter_use_observer(const WarpmeterObserver* observer);
