// Autograd refuses CUDA tensors unless the build reports CUDA as its accelerator and has a device
// guard for it. This library registers both with torch's CPU build. It contains no kernels.
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/FakeGuardImpl.h>

namespace at {

// The registry looks the hooks up by this class name.
class CUDAHooks final : public CUDAHooksInterface {
 public:
  explicit CUDAHooks(CUDAHooksArgs /*unused*/) {}

  bool isBuilt() const override { return true; }

  bool hasPrimaryContext(DeviceIndex /*unused*/) const override { return false; }

  void init() const override {}
};

REGISTER_CUDA_HOOKS(CUDAHooks)

using StandInGuard = c10::impl::FakeGuardImpl<DeviceType::CUDA>;
C10_REGISTER_GUARD_IMPL(CUDA, StandInGuard)

}  // namespace at
