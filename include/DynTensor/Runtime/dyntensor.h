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

/// The newest version of the library format that this header opens.
#define DYNTENSOR_FORMAT_VERSION 2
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
// Destinations and streams, which fail on a library of format version 1
//===----------------------------------------------------------------------===//

/// The caller's memory for the output `name`. It must have that output's type
/// and shape, and overlap no input and no other destination.
typedef struct {
  const char *name;
  int64_t element_type;
  int64_t rank;
  const int64_t *shape;
  void *data;
} DynTensorDestination;

/// An output that is the next step's input, and the first step's value of that.
typedef struct {
  const char *output;
  const char *input;
  DynTensorValue initial;
} DynTensorCarry;

typedef struct DynTensorStream DynTensorStream;

/// Like `dyntensor_run`, but some results point to their destinations. A call
/// that fails may have written there.
static inline DynTensorResults *dyntensor_run_into(
    DynTensorModel *model, const DynTensorValue *inputs, int64_t input_count,
    const DynTensorDestination *destinations, int64_t destination_count,
    double timeout, DynTensorError *error);

/// Copies the initial values. Returns null on failure. The stream stays valid
/// even if its model is closed. Threads that share a stream take turns.
static inline DynTensorStream *
dyntensor_stream_open(DynTensorModel *model, const DynTensorCarry *carries,
                      int64_t carry_count, DynTensorError *error);

/// Runs one step on the inputs that are not carried, in the order of the
/// signature. Carried outputs are absent from the results. `destinations` may
/// be null. Returns null on failure, and the stream is then as it was.
static inline DynTensorResults *dyntensor_stream_run(
    DynTensorStream *stream, const DynTensorValue *inputs, int64_t input_count,
    const DynTensorDestination *destinations, int64_t destination_count,
    double timeout, DynTensorError *error);

/// Returns a copy of each carried value, in the order of the carries, or null.
static inline DynTensorResults *dyntensor_stream_state(DynTensorStream *stream,
                                                       DynTensorError *error);

/// Returns a stream that goes on from the same state on its own, or null.
static inline DynTensorStream *dyntensor_stream_fork(DynTensorStream *stream,
                                                     DynTensorError *error);

/// Goes back to the initial values.
static inline void dyntensor_stream_reset(DynTensorStream *stream);

static inline void dyntensor_stream_close(DynTensorStream *stream);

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

struct DynTensorStream {
  DynTensorModel *model_;
};

/// What a library of version 2 also exports, as `dyntensor_api_v2`.
typedef struct {
  /// Runs `stream`, or if that is null the model.
  DynTensorResults *(*run)(void *instance, DynTensorStream *stream,
                           const DynTensorValue *inputs, int64_t input_count,
                           const DynTensorDestination *destinations,
                           int64_t destination_count, double timeout,
                           DynTensorError *error);
  DynTensorStream *(*open_stream)(void *instance, const DynTensorCarry *carries,
                                  int64_t count, DynTensorError *error);
  DynTensorResults *(*copy_state)(DynTensorStream *stream,
                                  DynTensorError *error);
  DynTensorStream *(*fork_stream)(DynTensorStream *stream,
                                  DynTensorError *error);
  void (*reset_stream)(DynTensorStream *stream);
  void (*close_stream)(DynTensorStream *stream);
} DynTensorApiV2_;

