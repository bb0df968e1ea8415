// Uses streams and destinations through the C API, on `cache` of programs.py.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include <dyntensor.h>

#include <assert.h>

static DynTensorError error;

/// Appends `value` everywhere, and picks the place `at`. Returns the last sum,
/// or -1 on failure.
static float step(DynTensorStream *stream, float value, int64_t at) {
  float x[8], total[8];
  for (int index = 0; index < 8; ++index)
    x[index] = value;
  int64_t x_shape[] = {2, 1, 4}, total_shape[] = {2, 4};
  DynTensorTensor tensors[] = {{DYNTENSOR_FLOAT32, 3, x_shape, x},
                               {DYNTENSOR_INT64, 0, NULL, &at}};
  DynTensorValue inputs[] = {{1, &tensors[0]}, {1, &tensors[1]}};
  DynTensorDestination out = {"total", DYNTENSOR_FLOAT32, 2, total_shape,
                              total};
  DynTensorResults *results =
      dyntensor_stream_run(stream, inputs, 2, &out, 1, 0, &error);
  if (!results)
    return -1;
  assert(results->values[0].count == DYNTENSOR_ABSENT);
  assert(results->values[1].tensors->data == total);
  dyntensor_free(results);
  return total[7];
}

static void run_into(DynTensorModel *model) {
  float x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, present[16];
  int64_t x_shape[] = {2, 1, 4}, shape[] = {2, 2, 4}, at = 0;
  DynTensorTensor tensors[] = {{DYNTENSOR_FLOAT32, 3, x_shape, x},
                               {DYNTENSOR_INT64, 0, NULL, &at}};
  DynTensorValue inputs[] = {{1, tensors}, {1, tensors}, {1, &tensors[1]}};
  DynTensorDestination out = {"present", DYNTENSOR_FLOAT32, 3, shape, present};
  dyntensor_free(dyntensor_run_into(model, inputs, 3, &out, 1, 0, &error));
  assert(present[4] == 1 && present[15] == 8);
  shape[1] = 1;
  assert(!dyntensor_run_into(model, inputs, 3, &out, 1, 0, &error));
  assert(strstr(error.text, "must have shape [2, 2, 4]"));
  out.data = x;
  assert(!dyntensor_run_into(model, inputs, 3, &out, 1, 0, &error));
  assert(strstr(error.text, "overlaps input 'past'"));
  out.name = "future";
  assert(!dyntensor_run_into(model, inputs, 3, &out, 1, 0, &error));
  assert(strstr(error.text, "no output 'future'"));
}

int main(int argc, char **argv) {
  assert(argc == 2);
  DynTensorModel *model = dyntensor_open(argv[1], NULL, &error);
  assert(model);
  int64_t shape[] = {2, 0, 4};
  DynTensorTensor empty = {DYNTENSOR_FLOAT32, 3, shape, NULL};
  DynTensorCarry carry = {"present", "past", {1, &empty}};
  DynTensorStream *stream = dyntensor_stream_open(model, &carry, 1, &error);
  if (!stream) {
    fputs(error.text, stderr);
    return 1;
  }
  carry.output = "total";
  assert(!dyntensor_stream_open(model, &carry, 1, &error));
  assert(strstr(error.text, "output 'total' to input 'past'"));
  run_into(model);

  // Streams, and their results, outlive the model.
  dyntensor_close(model);
  assert(step(stream, 1, 0) == 1 && step(stream, 2, 0) == 3);
  assert(step(stream, 50, 3) == -1 && strstr(error.text, "Gather"));
  assert(!dyntensor_stream_run(stream, NULL, 0, NULL, 0, 0, &error));
  assert(strstr(error.text, "the stream takes 2 inputs"));
  DynTensorStream *branch = dyntensor_stream_fork(stream, &error);
  assert(step(branch, 10, 0) == 13 && step(stream, 4, 0) == 7);
  dyntensor_stream_reset(stream);
  assert(step(stream, 5, 0) == 5);
  dyntensor_stream_close(stream);

  DynTensorResults *state = dyntensor_stream_state(branch, &error);
  dyntensor_stream_close(branch);
  const DynTensorTensor *past = state->values[0].tensors;
  assert(past->shape[1] == 3 && ((const float *)past->data)[23] == 10);
  dyntensor_free(state);
  return 0;
}
