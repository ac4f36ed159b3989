/* Runs the compiled peaks.onnx on signals of two lengths, through the C API.
 *
 *     find_peaks peaks.vmexe */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <vmexe/vmexe.h>

static void Check(vmexe_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s: %s\n", vmexe_error_kind_name(vmexe_error_get_kind(error)),
          vmexe_error_get_message(error));
  vmexe_error_free(error);
  exit(1);
}

static void PrintPeaks(vmexe_context* context, const float* signal, int64_t samples) {
  const float threshold = 0.25f;
  const vmexe_tensor inputs[2] = {
      {.dtype = VMEXE_FLOAT32, .rank = 1, .shape = &samples, .data = signal},
      {.dtype = VMEXE_FLOAT32, .rank = 0, .data = &threshold}};
  vmexe_tensor outputs[3];
  Check(vmexe_run(context, inputs, 2, outputs, 3));

  const int64_t* positions = outputs[0].data;
  printf("%" PRId64 " samples, peaks at:", samples);
  for (int64_t i = 0; i < outputs[0].shape[0]; ++i) printf(" %" PRId64, positions[i]);
  printf("\n");
  for (int i = 0; i < 3; ++i) vmexe_tensor_release(&outputs[i]);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: find_peaks peaks.vmexe\n");
    return 2;
  }
  vmexe_executable* executable = NULL;
  vmexe_context* context = NULL;
  Check(vmexe_executable_load(argv[1], &executable));
  Check(vmexe_context_create(executable, &context));

  const float signal[100] = {[10] = 1.0f, [40] = 3.0f, [90] = 2.0f};
  PrintPeaks(context, signal, 50);
  PrintPeaks(context, signal, 100);

  vmexe_context_free(context);
  vmexe_executable_free(executable);
  return 0;
}
