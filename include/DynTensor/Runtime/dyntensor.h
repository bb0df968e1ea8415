//===- dyntensor.h --------------------------------------------------------===//
//
// The C API for running compiled models. This header is all that a program
// needs: the runtime is inside each model. Names that end in an underscore are
// private.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_DYNTENSOR_H
#define DYNTENSOR_RUNTIME_DYNTENSOR_H

// NOLINTBEGIN: this is C.

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The one version of the library format that this header opens.
#define DYNTENSOR_FORMAT_VERSION 1
/// A size or a rank that is known only at run time.
#define DYNTENSOR_DYNAMIC (-1)
/// The `count` of an optional value that is not there.
#define DYNTENSOR_ABSENT (-1)

/// Element types, numbered as in ONNX. A bool is a byte of 0 or 1.
enum {
  DYNTENSOR_FLOAT32 = 1,
  DYNTENSOR_UINT8 = 2,
  DYNTENSOR_INT8 = 3,
  DYNTENSOR_UINT16 = 4,
  DYNTENSOR_INT16 = 5,
  DYNTENSOR_INT32 = 6,
  DYNTENSOR_INT64 = 7,
  DYNTENSOR_BOOL = 9,
  DYNTENSOR_FLOAT16 = 10,
  DYNTENSOR_FLOAT64 = 11,
  DYNTENSOR_UINT32 = 12,
  DYNTENSOR_UINT64 = 13,
  DYNTENSOR_BFLOAT16 = 16
};

/// A dense, row-major tensor, aligned to its element size.
typedef struct {
  int64_t element_type;
  int64_t rank;
  const int64_t *shape;
  const void *data;
} DynTensorTensor;

/// A tensor, for which `count` is 1, or a list of tensors.
typedef struct {
  int64_t count;
  const DynTensorTensor *tensors;
} DynTensorValue;

typedef struct {
  const char *name;
  int64_t element_type;
  int64_t rank;
  const int64_t *shape;
  int64_t is_list;
  int64_t is_optional;
} DynTensorValueInfo;

typedef struct {
  int64_t input_count;
  const DynTensorValueInfo *inputs;
  int64_t output_count;
  const DynTensorValueInfo *outputs;
} DynTensorSignature;

/// A field of 0 takes what the machine allows this process.
typedef struct {
  /// The most threads that one call uses.
  int64_t threads;
  /// The most bytes that one call holds at once.
  int64_t memory_limit;
} DynTensorOptions;

/// Filled by a function that returns null, unless the pointer to it is null.
typedef struct {
  char text[1024];
} DynTensorError;

typedef struct DynTensorModel DynTensorModel;

typedef struct {
  int64_t count;
  /// In the order of the signature's outputs.
  const DynTensorValue *values;
  DynTensorModel *model_;
} DynTensorResults;

/// Loads a model. `options` may be null. Returns null on failure.
static inline DynTensorModel *dyntensor_open(const char *path,
                                             const DynTensorOptions *options,
                                             DynTensorError *error);

/// The signature lives as long as the model.
static inline const DynTensorSignature *
dyntensor_describe(const DynTensorModel *model);

/// Takes the inputs in the order of the signature, and never writes to them.
/// `timeout` is in seconds, and 0 for none. Returns null on failure, after
/// which the model stays usable. Several threads may call this at once.
static inline DynTensorResults *
dyntensor_run(DynTensorModel *model, const DynTensorValue *inputs,
              int64_t input_count, double timeout, DynTensorError *error);

/// Results stay valid until this call, even if their model has been closed.
static inline void dyntensor_free(DynTensorResults *results);

static inline void dyntensor_close(DynTensorModel *model);

//===----------------------------------------------------------------------===//
// Implementation
//===----------------------------------------------------------------------===//

/// What a model's library exports, as `dyntensor_api`.
typedef struct {
  void *(*create)(const DynTensorOptions *options, void **thread_pool,
                  DynTensorError *error);
  void (*destroy)(void *instance);
  const DynTensorSignature *(*describe)(void *instance);
  DynTensorResults *(*run)(void *instance, const DynTensorValue *inputs,
                           int64_t count, double timeout,
                           DynTensorError *error);
  void (*release)(DynTensorResults *results);
} DynTensorApi_;

struct DynTensorModel {
  void *library_;
  const DynTensorApi_ *api_;
  void *instance_;
  /// One until the model is closed, and one for each result not yet freed.
  int64_t references_;
};

/// The worker threads that all models in the program share.
__attribute__((weak)) void *dyntensor_thread_pool_ = NULL;

static inline void *dyntensor_fail_(DynTensorError *error, const char *start,
                                    const char *end) {
  if (error &&
      snprintf(error->text, sizeof error->text, "%s%s", start, end) < 0)
    error->text[0] = '\0';
  return NULL;
}

