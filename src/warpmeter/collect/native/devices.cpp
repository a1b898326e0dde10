#include "devices.hpp"

#include <cupti_target.h>

#include <cstdio>
#include <cstdlib>

#include "cupti.hpp"
#include "log.hpp"
#include "plan.hpp"

namespace warpmeter {
namespace {

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  WM_CALL(driver, cuDeviceGetAttribute, &value, which, device);
  return value;
}

}  // namespace

const char* chip_name(CUdevice device) {
  initialize_profiler();
  WM_PARAMS(CUpti_Device_GetChipName_Params, params);
  params.deviceIndex = static_cast<std::size_t>(device);
  WM_CALL(cupti, cuptiDeviceGetChipName, &params);
  return params.pChipName;
}

std::string device_uuid(CUdevice device) {
  CUuuid uuid{};
  // The first version gives every MIG instance its card's UUID.
  WM_CALL(driver, cuDeviceGetUuid_v2, &uuid, device);
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    char digits[3];
    std::snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(uuid.bytes[i]));
    text += digits;
  }
  return text;
}

std::vector<CUdevice> devices_in_use() {
  std::vector<CUdevice> devices;
  int count = 0;
  WM_FUNCTION(driver, cuDeviceGetCount)(&count);
  for (CUdevice device = 0; device < count; ++device) {
    unsigned flags = 0;
    int active = 0;
    WM_FUNCTION(driver, cuDevicePrimaryCtxGetState)(device, &flags, &active);
    if (active) devices.push_back(device);
  }
  return devices;
}

void log_launcher() {
  Record launcher("launcher");
  for (const std::string& variable : plan().all("logged_variable")) {
    if (const char* value = std::getenv(variable.c_str())) launcher.add(variable, value);
  }
  launcher.write();
}

void log_device(CUdevice device, bool with_chip) {
  log_launcher();
  char name[256] = "";
  WM_CALL(driver, cuDeviceGetName, name, static_cast<int>(sizeof name), device);
  const char* chip = nullptr;
  if (with_chip) guarded([&] { chip = chip_name(device); });
  Record("device")
      .add("device", device)
      .add("uuid", device_uuid(device))
      .add("name", std::string(name))
      .add("chip", chip)
      .add("major", attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR))
      .add("minor", attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))
      .add("sm_count", attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))
      .add("l2_bytes", attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE))
      .add("memory_bus_bits", attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH))
      .add("sm_clock_khz", attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE))
      .add("memory_clock_khz", attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE))
      .write();
}

// A launch takes either a function or a context-free kernel, under the same type.
int registers_of(CUfunction function, CUdevice device) {
  int registers = 0;
  if (function && WM_FUNCTION(driver, cuFuncGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
                                                          function) != CUDA_SUCCESS) {
    WM_FUNCTION(driver, cuKernelGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
                                              reinterpret_cast<CUkernel>(function), device);
  }
  return registers;
}

std::pair<std::uint64_t, std::uint64_t> allocation_of(CUdeviceptr destination, CUdeviceptr source) {
  for (const CUdeviceptr pointer : {destination, source}) {
    unsigned type = 0;
    unsigned long long id = 0;
    std::size_t size = 0;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                    CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void* values[] = {&type, &id, &size};
    const CUresult result = WM_FUNCTION(driver, cuPointerGetAttributes)(3, wanted, values, pointer);
    if (result == CUDA_SUCCESS && type == CU_MEMORYTYPE_DEVICE) return {id, size};
  }
  return {};
}

}  // namespace warpmeter
