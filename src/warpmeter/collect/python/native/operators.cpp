// Observes PyTorch's operators through RecordFunction, as its own profiler does. Unlike hooks and
// dispatch modes, Dynamo does not see it. It is compiled against the program's own PyTorch.
#include <ATen/SequenceNumber.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>

#include "tagger.h"

namespace {

std::unique_ptr<at::ObserverContext> begin(const at::RecordFunction& function) {
  // One that is asynchronous ends on another thread.
  if (function.isAsync()) return nullptr;
  const bool is_node = function.scope() == at::RecordScope::BACKWARD_FUNCTION;
  const WarpmeterOperator began{
      &function, function.name(), is_node, function.seqNr(),
      is_node ? function.forwardThreadId() : at::RecordFunction::currentThreadId()};
  warpmeter_operator_began(&began);
  return nullptr;
}

void end(const at::RecordFunction& function, at::ObserverContext*) {
  warpmeter_operator_ended(&function);
}

// Operators that never launch a kernel themselves, with their overloads.
constexpr const char* kViews[][2] = {{"_reshape_alias", ""}, {"_to_copy", ""},
                                     {"_unsafe_view", ""},   {"alias", ""},
                                     {"as_strided", ""},     {"contiguous", ""},
                                     {"detach", ""},         {"empty", "memory_format"},
                                     {"empty_like", ""},     {"empty_strided", ""},
                                     {"expand", ""},         {"narrow", ""},
                                     {"permute", ""},        {"reshape", ""},
                                     {"resolve_conj", ""},   {"result_type", "Scalar"},
                                     {"select", "int"},      {"slice", "Tensor"},
                                     {"squeeze", "dim"},     {"t", ""},
                                     {"to", "device"},       {"to", "dtype"},
                                     {"to", "dtype_layout"}, {"transpose", "int"},
                                     {"unsqueeze", ""},      {"view", ""}};

at::CallbackHandle callback;
std::vector<bool*>& view_flags = *new std::vector<bool*>;

// The dispatcher skips RecordFunction for an operator whose flag is off, as it does for `size`. The
// flag has no setter. In a PyTorch that keeps it elsewhere, views stay observed.
template <typename Handle>
auto note_flag(const Handle& view, int) -> decltype(void(view.operatorDef_->op.is_observed_)) {
  const bool& flag = view.operatorDef_->op.is_observed_;
  if (flag) view_flags.push_back(const_cast<bool*>(&flag));
}
template <typename Handle>
void note_flag(const Handle&, ...) {}

void report(bool operators, bool views) {
  for (bool* flag : view_flags) *flag = views;
  operators ? at::reenableCallback(callback) : at::disableCallback(callback);
}

}  // namespace

WM_EXPORT void warpmeter_observe_operators() {
  for (const auto& [name, overload] : kViews) {
    const auto view = c10::Dispatcher::singleton().findOp({std::string("aten::") + name, overload});
    if (view) note_flag(*view, 0);
  }
  callback = at::addGlobalCallback(
      at::RecordFunctionCallback(begin, end)
          .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
  static const WarpmeterObserver observer{at::sequence_number::peek, report};
  warpmeter_use_observer(&observer);
}
