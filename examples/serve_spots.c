/* Serves the compiled spots.relay from four threads, which share one executable.
 *
 *     serve_spots spots.vmexe */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <vmexe/vmexe.h>

enum { kThreads = 4, kSide = 40 };

struct Request {
  const vmexe_executable* executable;
  int64_t squares; /* So many bright ones lie below each other in its picture. */
  int64_t found;
  vmexe_error* error;
};

static void* Serve(void* argument) {
  struct Request* request = argument;
  uint8_t pixels[kThreads * kSide][kSide] = {{0}};
  for (int64_t i = 0; i < 25 * request->squares; ++i)
    pixels[i / 25 * kSide + 8 + i % 25 / 5][8 + i % 5] = 200;
  const int64_t shape[2] = {request->squares * kSide, kSide};
  const float threshold = 100;
  const vmexe_tensor inputs[2] = {{.dtype = VMEXE_UINT8, .rank = 2, .shape = shape, .data = pixels},
                                  {.dtype = VMEXE_FLOAT32, .rank = 0, .data = &threshold}};
  const vmexe_run_options options = {.size = sizeof(options), .timeout_seconds = 10};

  /* A real server keeps its context from one request to the next. */
  vmexe_context* context = nullptr;
  vmexe_tensor spots = {0};
  request->error = vmexe_context_create(request->executable, &context);
  if (request->error == nullptr)
    request->error = vmexe_run_with_options(context, &options, inputs, 2, &spots, 1);
  if (request->error == nullptr) request->found = spots.shape[0];
  vmexe_tensor_release(&spots);
  vmexe_context_free(context);
  return nullptr;
}

static int Failed(vmexe_error* error) {
  if (error == nullptr) return 0;
  fprintf(stderr, "%s\n", vmexe_error_get_message(error));
  vmexe_error_free(error);
  return 1;
}

int main(int argc, char** argv) {
  vmexe_executable* executable = nullptr;
  if (Failed(vmexe_executable_load(argc > 1 ? argv[1] : "spots.vmexe", &executable))) return 1;
  struct Request requests[kThreads];
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    requests[i] = (struct Request){.executable = executable, .squares = i + 1};
    if (pthread_create(&threads[i], nullptr, Serve, &requests[i]) != 0) return 1;
  }
  int status = 0;
  for (int i = 0; i < kThreads; ++i) {
    pthread_join(threads[i], nullptr);
    status |= Failed(requests[i].error);
    printf("%" PRId64 "\n", requests[i].found);
  }
  vmexe_executable_free(executable);
  return status;
}
