//===- FileKind.cpp -------------------------------------------------------===//
//
// Recognises the files that people mistake for a model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FileKind.h"

using namespace llvm;
using namespace mlir::dyn;
using namespace std::string_view_literals;

namespace {
struct Magic {
  size_t offset;
  std::string_view bytes;
  std::string_view kind;
};
} // namespace

static constexpr Magic kMagics[] = {
    {0, "\x1f\x8b", "compressed with gzip; unpack it"},
    {0, "BZh", "compressed with bzip2; unpack it"},
    {0, "\xfd\x37zXZ", "compressed with xz; unpack it"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it"},
    {0, "7z\xbc\xaf", "a 7z archive; unpack it"},
    {0, "Rar!\x1a", "a RAR archive; unpack it"},
    {257, "ustar\0"sv, "a tar archive; unpack it"},
    {257, "ustar  \0"sv, "a tar archive; unpack it"},
    {0, "PK\3\4",
     "a zip archive; unpack it, or export it to ONNX if PyTorch or Keras "
     "saved it"},
    {0, "\x80\2", "a pickle; export the model to ONNX"},
    {0, "\x80\3", "a pickle; export the model to ONNX"},
    {0, "\x80\4", "a pickle; export the model to ONNX"},
    {0, "\x80\5", "a pickle; export the model to ONNX"},
    {0, "\x89HDF", "in the HDF5 format; export the model to ONNX"},
    {0, "GGUF", "in the GGUF format; export the model to ONNX"},
    {4, "TFL3", "a TFLite model; convert it to ONNX"},
    {4, "ORTM", "in the ORT format; use the .onnx file that it was made from"},
    // The high half of the header's length, and the start of its JSON.
    {4, "\0\0\0\0{"sv,
     "in the safetensors format, which holds only weights; export the model "
     "to ONNX"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "\177ELF",
     "machine code; if it is a compiled model, open it with `dyntensor.load`"},
    {0, "version https://git-lfs", "a Git LFS pointer; run 'git lfs pull'"},
    {0, "/annex/objects/", "a git-annex pointer; run 'git annex get'"},
};

static StringRef getKindOfText(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  text = text.ltrim();
  if (text.starts_with_insensitive("<!doctype html") ||
      text.starts_with_insensitive("<html"))
    return "an HTML page; download the file that the page links to";
  if (text.starts_with("<?xml"))
    return "XML";
  if (text.ltrim("< \t\r\n").starts_with("ir_version"))
    return "ONNX as text; save it in the binary format";
  if (text.consume_front("{") && text.ltrim().starts_with("\""))
    return "JSON";
  return "";
}

static StringRef getKind(StringRef bytes, SourceFormat format) {
  for (const Magic &magic : kMagics)
    if (bytes.substr(magic.offset).starts_with(magic.bytes))
      return magic.kind;
  if (StringRef kind = getKindOfText(bytes); !kind.empty())
    return kind;
  // An ONNX model starts with the tag of its field `ir_version`.
  bool isONNX = bytes.starts_with("\x08");
  if (format == SourceFormat::MLIR)
    return isONNX ? "ONNX, it seems; give it the suffix .onnx" : "";
  if (bytes.starts_with("ML\xefR"))
    return "MLIR bytecode; pass a file with the suffix .mlirbc";
  if (!isONNX && !bytes.contains('\0') && bytes.contains("func.func"))
    return "MLIR; pass a file with the suffix .mlir";
  return "";
}

std::optional<std::string> mlir::dyn::explainWrongFile(StringRef bytes,
                                                       SourceFormat format) {
  // No user writes such a file.
  if (format == SourceFormat::Torch)
    return std::nullopt;
  constexpr size_t kHeadBytes = 4096;
  StringRef kind = getKind(bytes.take_front(kHeadBytes), format);
  if (kind.empty())
    return std::nullopt;
  StringRef wanted = format == SourceFormat::ONNX ? "an ONNX model" : "MLIR";
  return ("the file is not " + wanted + ": it is " + kind).str();
}
