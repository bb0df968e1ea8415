// Runs a model for emulation.py, which cannot load a library of another
// architecture itself: serve_model MODEL.so THREADS MEMORY_LIMIT
//
// A message is a series of 64-bit words, and of texts with their lengths in
// front. Each reply starts with an error's text, which is empty on success.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include <dyntensor.h>

static int64_t read_word(void) {
  int64_t word = 0;
  if (fread(&word, sizeof word, 1, stdin) != 1)
    exit(0);
  return word;
}

/// The process serves one test, and so frees nothing.
static void *read_bytes(void) {
  size_t size = (size_t)read_word();
  void *bytes = malloc(size);
  if (fread(bytes, 1, size, stdin) != size)
    exit(1);
  return bytes;
}

static void write_word(int64_t word) { fwrite(&word, sizeof word, 1, stdout); }

static void write_bytes(const void *bytes, int64_t size) {
  write_word(size);
  fwrite(bytes, 1, (size_t)size, stdout);
}

static void write_text(const char *text) {
  write_bytes(text, (int64_t)strlen(text));
}

static void write_infos(const DynTensorValueInfo *infos, int64_t count) {
  write_word(count);
  for (int64_t index = 0; index < count; ++index) {
    write_text(infos[index].name);
    write_word(infos[index].element_type);
    write_word(infos[index].is_list);
  }
}

static DynTensorValue read_value(int64_t element_type) {
  int64_t count = read_word();
  DynTensorTensor *tensors = calloc((size_t)count + 1, sizeof *tensors);
  for (DynTensorTensor *tensor = tensors; tensor < tensors + count; ++tensor) {
    tensor->element_type = element_type;
    tensor->rank = read_word();
    tensor->shape = read_bytes();
    tensor->data = read_bytes();
  }
  return (DynTensorValue){count, tensors};
}

static void write_value(DynTensorValue value, int64_t element_bytes) {
  write_word(value.count);
  for (int64_t item = 0; item < value.count; ++item) {
    DynTensorTensor tensor = value.tensors[item];
    int64_t bytes = element_bytes;
    for (int64_t axis = 0; axis < tensor.rank; ++axis)
      bytes *= tensor.shape[axis];
    write_bytes(tensor.shape, tensor.rank * 8);
    write_bytes(tensor.data, bytes);
  }
}

/// A request has the timeout in milliseconds, the size of each output's
/// elements, and the inputs.
static void serve_call(DynTensorModel *model) {
  const DynTensorSignature *signature = dyntensor_describe(model);
  double timeout = (double)read_word() / 1000;
  const int64_t *element_bytes = read_bytes();
  int64_t count = signature->input_count;
  DynTensorValue *inputs = calloc((size_t)count + 1, sizeof *inputs);
  for (int64_t index = 0; index < count; ++index)
    inputs[index] = read_value(signature->inputs[index].element_type);

  DynTensorError error = {""};
  DynTensorResults *results =
      dyntensor_run(model, inputs, count, timeout, &error);
  write_text(error.text);
  for (int64_t index = 0; results && index < results->count; ++index)
    write_value(results->values[index], element_bytes[index]);
  dyntensor_free(results);
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  DynTensorOptions options = {atoll(argv[2]), atoll(argv[3])};
  DynTensorError error = {""};
  DynTensorModel *model = dyntensor_open(argv[1], &options, &error);
  write_text(error.text);
  if (!model)
    return 1;

  // The last field of ModelExports in the first format.
  const char *const *exports = dlsym(model->library_, "dyntensor_model");
  write_text(exports[4]);
  const DynTensorSignature *signature = dyntensor_describe(model);
  write_infos(signature->inputs, signature->input_count);
  write_infos(signature->outputs, signature->output_count);
  while (fflush(stdout) == 0)
    serve_call(model);
  return 1;
}
