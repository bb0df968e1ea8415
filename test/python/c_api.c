// Uses two models through the C API: those of `dense` and `top_k` in
// programs.py. With a third argument, it does not fork.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include <dyntensor.h>

#include <assert.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 4096 };
static DynTensorError error;

/// Takes enough rows to need the worker threads.
static void run_dense(DynTensorModel *model) {
  static float zeros[ROWS * 8];
  int64_t shape[] = {ROWS, 8};
  DynTensorTensor x = {DYNTENSOR_FLOAT32, 2, shape, zeros};
  DynTensorValue input = {1, &x};
  DynTensorResults *results = dyntensor_run(model, &input, 1, 0, &error);
  assert(results && results->values[0].tensors->shape[0] == ROWS);
  assert(((const float *)results->values[0].tensors->data)[ROWS * 64 - 1] == 0);
  dyntensor_free(results);
}

int main(int argc, char **argv) {
  assert(argc >= 3);
  DynTensorOptions options = {2, 0};
  DynTensorModel *top_k = dyntensor_open(argv[2], NULL, &error);
  DynTensorModel *dense = dyntensor_open(argv[1], &options, &error);
  assert(dense && top_k);
  options.threads = -1;
  assert(!dyntensor_open(argv[1], &options, &error));
  assert(strstr(error.text, "threads"));

  const DynTensorSignature *signature = dyntensor_describe(top_k);
  assert(signature->input_count == 2 && signature->output_count == 2);
  assert(strcmp(signature->outputs[1].name, "indices") == 0);
  assert(signature->inputs[0].shape[0] == DYNTENSOR_DYNAMIC);
  assert(signature->inputs[1].element_type == DYNTENSOR_INT64);

  float scores[] = {1, 3, 2};
  int64_t three = 3, one = 1, k = 9;
  DynTensorTensor tensors[] = {{DYNTENSOR_FLOAT32, 1, &three, scores},
                               {DYNTENSOR_INT64, 1, &one, &k}};
  DynTensorValue inputs[] = {{1, &tensors[0]}, {1, &tensors[1]}};
  assert(!dyntensor_run(top_k, inputs, 2, 0, &error));
  assert(strstr(error.text, "TopK 'best'"));
  assert(!dyntensor_run(top_k, inputs, 1, 0, NULL));
  tensors[0].data = NULL;
  assert(!dyntensor_run(top_k, inputs, 2, 0, &error));
  assert(strstr(error.text, "null pointer"));
  tensors[0].data = scores;
  k = 2;
  DynTensorResults *results = dyntensor_run(top_k, inputs, 2, 0, &error);
  assert(results && results->count == 2);

  // Results, and the thread pool of the first model, outlive that model.
  dyntensor_close(top_k);
  const int64_t *indices = (const int64_t *)results->values[1].tensors->data;
  assert(indices[0] == 1 && indices[1] == 2);
  dyntensor_free(results);
  run_dense(dense);

  // A library that is gone must have taken its handlers for `fork` with it.
  dyntensor_close(dense);
  if (argc > 3)
    return 0;
  options.threads = 2;
  if (fork() == 0) {
    run_dense(dyntensor_open(argv[1], &options, &error));
    return 0;
  }
  int status = 1;
  wait(&status);
  return status != 0;
}
