//===- CheckOps.cpp -------------------------------------------------------===//
//
// Checks that every op is supported, and has the form that ONNX prescribes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../GraphImporter.h"
#include "../OpRegistry.h"
#include "Model.h"
#include "Schemas.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::NodeProto;

static StringRef getAdvice(const NodeProto &node) {
  StringRef domain = getCanonicalDomain(node.domain());
  if (domain == "com.microsoft.nchwc")
    return "ONNX Runtime wrote this op for one CPU: save the model at the "
           "optimisation level ORT_ENABLE_EXTENDED";
  if (domain.starts_with("com.microsoft"))
    return "This op belongs to ONNX Runtime, and is not among those that "
           "DynTensor imports: export the model without it";
  if (domain.starts_with("org.pytorch") || node.op_type() == "ATen")
    return "PyTorch's exporter left this op untranslated: export again with a "
           "newer opset and without the ATen fallback";
  if (domain.starts_with("ai.onnx."))
    return "Only tensor ops of the default domain are supported: do this step "
           "outside the model";
  if (!domain.empty())
    return "This is a custom op: define it as a function of the model, in "
           "standard ops, or do this step outside the model";
  if (getSchemas(node.op_type()).empty())
    return "ONNX has no op of this name: check its spelling and its domain";
  return "Cut this step out with onnx.utils.extract_model, and do it outside "
         "the model";
}

static void reportUnsupportedOps(Location loc, proto::ModelProto &model) {
  llvm::MapVector<std::pair<StringRef, StringRef>, SmallVector<NodeProto *>>
      unsupported;
  walkNodes(*model.mutable_graph(), [&](NodeProto &node) {
    if (!OpRegistry::get().lookup(node))
      unsupported[{getCanonicalDomain(node.domain()), node.op_type()}]
          .push_back(&node);
  });
  if (unsupported.empty())
    return;

  std::string message;
  llvm::raw_string_ostream stream(message);
  stream << unsupported.size()
         << (unsupported.size() == 1 ? " op is" : " ops are")
         << " not supported:";
  for (const auto &[key, nodes] : unsupported) {
    auto [domain, op] = key;
    const NodeProto &example = *nodes.front();
    int64_t opset = getNodeOpset(
        example, findOpset(model.opset_import(), domain).value_or(0));
    stream << "\n  " << domain << (domain.empty() ? "" : ".") << op << " ("
           << (opset ? "opset " + std::to_string(opset) : "no opset imported")
           << "): " << nodes.size()
           << (nodes.size() == 1 ? " node, '" : " nodes, such as '")
           << getNodeName(example) << "'. " << getAdvice(example) << ".";
  }
  throw ImportError(loc, message);
}

static void checkArity(Location loc, StringRef noun, int count,
                       Schema::Arity arity, int64_t opset) {
  if (count >= arity.min && count <= arity.max)
    return;
  int bound = count < arity.min ? arity.min : arity.max;
  StringRef relation = arity.min == arity.max ? ""
                       : count < arity.min    ? "at least "
                                              : "at most ";
  throw ImportError(loc, "must have " + relation + Twine(bound) + " " + noun +
                             (bound == 1 ? "" : "s") + " in opset " +
                             Twine(opset) + ", but has " + Twine(count));
}

/// To ignore an attribute, such as `axes` from the opset at which it became an
/// input, would give the node another meaning than its author's.
static void checkAttributes(Location loc, const NodeProto &node,
                            StringRef allowed, int64_t opset) {
  llvm::SmallDenseSet<StringRef> seen;
  for (const proto::AttributeProto &attribute : node.attribute()) {
    StringRef name = attribute.name();
    auto fail = [&](const Twine &problem) {
      throw ImportError(loc, "the attribute '" + name + "' " + problem);
    };
    // ONNX leaves such names to tools.
    if (name.starts_with("__"))
      continue;
    if (name.empty() || !llvm::is_contained(llvm::split(allowed, ", "), name))
      fail("does not exist in opset " + Twine(opset) + ", where the op has " +
           (allowed.empty() ? "none" : allowed));
    if (!seen.insert(name).second)
      fail("is given twice");
    if (!attribute.ref_attr_name().empty())
      fail("refers to an attribute of a function, but is not in one");
  }
}

void onnx::checkOps(Location loc, proto::ModelProto &model) {
  int64_t modelOpset = findDefaultOpset(loc, model.opset_import()).value_or(0);
  reportUnsupportedOps(loc, model);
  walkNodes(*model.mutable_graph(), [&](const NodeProto &node) {
    Location nodeLoc = getNodeLocation(loc.getContext(), node);
    const Schema *own = OpRegistry::get().lookupOwnSchema(node);
    int64_t opset = own ? own->sinceOpset : getNodeOpset(node, modelOpset);
    if (!own && (opset < kOldestOpset || opset > kNewestOpset))
      throw ImportError(nodeLoc,
                        "the model imports no opset of the default domain");
    const Schema &schema = own ? *own : getSchema(node.op_type(), opset);
    checkArity(nodeLoc, "input", node.input_size(), schema.inputs, opset);
    checkArity(nodeLoc, "output", node.output_size(), schema.outputs, opset);
    checkAttributes(nodeLoc, node, schema.attributes, opset);
  });
}
