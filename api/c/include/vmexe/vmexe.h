/* The C API of vmexe: load a .vmexe file and run it. C99.
 *
 * A function that can fail returns a vmexe_error*, which is NULL on success and
 * otherwise the caller's to free. No function aborts, prints, or lets an
 * exception out. Every *_free function accepts NULL. */
#ifndef VMEXE_VMEXE_H_
#define VMEXE_VMEXE_H_

#include <stddef.h>
#include <stdint.h>

#define VMEXE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

/* ---- Errors ---- */

typedef enum vmexe_error_kind {
  VMEXE_TYPE_ERROR = 1,         /* A wrong dtype or number of tensors, or a NULL argument. */
  VMEXE_SHAPE_MISMATCH = 2,     /* Sizes that do not fit the model or each other. */
  VMEXE_ZERO_STEP = 3,          /* A slice or a range with a step of 0. */
  VMEXE_OUT_OF_RANGE = 4,       /* Any other invalid value, such as an index. */
  VMEXE_UNSUPPORTED = 5,        /* Valid, but not implemented by this release. */
  VMEXE_INVALID_FILE = 6,       /* Not an executable, or a damaged one. */
  VMEXE_IO_ERROR = 7,           /* The system could not read a file. */
  VMEXE_RESOURCE_EXHAUSTED = 8, /* Out of memory, or past a limit. */
  VMEXE_CANCELLED = 9           /* The run was cancelled, or passed its time limit. */
} vmexe_error_kind;

typedef struct vmexe_error vmexe_error;

VMEXE_API vmexe_error_kind vmexe_error_get_kind(const vmexe_error* error);

/* A sentence that lasts as long as the error. */
VMEXE_API const char* vmexe_error_get_message(const vmexe_error* error);

VMEXE_API void vmexe_error_free(vmexe_error* error);

/* Such as "shape_mismatch". */
VMEXE_API const char* vmexe_error_kind_name(vmexe_error_kind kind);

/* ---- Tensors ---- */

typedef enum vmexe_dtype {
  VMEXE_BOOL = 0, /* One byte. */
  VMEXE_INT8 = 1,
  VMEXE_INT16 = 2,
  VMEXE_INT32 = 3,
  VMEXE_INT64 = 4,
  VMEXE_UINT8 = 5,
  VMEXE_UINT16 = 6,
  VMEXE_UINT32 = 7,
  VMEXE_UINT64 = 8,
  VMEXE_FLOAT16 = 9,
  VMEXE_BFLOAT16 = 10,
  VMEXE_FLOAT32 = 11,
  VMEXE_FLOAT64 = 12,
  /* These take one byte for each element, and use its low bits. */
  VMEXE_FLOAT8_E4M3FN = 13,
  VMEXE_FLOAT8_E4M3FNUZ = 14,
  VMEXE_FLOAT8_E5M2 = 15,
  VMEXE_FLOAT8_E5M2FNUZ = 16,
  VMEXE_FLOAT8_E8M0FNU = 17,
  VMEXE_FLOAT6_E2M3FN = 18,
  VMEXE_FLOAT6_E3M2FN = 19,
  VMEXE_FLOAT4_E2M1FN = 20,
  VMEXE_INT4 = 21,
  VMEXE_UINT4 = 22,
  VMEXE_INT2 = 23,
  VMEXE_UINT2 = 24
} vmexe_dtype;

/* Such as "float32". */
VMEXE_API const char* vmexe_dtype_name(vmexe_dtype dtype);

/* Of one element, in bytes. */
VMEXE_API size_t vmexe_dtype_size(vmexe_dtype dtype);

/* A dense, row-major tensor. The caller fills one in for each input, and
 * vmexe_run for each output. An output may serve as a later run's input. */
typedef struct vmexe_tensor {
  vmexe_dtype dtype;
  int32_t rank;
  const int64_t* shape; /* May be NULL at rank 0. */
  const void* data;     /* Aligned to the element size. May be NULL if there are no elements. */
  void* owner;          /* The library's. Ignored in an input. */
} vmexe_tensor;

/* Frees an output's shape and data, and zeroes the struct. It may be called on
 * any thread, and after the context and the executable are freed. It does nothing
 * to a zeroed struct. */
VMEXE_API void vmexe_tensor_release(vmexe_tensor* output);

/* ---- Executables ---- */

/* A loaded model. It never changes, so any number of threads may share it. */
typedef struct vmexe_executable vmexe_executable;

/* Maps the file, which may be replaced or deleted afterwards. If it is written to,
 * later runs fail. Checksums and bytecode are verified. */
VMEXE_API vmexe_error* vmexe_executable_load(const char* path, vmexe_executable** executable);

/* The same for a file's bytes, which are copied. */
VMEXE_API vmexe_error* vmexe_executable_load_buffer(const void* bytes, size_t size,
                                                    vmexe_executable** executable);

