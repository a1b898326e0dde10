// Calls NVTX as XLA does, around launches on the mock driver.
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <string>

extern "C" void mock_init();
extern "C" void mock_launch(const char* name, std::int64_t ns, int nodes = 0);

namespace {

const nvtxDomainHandle_t domain = nvtxDomainCreateA("TSL");

nvtxStringHandle_t text(const std::string& text) {
  return nvtxDomainRegisterStringA(domain, text.c_str());
}

// Two programs can give an instruction the same title.
nvtxStringHandle_t load(const std::string& program, const std::string& module, int line) {
  const nvtxStringHandle_t title = text("XlaModule:#hlo_module=jit_" + program + "#");
  text("jit_" + program);
  text("\nmain.py:90:4[&lt;module&gt;]\nmain.py:80:4[" + program + "]\n");
  text("Thunk:#hlo_op=sine.1#");
  text("sine.1 = f32[8]{0} sine(x), metadata={op_name=\"jit(f)/" + module + "/sin\"}");
  text("\n- main.py:" + std::to_string(line) + ":4[layer]\n");
  return title;
}

void push(nvtxStringHandle_t title) {
  nvtxEventAttributes_t event{};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = title;
  nvtxDomainRangePushEx(domain, &event);
}

}  // namespace

int main() {
  mock_init();
  const nvtxStringHandle_t sine = text("Thunk:#hlo_op=sine.1#");
  for (const auto program : {load("train", "Encoder", 3), load("sample", "Decoder", 7)}) {
    push(program);
    nvtxEventAttributes_t buffer{};
    buffer.messageType = NVTX_MESSAGE_TYPE_ASCII;
    buffer.message.ascii = "Thunk:#hlo_op=command_buffer#";
    nvtxDomainRangePushEx(domain, &buffer);
    push(sine);
    mock_launch("wrapped_sine", 1000);
    for (int open = 3; open > 0; --open) nvtxDomainRangePop(domain);
  }
  mock_launch("other", 1000);
}
