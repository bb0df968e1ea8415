// Runs a model with one float32 input at several sizes, on an input of ones.
//
//   dyntensor compile model.onnx -o model.so
//   cc -I"$(dyntensor --include-dir)" run_model.c -o run_model -ldl
//   ./run_model model.so
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include <dyntensor.h>

#include <inttypes.h>

static int fail(const char *message) {
  fprintf(stderr, "run_model: %s\n", message);
  return 1;
}

static void print_output(const char *name, const DynTensorTensor *tensor) {
  int64_t count = 1;
  printf("%s is ", name);
  for (int64_t axis = 0; axis < tensor->rank; ++axis) {
    printf("%s%" PRId64, axis ? "x" : "", tensor->shape[axis]);
    count *= tensor->shape[axis];
  }
  if (tensor->element_type == DYNTENSOR_FLOAT32 && count > 0)
    printf(", and starts with %.3f", *(const float *)tensor->data);
  printf("\n");
}

/// Gives every dynamic axis the same size.
static int run(DynTensorModel *model, int64_t size) {
  const DynTensorSignature *signature = dyntensor_describe(model);
  const DynTensorValueInfo *info = signature->inputs;
  if (signature->input_count != 1 || info->rank < 0 || info->rank > 16)
    return fail("this example needs a model with one input of known rank");
  int64_t shape[16];
  size_t count = 1;
  for (int64_t axis = 0; axis < info->rank; ++axis) {
    int64_t declared = info->shape[axis];
    shape[axis] = declared == DYNTENSOR_DYNAMIC ? size : declared;
    count *= shape[axis];
  }
  float *data = calloc(count + 1, sizeof(float));
  if (!data)
    return fail("out of memory");
  for (size_t index = 0; index < count; ++index)
    data[index] = 1;

  DynTensorTensor tensor = {DYNTENSOR_FLOAT32, info->rank, shape, data};
  DynTensorValue input = {1, &tensor};
  DynTensorError error;
  DynTensorResults *results = dyntensor_run(model, &input, 1, 0, &error);
  free(data);
  if (!results)
    return fail(error.text);
  for (int64_t index = 0; index < results->count; ++index) {
    for (int64_t item = 0; item < results->values[index].count; ++item) {
      printf("size %" PRId64 ": ", size);
      print_output(signature->outputs[index].name,
                   &results->values[index].tensors[item]);
    }
  }
  dyntensor_free(results);
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 2)
    return fail("usage: run_model MODEL.so");
  DynTensorError error;
  DynTensorModel *model = dyntensor_open(argv[1], NULL, &error);
  if (!model)
    return fail(error.text);
  int failed = run(model, 1) || run(model, 7) || run(model, 100);
  dyntensor_close(model);
  return failed;
}