/* Contexts keep what they need, so this may come before they are freed. */
VMEXE_API void vmexe_executable_free(vmexe_executable* executable);

/* A rank or a size that is known only at run time. */
#define VMEXE_DYNAMIC (-1)

/* An optional or a sequence takes several ports in a row. */
typedef enum vmexe_role {
  VMEXE_ROLE_TENSOR = 0,
  VMEXE_ROLE_PRESENCE = 1, /* A bool: whether the next tensor or sequence counts. */
  VMEXE_ROLE_ELEMENTS = 2, /* Those of all a sequence's items, as a vector. Its index follows. */
  VMEXE_ROLE_INDEX = 3     /* int64 [items, 14]: each item's offset, its rank and its sizes. */
} vmexe_role;

/* An input or an output of a model. It lasts as long as the executable. */
typedef struct vmexe_port {
  const char* name;
  vmexe_dtype dtype;
  int32_t rank;              /* Or VMEXE_DYNAMIC. */
  const int64_t* shape;      /* Each a size or VMEXE_DYNAMIC. */
  const char* const* labels; /* For each dynamic size a name such as "batch", else "". */
  vmexe_role role;
} vmexe_port;

VMEXE_API size_t vmexe_executable_num_inputs(const vmexe_executable* executable);
VMEXE_API size_t vmexe_executable_num_outputs(const vmexe_executable* executable);

/* NULL if there is no such port. */
VMEXE_API const vmexe_port* vmexe_executable_input(const vmexe_executable* executable,
                                                   size_t index);
VMEXE_API const vmexe_port* vmexe_executable_output(const vmexe_executable* executable,
                                                    size_t index);

/* An entry of the source model's metadata. It lasts as long as the executable. */
typedef struct vmexe_note {
  const char* key;
  const char* value;
} vmexe_note;

/* NULL past the last one. */
VMEXE_API const vmexe_note* vmexe_executable_note(const vmexe_executable* executable, size_t index);

/* The bytes of its file, which last as long as the executable. NULL if it was written to. */
VMEXE_API const void* vmexe_executable_bytes(const vmexe_executable* executable, size_t* size);

/* ---- Running ---- */

/* The memory and settings for one run at a time. Give each thread its own. */
typedef struct vmexe_context vmexe_context;

VMEXE_API vmexe_error* vmexe_context_create(const vmexe_executable* executable,
                                            vmexe_context** context);
VMEXE_API void vmexe_context_free(vmexe_context* context);

/* The most threads that a run uses. 0, the default, follows CPU affinity, the
 * container's quota and OMP_NUM_THREADS. Concurrent runs share the cores.
 * Results do not depend on it. */
VMEXE_API vmexe_error* vmexe_context_set_threads(vmexe_context* context, int32_t threads);

/* On the bytes of tensors in use, unreleased outputs included. A run that would pass
 * it fails. The default is the container's memory, or else the machine's. */
VMEXE_API vmexe_error* vmexe_context_set_memory_limit(vmexe_context* context, int64_t bytes);

/* Gives the memory that is not in use back to the system. */
VMEXE_API void vmexe_context_trim(vmexe_context* context);

/* Runs the model. Both arrays are in the order of the ports. Inputs are read in
 * place, never changed, and not needed once the call returns. On success each
 * output must be released; on failure all are zeroed, and the context can run
 * again. */
VMEXE_API vmexe_error* vmexe_run(vmexe_context* context, const vmexe_tensor* inputs,
                                 size_t num_inputs, vmexe_tensor* outputs, size_t num_outputs);

/* Later releases may add fields at the end. Zero means a field's default, so write
 *
 *     vmexe_run_options options = {.size = sizeof(options), .timeout_seconds = 0.5};
 *
 * The callbacks are called on the thread of the run, and must not use its context. */
typedef struct vmexe_run_options {
  size_t size;
  double timeout_seconds;
  void* user_data; /* For the callbacks. */

  /* Asked every few milliseconds. Nonzero stops the run. */
  int (*is_cancelled)(void* user_data);

  /* Gives room for `bytes` bytes, which output `index` is copied to and then points
   * at. NULL leaves it in the library's memory. It is called only if the run
   * succeeds, and the output must still be released, for its shape. */
  void* (*allocate_output)(void* user_data, size_t index, const vmexe_tensor* output, size_t bytes);
} vmexe_run_options;

/* vmexe_run, with options that may be NULL. */
VMEXE_API vmexe_error* vmexe_run_with_options(vmexe_context* context,
                                              const vmexe_run_options* options,
                                              const vmexe_tensor* inputs, size_t num_inputs,
                                              vmexe_tensor* outputs, size_t num_outputs);

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* VMEXE_VMEXE_H_ */
