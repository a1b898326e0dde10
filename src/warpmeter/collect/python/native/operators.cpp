// Observes PyTorch's operators through RecordFunction, as its own profiler does. Unlike hooks and
// dispatch modes, Dynamo does not see it. It is compiled against the program's own PyTorch.
#include <ATen/SequenceNumber.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <torch/csrc/api/include/torch/version.h>

#define WM_HAS_DEVICE_ALLOCATOR (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 209)
#if WM_HAS_DEVICE_ALLOCATOR
#include <c10/core/CachingDeviceAllocator.h>
#endif

#include <cstring>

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

void write_tensor(const void* implementation, WarpmeterWords* words) {
  const auto& tensor = *static_cast<const c10::TensorImpl*>(implementation);
  if (&tensor == c10::UndefinedTensorImpl::singleton()) return words->head(words->kNone);
  // Sparse and nested tensors have no strides, and asking a symbolic one would run Python.
  if (tensor.sizes_strides_policy_) return words->head(words->kUnknown);
  const c10::IntArrayRef sizes = tensor.sizes();
  words->head(words->kTensor, sizes.size(),
              static_cast<int>(c10::typeMetaToScalarType(tensor.dtype())));
  for (const std::int64_t size : sizes) words->put(size);
  for (const std::int64_t stride : tensor.strides()) words->put(stride);
  // A fake tensor names a card that may not be there.
  if (tensor.key_set().has(c10::DispatchKey::CUDA) && !tensor.is_python_dispatch()) {
    words->device = tensor.device_default().index();
  }
}

void write_value(const c10::IValue& value, WarpmeterWords* words) {
  if (value.isTensor()) return write_tensor(value.unsafeToTensorImpl(), words);
  if (value.isInt()) return words->integer(value.toInt());
  if (value.isBool()) return words->head(words->kBool, value.toBool());
  if (value.isList()) {
    const auto items = value.toListRef();
    words->head(words->kList, items.size());
    for (const c10::IValue& item : items) write_value(item, words);
  } else if (value.isDouble() && (value.toDouble() == 0 || value.toDouble() == 1)) {
    words->head(words->kReal, value.toDouble() == 1);
  } else {
    // Other real numbers, such as a learning rate, would make each step's inputs new.
    words->head(value.isScalar() ? words->kUnknown : words->kNone);
  }
}

void write_arguments(const void* identity, WarpmeterWords* words) {
  for (const c10::IValue& value : static_cast<const at::RecordFunction*>(identity)->inputs()) {
    write_value(value, words);
  }
}

std::int64_t allocated([[maybe_unused]] int device) {
#if WM_HAS_DEVICE_ALLOCATOR
  // Any other allocator would call CUDA from within the launch, or has no figures.
  static c10::DeviceAllocator* const native = []() -> c10::DeviceAllocator* {
    c10::Allocator* own = c10::GetAllocator(c10::kCUDA);
    const bool is_native = std::strstr(typeid(*own).name(), "NativeCachingAllocator");
    return is_native && !std::getenv("PYTORCH_NO_CUDA_MEMORY_CACHING")
               ? dynamic_cast<c10::DeviceAllocator*>(own)
               : nullptr;
  }();
  if (native && native->initialized()) {
    return native->getDeviceStats(device).allocated_bytes[0].current;
  }
#endif
  return 0;
}

// Operators that never launch a kernel themselves, with their overloads.
constexpr const char* kViews[][2] = {{"_reshape_alias", ""},
                                     {"_to_copy", ""},
                                     {"_unsafe_view", ""},
                                     {"alias", ""},
                                     {"as_strided", ""},
                                     {"contiguous", ""},
                                     {"detach", ""},
                                     {"empty", "memory_format"},
                                     {"empty_like", ""},
                                     {"empty_strided", ""},
                                     {"expand", ""},
                                     {"narrow", ""},
                                     {"permute", ""},
                                     {"reshape", ""},
                                     {"resolve_conj", ""},
                                     {"result_type", "Scalar"},
                                     {"select", "int"},
                                     {"slice", "Tensor"},
                                     {"squeeze", "dim"},
                                     {"t", ""},
                                     {"to", "device"},
                                     {"to", "dtype"},
                                     {"to", "dtype_layout"},
                                     {"transpose", "int"},
                                     {"unsqueeze", ""},
                                     {"view", ""},
                                     {"linear", ""},
                                     {"matmul", ""},
                                     {"scaled_dot_product_attention", ""},
                                     {"resize_", ""}};

at::CallbackHandle callbacks[2];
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
  for (const at::CallbackHandle callback : callbacks) {
    operators ? at::reenableCallback(callback) : at::disableCallback(callback);
  }
}

}  // namespace

WM_EXPORT void warpmeter_observe_operators() {
  for (const auto& [name, overload] : kViews) {
    const auto view = c10::Dispatcher::singleton().findOp({std::string("aten::") + name, overload});
    if (view) note_flag(*view, 0);
  }
  callbacks[0] = at::addGlobalCallback(
      at::RecordFunctionCallback(begin, end).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
  callbacks[1] = at::addGlobalCallback(
      at::RecordFunctionCallback(begin, end).scopes({at::RecordScope::BACKWARD_FUNCTION}));
  static const WarpmeterObserver observer{at::sequence_number::peek, report, write_arguments,
                                          write_tensor, allocated};
  warpmeter_use_observer(&observer);
}