struct DynTensorModel {
  void *library_;
  const DynTensorApi_ *api_;
  void *instance_;
  /// One until the model is closed, and one for each of its results and
  /// streams.
  int64_t references_;
  /// Null for a library of version 1.
  const DynTensorApiV2_ *api_v2_;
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

/// Strict C hides this part of <stdio.h>.
#ifndef _POSIX_C_SOURCE
int fileno(FILE *file);
#endif

static inline int dyntensor_read_(FILE *file, uint64_t offset, void *target,
                                  size_t bytes) {
  return fseek(file, (long)offset, SEEK_SET) == 0 &&
         fread(target, 1, bytes, file) == bytes;
}

/// One round of xxHash64. A change to either argument alone changes the result.
static inline uint64_t dyntensor_mix_(uint64_t state, uint64_t word) {
  state += word * UINT64_C(0xC2B2AE3D27D4EB4F);
  return (state << 31 | state >> 33) * UINT64_C(0x9E3779B185EBCA87);
}

/// Mixes a range of a file into `*sum`. Returns 0 if it cannot be read.
static inline int dyntensor_mix_range_(FILE *file, uint64_t offset,
                                       uint64_t bytes, uint64_t *sum) {
  // Reading, unlike mapping, keeps unused weights out of the process's memory.
  const size_t chunk = 1 << 16;
  uint64_t *words = (uint64_t *)malloc(chunk);
  uint64_t a = *sum, b = 1, c = 2, d = 3;
  int is_read = words && fseek(file, (long)offset, SEEK_SET) == 0;
  while (is_read && bytes > 0) {
    size_t taken = bytes < chunk ? (size_t)bytes : chunk;
    is_read = fread(words, 1, taken, file) == taken;
    memset((char *)words + taken, 0, -taken % 32);
    for (size_t at = 0; is_read && at * 8 < taken; at += 4) {
      a = dyntensor_mix_(a, words[at]);
      b = dyntensor_mix_(b, words[at + 1]);
      c = dyntensor_mix_(c, words[at + 2]);
      d = dyntensor_mix_(d, words[at + 3]);
    }
    bytes -= taken;
  }
  free(words);
  *sum = dyntensor_mix_(dyntensor_mix_(dyntensor_mix_(a, b), c), d);
  return is_read;
}

/// Returns the checksum of all that the system's loader reads, which `strip`
/// leaves as it is, or 0 if the file cannot be read. A library has no use for
/// the ELF header's entry point, so the compiler stores this seal there. Its
/// top bit is set, unlike that of any address.
static inline uint64_t dyntensor_compute_seal_(FILE *file,
                                               const Elf64_Ehdr *header) {
  uint64_t sum = 0;
  if (!dyntensor_mix_range_(file, header->e_phoff,
                            header->e_phnum * sizeof(Elf64_Phdr), &sum))
    return 0;
  for (unsigned index = 0; index < header->e_shnum; ++index) {
    Elf64_Shdr section;
    if (!dyntensor_read_(file, header->e_shoff + index * sizeof section,
                         &section, sizeof section))
      return 0;
    if (section.sh_flags & SHF_ALLOC && section.sh_type != SHT_NOBITS &&
        !dyntensor_mix_range_(file, section.sh_offset, section.sh_size, &sum))
      return 0;
  }
  return sum | UINT64_C(1) << 63;
}

/// Returns what is wrong with a file, or null. `dlopen` would crash on a
/// truncated one, run a damaged one, and call one for another architecture
/// missing.
static inline const char *dyntensor_check_file_(FILE *file, uint64_t bytes) {
  Elf64_Ehdr header;
  if (!dyntensor_read_(file, 0, &header, sizeof header) ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return " is not a compiled DynTensor model";
#if defined(__x86_64__)
  if (header.e_machine != EM_X86_64)
#else
  if (header.e_machine != EM_AARCH64)
#endif
    return " was compiled for another architecture";
  if (header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > bytes)
    return " is truncated";
  if (header.e_entry >> 32)
    return header.e_entry == dyntensor_compute_seal_(file, &header)
               ? NULL
               : " is damaged: its checksum does not match";

  // The first release sealed nothing. The table of sections comes last, so it
  // at least shows whether a copy was finished.
  Elf64_Shdr names;
  if (header.e_shnum > 0 &&
      (!dyntensor_read_(file, header.e_shoff + header.e_shstrndx * sizeof names,
                        &names, sizeof names) ||
       names.sh_type != SHT_STRTAB))
    return " is damaged: its table of sections is missing";
  return NULL;
}

/// Returns the `dlopen` handle of `file`, which is open at `path`, or null.
static inline void *dyntensor_map_file_(const char *path, FILE *file,
                                        const struct stat *status,
                                        DynTensorError *error) {
  // dlopen replaces $LIB and the like in a name, and has no way to quote them.
  char descriptor[32];
  snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", fileno(file));
  const char *plain = strchr(path, '$') ? descriptor : path;

  // dlopen takes a name that it has seen for the file that it saw, even if that
  // has been replaced. So the name spells the file's identity, in "/." and "/".
  char *name = (char *)malloc(strlen(plain) + 2 * 64 + 3);
  if (!name)
    return dyntensor_fail_(error, "out of memory", "");
  strcpy(name, plain[0] == '/' ? "" : ".");
  for (uint64_t bits = status->st_ino ^ (uint64_t)status->st_dev << 32; bits;
       bits >>= 1)
    strcat(name, bits & 1 ? "/." : "/");
  void *library =
      dlopen(strcat(strcat(name, "/"), plain), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    const char *reason = dlerror();
    size_t length = strlen(name);
    if (strncmp(reason, name, length) == 0)
      dyntensor_fail_(error, path, reason + length);
    else
      dyntensor_fail_(error, reason, "");
  }
  free(name);
  return library;
}

/// Returns the `dlopen` handle of a model of a known format version, or null.
static inline void *dyntensor_load_library_(const char *path,
                                            DynTensorError *error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return dyntensor_fail_(error, path,
                           errno == ENOENT ? " does not exist"
                                           : " is not a readable file");
  FILE *file = S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
  if (!file)
    return dyntensor_fail_(error, path, " is not a readable file");
  // The path may have come to name another file meanwhile.
  const char *problem =
      fstat(fileno(file), &status) == 0
          ? dyntensor_check_file_(file, (uint64_t)status.st_size)
          : " is not a readable file";
  void *library = problem ? dyntensor_fail_(error, path, problem)
                          : dyntensor_map_file_(path, file, &status, error);
  fclose(file);
  if (!library)
    return NULL;

  // This is the oldest version that the library serves.
  const int64_t *version = (const int64_t *)dlsym(library, "dyntensor_model");
  if (version && *version == 1)
    return library;
  char reason[96] = " is not a compiled DynTensor model";
  if (version)
    snprintf(reason, sizeof reason,
             " has format version %lld, but this runtime reads version 1 or %d",
             (long long)*version, DYNTENSOR_FORMAT_VERSION);
  dlclose(library);
  return dyntensor_fail_(error, path, reason);
}

static inline DynTensorModel *dyntensor_open(const char *path,
                                             const DynTensorOptions *options,
                                             DynTensorError *error) {
  DynTensorModel opened = {dyntensor_load_library_(path, error), NULL, NULL, 1,
                           NULL};
  if (!opened.library_)
    return NULL;
  opened.api_ = (const DynTensorApi_ *)dlsym(opened.library_, "dyntensor_api");
  opened.api_v2_ =
      (const DynTensorApiV2_ *)dlsym(opened.library_, "dyntensor_api_v2");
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

static inline DynTensorModel *dyntensor_retain_(DynTensorModel *model) {
  __atomic_add_fetch(&model->references_, 1, __ATOMIC_RELAXED);
  return model;
}

static inline DynTensorResults *
dyntensor_adopt_results_(DynTensorModel *model, DynTensorResults *results) {
  if (results)
    results->model_ = dyntensor_retain_(model);
  return results;
}

static inline DynTensorResults *
dyntensor_run(DynTensorModel *model, const DynTensorValue *inputs,
              int64_t input_count, double timeout, DynTensorError *error) {
  return dyntensor_adopt_results_(
      model,
      model->api_->run(model->instance_, inputs, input_count, timeout, error));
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

static inline int dyntensor_require_v2_(const DynTensorModel *model,
                                        DynTensorError *error) {
  if (!model->api_v2_)
    dyntensor_fail_(error, "the model has format version 1, which has no ",
                    "streams or destinations in C; compile it again");
  return model->api_v2_ != NULL;
}

static inline DynTensorResults *dyntensor_run_into(
    DynTensorModel *model, const DynTensorValue *inputs, int64_t input_count,
    const DynTensorDestination *destinations, int64_t destination_count,
    double timeout, DynTensorError *error) {
  if (!dyntensor_require_v2_(model, error))
    return NULL;
  return dyntensor_adopt_results_(
      model,
      model->api_v2_->run(model->instance_, NULL, inputs, input_count,
                          destinations, destination_count, timeout, error));
}

static inline DynTensorStream *
dyntensor_adopt_stream_(DynTensorModel *model, DynTensorStream *stream) {
  if (stream)
    stream->model_ = dyntensor_retain_(model);
  return stream;
}

static inline DynTensorStream *
dyntensor_stream_open(DynTensorModel *model, const DynTensorCarry *carries,
                      int64_t carry_count, DynTensorError *error) {
  if (!dyntensor_require_v2_(model, error))
    return NULL;
  return dyntensor_adopt_stream_(
      model, model->api_v2_->open_stream(model->instance_, carries, carry_count,
                                         error));
}

static inline DynTensorResults *dyntensor_stream_run(
    DynTensorStream *stream, const DynTensorValue *inputs, int64_t input_count,
    const DynTensorDestination *destinations, int64_t destination_count,
    double timeout, DynTensorError *error) {
  DynTensorModel *model = stream->model_;
  return dyntensor_adopt_results_(
      model,
      model->api_v2_->run(model->instance_, stream, inputs, input_count,
                          destinations, destination_count, timeout, error));
}

static inline DynTensorResults *dyntensor_stream_state(DynTensorStream *stream,
                                                       DynTensorError *error) {
  DynTensorModel *model = stream->model_;
  return dyntensor_adopt_results_(model,
                                  model->api_v2_->copy_state(stream, error));
}

static inline DynTensorStream *dyntensor_stream_fork(DynTensorStream *stream,
                                                     DynTensorError *error) {
  DynTensorModel *model = stream->model_;
  return dyntensor_adopt_stream_(model,
                                 model->api_v2_->fork_stream(stream, error));
}

static inline void dyntensor_stream_reset(DynTensorStream *stream) {
  stream->model_->api_v2_->reset_stream(stream);
}

static inline void dyntensor_stream_close(DynTensorStream *stream) {
  if (!stream)
    return;
  DynTensorModel *model = stream->model_;
  model->api_v2_->close_stream(stream);
  dyntensor_close(model);
}

#ifdef __cplusplus
}
#endif

// NOLINTEND

#endif // DYNTENSOR_RUNTIME_DYNTENSOR_H
