/* Between vmexe's tensors and DLPack's, without copying. C99, and only this header. It needs
 * DLPack's own, of version 0.6 or later. */
#ifndef VMEXE_DLPACK_H_
#define VMEXE_DLPACK_H_

#include <dlpack/dlpack.h>
#include <stdlib.h>

#include "vmexe/vmexe.h"

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

/* Zeroes for the types narrower than 16 bits that are not plain bytes. */
static inline DLDataType vmexe_dtype_to_dlpack(vmexe_dtype dtype) {
  const uint8_t bool_code = 6; /* Named from DLPack 0.8 on. */
  const uint8_t codes[] = {bool_code, kDLInt,  kDLInt,   kDLInt,    kDLInt,   kDLUInt, kDLUInt,
                           kDLUInt,   kDLUInt, kDLFloat, kDLBfloat, kDLFloat, kDLFloat};
  DLDataType type = {0, 0, 0};
  if ((size_t)dtype < sizeof(codes)) {
    type.code = codes[dtype];
    type.bits = (uint8_t)(8 * vmexe_dtype_size(dtype));
    type.lanes = 1;
  }
  return type;
}

/* Makes an input that points into `from`. Returns NULL, or a sentence on why it cannot. */
static inline const char* vmexe_tensor_from_dlpack(const DLTensor* from, vmexe_tensor* input) {
  if (from->device.device_type != kDLCPU && from->device.device_type != kDLCUDAHost)
    return "the tensor is not in the CPU's memory";
  uint64_t stride = 1;
  int is_dense = 1;
  for (int axis = from->ndim - 1; axis >= 0 && from->strides != NULL; --axis) {
    is_dense &= from->shape[axis] == 1 || (uint64_t)from->strides[axis] == stride;
    stride *= (uint64_t)from->shape[axis];
  }
  if (!is_dense && stride != 0) return "the tensor is not dense and row-major";
  for (int dtype = VMEXE_BOOL; dtype <= VMEXE_FLOAT64; ++dtype) {
    const DLDataType type = vmexe_dtype_to_dlpack((vmexe_dtype)dtype);
    if (type.code != from->dtype.code || type.bits != from->dtype.bits || from->dtype.lanes != 1)
      continue;
    const char* data = from->data != NULL ? (const char*)from->data + from->byte_offset : NULL;
    const vmexe_tensor tensor = {(vmexe_dtype)dtype, from->ndim, from->shape, data, NULL};
    *input = tensor;
    return NULL;
  }
  return "the tensor's dtype is not supported";
}

static inline void vmexe_dlpack_deleter(DLManagedTensor* managed) {
  vmexe_tensor output = {VMEXE_BOOL, 0, NULL, NULL, managed->manager_ctx};
  vmexe_tensor_release(&output);
  free(managed);
}

/* Takes over an output, and zeroes it. The result's deleter releases it, on any thread. If the
 * dtype has no counterpart or there is no memory, it returns NULL and leaves the output as it is.
 */
static inline DLManagedTensor* vmexe_tensor_to_dlpack(vmexe_tensor* output) {
  const DLDataType type = vmexe_dtype_to_dlpack(output->dtype);
  DLManagedTensor* managed = type.lanes != 0 ? (DLManagedTensor*)malloc(sizeof(*managed)) : NULL;
  if (managed == NULL) return NULL;
  const DLManagedTensor filled = {
      {(void*)output->data, {kDLCPU, 0}, output->rank, type, (int64_t*)output->shape, NULL, 0},
      output->owner,
      vmexe_dlpack_deleter};
  *managed = filled;
  output->owner = NULL;
  vmexe_tensor_release(output);
  return managed;
}

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* VMEXE_DLPACK_H_ */
