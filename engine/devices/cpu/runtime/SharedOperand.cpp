#include "devices/cpu/runtime/SharedOperand.h"

#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/runtime/ValueTable.h"
#include "strings/Text.h"

namespace heddle::cpu {

Decoder::Decoder(ElementType type)
    : bits(bitWidth(type)), values(bits < 32 ? valueTable(type) : nullptr) {}

uint32_t Decoder::codeAt(const std::byte *bytes, int index) const {
  if (bits >= 16)
    return bits == 16 ? loadAs<uint16_t>(bytes + 2 * index) : loadAs<uint32_t>(bytes + 4 * index);
  int bit = index * bits;
  unsigned window = unsigned(bytes[bit / 8]) | unsigned(bytes[(bit + bits - 1) / 8]) << 8;
  return window >> bit % 8 & ((1u << bits) - 1);
}

const std::byte *SharedOperand::unit(int line, int along) const {
  if (descriptor.version != 1 || descriptor.swizzle < 0)
    thread.fail(Code::Fault, concat("gives ", instruction, " a descriptor ",
                                    descriptor.swizzle < 0 ? "whose bits 61 to 63 name no swizzle"
                                                           : "without the 1 in its bits 46 to 48"));
  if (descriptor.baseOffset || descriptor.hasAbsoluteLeading)
    thread.fail(Code::Unsupported,
                concat("gives ", instruction, " a descriptor with ",
                       descriptor.baseOffset ? "a base offset" : "an absolute leading address",
                       ", which the CPU device does not emulate"));
  size_t offset = descriptor.offsetOf(line, along, transposed);
  const std::byte *bytes = block.registers.shared + offset;
  Cluster &cluster = thread.cluster();
  if (offset + kUnitBytes > cluster.job.sharedBytes())
    thread.requireShared(bytes, kUnitBytes, instruction);
  cluster.notify(&Observer::asyncAccess, thread, agent, bytes, kUnitBytes, AsyncAccess::Read);
  return bytes;
}

void SharedOperand::read(const Decoder &decode, int perUnit, int first, int count, int k,
                         Matrix to) const {
  int lines = transposed ? k : count, length = transposed ? count : k;
  int lineStride = transposed ? to.kStride : to.outerStride;
  int alongStride = transposed ? to.outerStride : to.kStride;
  for (int line = 0; line < lines; ++line)
    for (int along = 0; along < length; along += perUnit) {
      const std::byte *bytes = transposed ? unit(line, (first + along) / perUnit * kUnitBytes)
                                          : unit(first + line, along / perUnit * kUnitBytes);
      for (int element = 0; element < std::min(perUnit, length - along); ++element)
        to.values[line * lineStride + (along + element) * alongStride] =
            decode(decode.codeAt(bytes, element));
    }
}

} // namespace heddle::cpu