/// Returns what is wrong with a file, or null. `dlopen` would crash on a
/// truncated one, and call one for another architecture missing.
static inline const char *dyntensor_check_file_(const char *path,
                                                const struct stat *status) {
  Elf64_Ehdr header;
  FILE *file = S_ISREG(status->st_mode) ? fopen(path, "rbe") : NULL;
  if (!file)
    return " is not a readable file";
  size_t headers = fread(&header, sizeof header, 1, file);
  fclose(file);
  if (headers != 1 || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return " is not a compiled DynTensor model";
#if defined(__x86_64__)
  if (header.e_machine != EM_X86_64)
#else
  if (header.e_machine != EM_AARCH64)
#endif
    return " was compiled for another architecture";
  if (header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize >
      (uint64_t)status->st_size)
    return " is truncated";
  return NULL;
}

/// Returns the `dlopen` handle of a model of this format version, or null.
static inline void *dyntensor_load_library_(const char *path,
                                            DynTensorError *error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return dyntensor_fail_(error, path,
                           errno == ENOENT ? " does not exist"
                                           : " is not a readable file");
  const char *problem = dyntensor_check_file_(path, &status);
  if (problem)
    return dyntensor_fail_(error, path, problem);

  // dlopen takes a name that it has seen for the file that it saw, even if that
  // has been replaced. So the name spells the inode, in "/." and "/".
  char *name = (char *)malloc(strlen(path) + 2 * 64 + 3);
  if (!name)
    return dyntensor_fail_(error, "out of memory", "");
  strcpy(name, path[0] == '/' ? "" : ".");
  for (uint64_t bits = status.st_ino; bits; bits >>= 1)
    strcat(name, bits & 1 ? "/." : "/");
  void *library =
      dlopen(strcat(strcat(name, "/"), path), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    const char *reason = dlerror();
    size_t length = strlen(name);
    if (strncmp(reason, name, length) == 0)
      dyntensor_fail_(error, path, reason + length);
    else
      dyntensor_fail_(error, reason, "");
  }
  free(name);
  if (!library)
    return NULL;

  const int64_t *version = (const int64_t *)dlsym(library, "dyntensor_model");
  if (version && *version == DYNTENSOR_FORMAT_VERSION)
    return library;
  char reason[96] = " is not a compiled DynTensor model";
  if (version)
    snprintf(reason, sizeof reason,
             " has format version %lld, but this runtime reads version %d",
             (long long)*version, DYNTENSOR_FORMAT_VERSION);
  dlclose(library);
  return dyntensor_fail_(error, path, reason);
}

static inline DynTensorModel *dyntensor_open(const char *path,
                                             const DynTensorOptions *options,
                                             DynTensorError *error) {
  DynTensorModel opened = {dyntensor_load_library_(path, error), NULL, NULL, 1};
  if (!opened.library_)
    return NULL;
  opened.api_ = (const DynTensorApi_ *)dlsym(opened.library_, "dyntensor_api");
  DynTensorModel *model = (DynTensorModel *)malloc(sizeof opened);
  if (!opened.api_)
    dyntensor_fail_(error, path, " is not a compiled DynTensor model");
  else if (!model)
    dyntensor_fail_(error, "out of memory", "");
  else
    opened.instance_ =
        opened.api_->create(options, &dyntensor_thread_pool_, error);
  if (!opened.instance_) {
    free(model);
    dlclose(opened.library_);
    return NULL;
  }
  *model = opened;
  return model;
}

static inline const DynTensorSignature *
dyntensor_describe(const DynTensorModel *model) {
  return model->api_->describe(model->instance_);
}

static inline DynTensorResults *
dyntensor_run(DynTensorModel *model, const DynTensorValue *inputs,
              int64_t input_count, double timeout, DynTensorError *error) {
  DynTensorResults *results =
      model->api_->run(model->instance_, inputs, input_count, timeout, error);
  if (results) {
    results->model_ = model;
    __atomic_add_fetch(&model->references_, 1, __ATOMIC_RELAXED);
  }
  return results;
}

static inline void dyntensor_free(DynTensorResults *results) {
  if (!results)
    return;
  DynTensorModel *model = results->model_;
  model->api_->release(results);
  dyntensor_close(model);
}

static inline void dyntensor_close(DynTensorModel *model) {
  if (!model ||
      __atomic_sub_fetch(&model->references_, 1, __ATOMIC_ACQ_REL) > 0)
    return;
  model->api_->destroy(model->instance_);
  dlclose(model->library_);
  free(model);
}

#ifdef __cplusplus
}
#endif

// NOLINTEND

#endif // DYNTENSOR_RUNTIME_DYNTENSOR_H
