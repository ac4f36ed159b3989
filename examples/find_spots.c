/* Runs the compiled spots.relay on pictures of two sizes, through the C API.
 *
 *     find_spots spots.vmexe */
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

static void PrintSpots(vmexe_context* context, const uint8_t* pixels, int64_t height,
                       int64_t width) {
  const int64_t shape[2] = {height, width};
  const float threshold = 100;
  const vmexe_tensor inputs[2] = {{.dtype = VMEXE_UINT8, .rank = 2, .shape = shape, .data = pixels},
                                  {.dtype = VMEXE_FLOAT32, .rank = 0, .data = &threshold}};
  vmexe_tensor spots;
  Check(vmexe_run(context, inputs, 2, &spots, 1));

  printf("%" PRId64 " x %" PRId64 ":", width, height);
  const float* row = spots.data;
  for (int64_t i = 0; i < spots.shape[0]; ++i, row += spots.shape[1]) {
    printf(" (%g, %g)", (row[1] + row[3]) / 2, (row[2] + row[4]) / 2);
  }
  printf("\n");
  vmexe_tensor_release(&spots);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: find_spots spots.vmexe\n");
    return 2;
  }
  vmexe_executable* executable = NULL;
  vmexe_context* context = NULL;
  Check(vmexe_executable_load(argv[1], &executable));
  Check(vmexe_context_create(executable, &context));

  uint8_t pixels[60][40] = {{0}};
  for (int i = 0; i < 25; ++i) {
    pixels[8 + i / 5][8 + i % 5] = 200;
    pixels[48 + i / 5][28 + i % 5] = 250;
  }
  PrintSpots(context, &pixels[0][0], 30, 40);
  PrintSpots(context, &pixels[0][0], 60, 40);

  vmexe_context_free(context);
  vmexe_executable_free(executable);
  return 0;
}
