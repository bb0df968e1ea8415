//===- ExternalData.cpp ---------------------------------------------------===//
//
// Finds the files that hold a model's external data.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/ImportError.h"
#include "Model.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

static void walkTensors(proto::GraphProto &root,
                        function_ref<void(proto::TensorProto &)> visit) {
  auto visitSparse = [&](proto::SparseTensorProto &tensor) {
    visit(*tensor.mutable_values());
    visit(*tensor.mutable_indices());
  };
  walkGraphs(root, [&](proto::GraphProto &graph) {
    llvm::for_each(*graph.mutable_initializer(), visit);
    llvm::for_each(*graph.mutable_sparse_initializer(), visitSparse);
  });
  walkNodes(root, [&](proto::NodeProto &node) {
    for (proto::AttributeProto &attribute : *node.mutable_attribute()) {
      if (attribute.has_t())
        visit(*attribute.mutable_t());
      if (attribute.has_sparse_tensor())
        visitSparse(*attribute.mutable_sparse_tensor());
      llvm::for_each(*attribute.mutable_tensors(), visit);
      llvm::for_each(*attribute.mutable_sparse_tensors(), visitSparse);
    }
  });
}

/// Both paths must be real ones.
static bool isInside(StringRef file, StringRef folder) {
  return !folder.empty() && file.consume_front(folder.rtrim('/')) &&
         file.starts_with("/");
}

/// The Hugging Face cache keeps a model in `HUB/models--NAME/snapshots/`, as
/// links to `HUB/models--NAME/blobs/HASH`, which may link on to the store that
/// models share, `HUB/blobs/XX/HASH`. Returns true if `folder` is in a snapshot
/// and `file` is such a blob. Both paths must be real ones.
static bool isBlobOfSnapshot(StringRef file, StringRef folder) {
  StringRef hash = path::filename(file);
  if (!llvm::all_of(hash, llvm::isHexDigit))
    return false;
  StringRef store = path::parent_path(file);
  for (; path::has_relative_path(folder); folder = path::parent_path(folder)) {
    StringRef repository = path::parent_path(folder);
    if (path::filename(folder) != "snapshots" ||
        !path::filename(repository).contains("--"))
      continue;
    SmallString<128> own(repository);
    path::append(own, "blobs");
    SmallString<128> shared(path::parent_path(repository));
    path::append(shared, "blobs", hash.take_front(2));
    if (store == own || store == shared)
      return true;
  }
  return false;
}

/// Returns the real path of the file that `location` names.
static std::string resolve(Location loc, StringRef modelPath, StringRef tensor,
                           StringRef location) {
  auto fail = [&](const Twine &problem) {
    throw ImportError(loc, "the data of the tensor '" + tensor + "' is in '" +
                               location + "', " + problem);
  };
  SmallString<128> realModel;
  if (modelPath == "<model>" || modelPath == "<stdin>" ||
      fs::real_path(modelPath, realModel))
    fail("but the model has no folder; pass the path of its file");
  if (location.empty() || location.contains('\0'))
    fail("which is not a file name");

  constexpr StringLiteral kOutside = "which is outside the model's folder";
  SmallString<128> relative(location);
  path::remove_dots(relative, /*remove_dot_dot=*/true);
  if (path::is_absolute(relative) ||
      (!relative.empty() && *path::begin(relative) == ".."))
    fail(kOutside);

  StringRef parent = path::parent_path(modelPath);
  SmallString<128> folder;
  SmallString<128> file;
  std::error_code error = fs::real_path(parent.empty() ? "." : parent, folder);
  if (!error)
    error = fs::real_path(folder + "/" + location, file);
  if (error)
    fail("which cannot be read: " + error.message() +
         "; keep that file beside the model");
  // Download caches hold a model and its data as links into one other folder.
  if (!isInside(file, folder) &&
      !isInside(file, path::parent_path(realModel)) &&
      !isBlobOfSnapshot(file, folder))
    fail(kOutside);
  if (!fs::is_regular_file(file))
    fail("which is not a regular file");
  return std::string(file);
}

SmallVector<std::string> onnx::resolveExternalData(Location loc,
                                                   StringRef modelPath,
                                                   proto::GraphProto &graph) {
  llvm::StringMap<std::string> files;
  walkTensors(graph, [&](proto::TensorProto &tensor) {
    if (tensor.data_location() != proto::TensorProto::EXTERNAL)
      return;
    for (auto &entry : *tensor.mutable_external_data()) {
      if (entry.key() != "location")
        continue;
      auto [file, isNew] = files.try_emplace(entry.value());
      if (isNew)
        file->second = resolve(loc, modelPath, tensor.name(), entry.value());
      entry.set_value(file->second);
    }
  });
  auto names = llvm::map_to_vector(files.keys(),
                                   [](StringRef name) { return name.str(); });
  llvm::sort(names);
  return names;
}
