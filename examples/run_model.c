// Runs any compiled model on inputs of ones, and describes its outputs.
//
//   dyntensor compile model.onnx -o model.so
//   cc -I"$(dyntensor --include-dir)" "$(dyntensor --c-example)" -ldl
//   ./a.out model.so          # with dynamic axes of size 1, 7 and 100
//   ./a.out model.so 32 64    # or of these sizes
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include <dyntensor.h>

#include <inttypes.h>
#include <math.h>

enum { MAX_RANK = 16 };

/// The memory behind one input.
typedef struct {
  DynTensorTensor tensor;
  int64_t shape[MAX_RANK];
  void *data;
} Input;

static int fail(const char *message) {
  fprintf(stderr, "run_model: %s\n", message);
  return 1;
}

/// Returns the number 1 in an element type, and its size in `bytes`.
static const void *get_one(int64_t element_type, size_t *bytes) {
  static const uint8_t byte = 1;
  static const uint16_t word = 1, half = 0x3C00, bfloat = 0x3F80;
  static const uint32_t integer = 1;
  static const uint64_t wide = 1;
  static const float single = 1;
  static const double real = 1;
#define ONE(value) (*bytes = sizeof(value), (const void *)&(value))
  switch (element_type) {
  case DYNTENSOR_INT16:
  case DYNTENSOR_UINT16:
    return ONE(word);
  case DYNTENSOR_INT32:
  case DYNTENSOR_UINT32:
    return ONE(integer);
  case DYNTENSOR_INT64:
  case DYNTENSOR_UINT64:
    return ONE(wide);
  case DYNTENSOR_FLOAT16:
    return ONE(half);
  case DYNTENSOR_BFLOAT16:
    return ONE(bfloat);
  case DYNTENSOR_FLOAT32:
    return ONE(single);
  case DYNTENSOR_FLOAT64:
    return ONE(real);
  default:
    return ONE(byte);
  }
}

/// Reads a float of 16 bits, of which `fraction_bits` follow the point.
static double read_short_float(uint16_t bits, int fraction_bits) {
  int top = (1 << (15 - fraction_bits)) - 1;
  int exponent = (bits >> fraction_bits) & top;
  double value = (double)(bits % (1 << fraction_bits)) / (1 << fraction_bits);
  if (exponent == top)
    value = value ? NAN : INFINITY;
  else
    value = exponent ? value + 1 : value * 2;
  for (; exponent != top / 2; exponent += exponent < top / 2 ? 1 : -1)
    value *= exponent < top / 2 ? 0.5 : 2;
  return bits >> 15 ? -value : value;
}

static void print_element(int64_t element_type, const void *data) {
#define PRINT(format, type) (void)printf("%" format, *(const type *)data)
  switch (element_type) {
  case DYNTENSOR_FLOAT16:
  case DYNTENSOR_BFLOAT16: {
    int fraction_bits = element_type == DYNTENSOR_FLOAT16 ? 10 : 7;
    printf("%.3f", read_short_float(*(const uint16_t *)data, fraction_bits));
    break;
  }
    // clang-format off
  case DYNTENSOR_FLOAT32: PRINT(".3f", float); break;
  case DYNTENSOR_FLOAT64: PRINT(".3f", double); break;
  case DYNTENSOR_INT8: PRINT(PRId8, int8_t); break;
  case DYNTENSOR_INT16: PRINT(PRId16, int16_t); break;
  case DYNTENSOR_INT32: PRINT(PRId32, int32_t); break;
  case DYNTENSOR_INT64: PRINT(PRId64, int64_t); break;
  case DYNTENSOR_UINT16: PRINT(PRIu16, uint16_t); break;
  case DYNTENSOR_UINT32: PRINT(PRIu32, uint32_t); break;
  case DYNTENSOR_UINT64: PRINT(PRIu64, uint64_t); break;
  default: PRINT(PRIu8, uint8_t);
    // clang-format on
  }
}

static void print_output(const char *name, const DynTensorTensor *tensor) {
  int is_empty = 0;
  printf("%s is %s", name, tensor->rank ? "" : "a scalar");
  for (int64_t axis = 0; axis < tensor->rank; ++axis) {
    printf("%s%" PRId64, axis ? "x" : "", tensor->shape[axis]);
    is_empty |= tensor->shape[axis] == 0;
  }
  if (!is_empty) {
    printf(", and starts with ");
    print_element(tensor->element_type, tensor->data);
  }
  printf("\n");
}

/// Gives every dynamic axis the same size. An input of any rank is a vector.
/// Returns 0 if there is no memory.
static int make_input(const DynTensorValueInfo *info, int64_t size,
                      Input *input) {
  int64_t rank = info->rank == DYNTENSOR_DYNAMIC ? 1 : info->rank;
  size_t count = 1, bytes = 0;
  for (int64_t axis = 0; axis < rank; ++axis) {
    int is_fixed = info->rank > 0 && info->shape[axis] != DYNTENSOR_DYNAMIC;
    input->shape[axis] = is_fixed ? info->shape[axis] : size;
    if (__builtin_mul_overflow(count, input->shape[axis], &count))
      return 0;
  }
  const void *one = get_one(info->element_type, &bytes);
  input->data = calloc(count ? count : 1, bytes);
  for (size_t index = 0; input->data && index < count; ++index)
    memcpy((char *)input->data + index * bytes, one, bytes);
  input->tensor =
      (DynTensorTensor){info->element_type, rank, input->shape, input->data};
  return input->data != NULL;
}

static int run(DynTensorModel *model, int64_t size) {
  const DynTensorSignature *signature = dyntensor_describe(model);
  int64_t count = signature->input_count;
  Input *inputs = calloc(count + 1, sizeof(Input));
  DynTensorValue *values = calloc(count + 1, sizeof(DynTensorValue));
  int is_ready = inputs && values;
  for (int64_t index = 0; is_ready && index < count; ++index) {
    is_ready = make_input(&signature->inputs[index], size, &inputs[index]);
    // This also serves for a list of one tensor, and for a present optional.
    values[index] = (DynTensorValue){1, &inputs[index].tensor};
  }

  DynTensorError error = {"out of memory"};
  DynTensorResults *results =
      is_ready ? dyntensor_run(model, values, count, 0, &error) : NULL;
  for (int64_t index = 0; inputs && index < count; ++index)
    free(inputs[index].data);
  free(inputs);
  free(values);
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
  if (argc < 2)
    return fail("usage: run_model MODEL.so [SIZE...]");
  DynTensorError error;
  DynTensorModel *model = dyntensor_open(argv[1], NULL, &error);
  if (!model)
    return fail(error.text);
  int failed = argc == 2 && (run(model, 1) || run(model, 7) || run(model, 100));
  for (int index = 2; index < argc && !failed; ++index) {
    char *end = NULL;
    long long size = strtoll(argv[index], &end, 10);
    failed = *end || end == argv[index] || size < 0 || size > INT32_MAX
                 ? fail("a size must be a number from 0 to 2147483647")
                 : run(model, size);
  }
  dyntensor_close(model);
  return failed;
}
