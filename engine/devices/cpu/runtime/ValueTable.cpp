#include "devices/cpu/runtime/ValueTable.h"

#include <map>
#include <mutex>
#include <vector>

namespace heddle::cpu {

const float *valueTable(ElementType type) {
  static std::mutex mutex;
  static auto &tables = *new std::map<ElementType, std::vector<float>>;
  std::lock_guard lock(mutex);
  std::vector<float> &table = tables[type];
  for (size_t bits = table.size(); bits < size_t(1) << bitWidth(type); ++bits)
    table.push_back(decode(type, bits));
  return table.data();
}

} // namespace heddle::cpu
