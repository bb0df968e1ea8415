//===- Weights.cpp --------------------------------------------------------===//
//
// Takes large constants past LLVM, straight into an object file.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Weights.h"

#include "DynTensor/Runtime/ABI.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace llvm::ELF;
using dyntensor::kBlockAlignment;

/// Smaller constants stay, where LLVM can fold them.
static constexpr size_t kLeastBytes = 1024;

/// Returns the bytes of an attribute that holds them as memory does.
static ArrayRef<char> getBytes(Attribute value) {
  if (auto text = dyn_cast_if_present<StringAttr>(value))
    return {text.data(), text.size()};
  auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value);
  return resource && resource.getElementType().isInteger(8) ? resource.getData()
                                                            : ArrayRef<char>();
}

/// Names from the model stay out of the object file.
static std::string getSymbol(ArrayRef<char> bytes) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(
      llvm::arrayRefFromStringRef(StringRef(bytes.data(), bytes.size())));
  return llvm::formatv("dynrt.weights.{0:x-16}{1:x-16}", hash.high64,
                       hash.low64);
}

Weights::Weights(ModuleOp module) : module(module) {
  for (auto global : module.getOps<LLVM::GlobalOp>()) {
    ArrayRef<char> bytes = getBytes(global.getValueOrNull());
    if (!global.getConstant() || bytes.size() < kLeastBytes ||
        global.getLinkage() != LLVM::Linkage::Private ||
        global.getAlignment().value_or(1) > kBlockAlignment)
      continue;
    weights.push_back({global.getSymName(), bytes, getSymbol(bytes)});
    global.removeValueAttr();
    // Code finds them through the global offset table, at any distance.
    global.setLinkage(LLVM::Linkage::External);
    global.setDsoLocal(false);
  }
}

std::unique_ptr<llvm::Module>
Weights::translate(llvm::LLVMContext &context) const {
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(
      module, context, "model", /*disableVerification=*/true);
  if (!translated)
    return nullptr;
  for (const Weight &weight : weights) {
    llvm::GlobalValue *global = translated->getNamedValue(weight.global);
    if (llvm::GlobalValue *equal = translated->getNamedValue(weight.symbol))
      global->replaceAllUsesWith(equal);
    else
      global->setName(weight.symbol);
  }
  return translated;
}

template <typename T>
static void writeStructs(raw_ostream &stream, ArrayRef<T> structs) {
  stream.write(reinterpret_cast<const char *>(structs.data()),
               structs.size() * sizeof(T));
}

void Weights::writeObject(raw_ostream &stream, const llvm::Triple &triple,
                          llvm::StringSet<> &defined) const {
  SmallVector<Weight> fresh;
  for (const Weight &weight : weights)
    if (defined.insert(weight.symbol).second)
      fresh.push_back(weight);

  enum Section : uint8_t { None, Data, Symbols, Strings, SectionCount };
  std::string strings(1, '\0');
  auto addString = [&](StringRef text) {
    auto offset = static_cast<Elf64_Word>(strings.size());
    strings.append(text).push_back('\0');
    return offset;
  };
  SmallVector<Elf64_Sym> symbols(1);
  uint64_t dataBytes = 0;
  for (const Weight &weight : fresh) {
    symbols.push_back({addString(weight.symbol), STB_GLOBAL << 4 | STT_OBJECT,
                       STV_HIDDEN, Data, dataBytes, weight.bytes.size()});
    dataBytes += llvm::alignTo(weight.bytes.size(), kBlockAlignment);
  }

  // The file holds the header, the section table and then the sections.
  std::array<Elf64_Shdr, SectionCount> sections{};
  uint64_t offset = sizeof(Elf64_Ehdr) + sizeof(sections);
  auto addSection = [&](Section section, StringRef name, Elf64_Word type,
                        uint64_t bytes) -> Elf64_Shdr & {
    Elf64_Shdr &header = sections[section];
    header.sh_name = addString(name);
    header.sh_type = type;
    header.sh_offset = std::exchange(offset, offset + bytes);
    header.sh_size = bytes;
    return header;
  };
  Elf64_Shdr &data = addSection(Data, ".lrodata", SHT_PROGBITS, dataBytes);
  data.sh_flags = SHF_ALLOC;
  data.sh_addralign = kBlockAlignment;
  Elf64_Shdr &table = addSection(Symbols, ".symtab", SHT_SYMTAB,
                                 symbols.size() * sizeof(Elf64_Sym));
  table.sh_link = Strings;
  table.sh_info = 1;
  table.sh_entsize = sizeof(Elf64_Sym);
  Elf64_Shdr &names = addSection(Strings, ".strtab", SHT_STRTAB, 0);
  names.sh_size = strings.size();

  Elf64_Ehdr header{};
  llvm::copy(StringRef(ElfMagic), header.e_ident);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_version = header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_REL;
  header.e_machine = triple.isX86() ? EM_X86_64 : EM_AARCH64;
  header.e_shoff = header.e_ehsize = sizeof(Elf64_Ehdr);
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = SectionCount;
  header.e_shstrndx = Strings;

  writeStructs<Elf64_Ehdr>(stream, header);
  writeStructs<Elf64_Shdr>(stream, sections);
  for (const Weight &weight : fresh) {
    writeStructs(stream, weight.bytes);
    stream.write_zeros(-weight.bytes.size() % kBlockAlignment);
  }
  writeStructs<Elf64_Sym>(stream, symbols);
  stream << strings;
}
