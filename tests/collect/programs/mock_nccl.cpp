// Calls NVTX as NCCL does, around launches on the mock driver.
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <string>
#include <vector>

extern "C" void mock_init();
extern "C" void mock_launch(const char* name, std::int64_t ns, int nodes = 0);

namespace {

void call(const char* name, std::vector<std::uint64_t> arguments, const char* kernel = nullptr) {
  static const nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const std::uint64_t payload[] = {1 << 24, 8 * arguments.size(),
                                   reinterpret_cast<std::uint64_t>(arguments.data())};
  nvtxEventAttributes_t event{};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, name);
  if (!arguments.empty()) {
    event.payloadType = static_cast<std::int32_t>(0xDFBD0009);
    event.payload.ullValue = reinterpret_cast<std::uint64_t>(payload);
  }
  nvtxDomainRangePushEx(domain, &event);
  if (kernel) mock_launch(kernel, 1000);
  if (name != std::string("ncclCommInitRank")) nvtxDomainRangePop(domain);
}

void exchange(std::vector<std::uint64_t> peers) {
  call("ncclGroupStart", {});
  call("ncclGroupStart", {});
  for (const std::uint64_t peer : peers) {
    call("ncclSend", {0xB, 100, peer});
    call("ncclRecv", {0xB, 30, peer});
  }
  call("ncclGroupEnd", {});
  call("ncclGroupEnd", {}, "ncclDevKernel_SendRecv");
}

}  // namespace

int main() {
  mock_init();
  call("ncclCommInitRank", {});
  mock_launch("gemm", 1000);
  // A group of one rank launches nothing.
  call("ncclAllReduce", {0xC, 7, 0});
  call("ncclAllReduce", {0xA, 4096, 0}, "ncclDevKernel_AllReduce");
  call("ncclAllGather", {0xA, 512}, "ncclDevKernel_AllGather");
  exchange({0, 1, 2});
  exchange({1, 3});
  call("ncclSend", {0xB, 64, 1}, "ncclDevKernel_SendRecv");
  // As an early release has it.
  call("ncclBroadcast", {256, 0}, "ncclDevKernel_Broadcast");
}
