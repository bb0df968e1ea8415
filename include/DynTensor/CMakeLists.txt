foreach(folder Dialect/Dyn Dialect/Kernel Dialect/RT Transforms Conversion Codegen)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endforeach()

dyn_tablegen(Dialect/Dyn/DynOps.td
  Dialect/Dyn/DynOps.h.inc -gen-op-decls
  Dialect/Dyn/DynOps.cpp.inc -gen-op-defs)
dyn_tablegen(Dialect/Dyn/DynBase.td
  Dialect/Dyn/DynDialect.h.inc "-gen-dialect-decls -dialect=dyn"
  Dialect/Dyn/DynDialect.cpp.inc "-gen-dialect-defs -dialect=dyn"
  Dialect/Dyn/DynTypes.h.inc "-gen-typedef-decls -typedefs-dialect=dyn"
  Dialect/Dyn/DynTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=dyn")
dyn_tablegen(Dialect/Dyn/DynAttrs.td
  Dialect/Dyn/DynEnums.h.inc -gen-enum-decls
  Dialect/Dyn/DynEnums.cpp.inc -gen-enum-defs
  Dialect/Dyn/DynAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=dyn"
  Dialect/Dyn/DynAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=dyn")
dyn_tablegen(Dialect/Dyn/DynInterfaces.td
  Dialect/Dyn/DynInterfaces.h.inc -gen-op-interface-decls
  Dialect/Dyn/DynInterfaces.cpp.inc -gen-op-interface-defs)
dyn_tablegen(Dialect/Kernel/KernelOps.td
  Dialect/Kernel/KernelDialect.h.inc "-gen-dialect-decls -dialect=kernel"
  Dialect/Kernel/KernelDialect.cpp.inc "-gen-dialect-defs -dialect=kernel"
  Dialect/Kernel/KernelAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=kernel"
  Dialect/Kernel/KernelAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=kernel"
  Dialect/Kernel/KernelOps.h.inc -gen-op-decls
  Dialect/Kernel/KernelOps.cpp.inc -gen-op-defs)
dyn_tablegen(Dialect/RT/RTOps.td
  Dialect/RT/RTDialect.h.inc "-gen-dialect-decls -dialect=dynrt"
  Dialect/RT/RTDialect.cpp.inc "-gen-dialect-defs -dialect=dynrt"
  Dialect/RT/RTOps.h.inc -gen-op-decls
  Dialect/RT/RTOps.cpp.inc -gen-op-defs)
dyn_tablegen(Dialect/RT/Passes.td Dialect/RT/Passes.h.inc "-gen-pass-decls -name DynRT")
dyn_tablegen(Conversion/Passes.td Conversion/Passes.h.inc "-gen-pass-decls -name DynLowering")
foreach(layer Transforms Codegen)
  dyn_tablegen(${layer}/Passes.td ${layer}/Passes.h.inc "-gen-pass-decls -name Dyn${layer}")
endforeach()
