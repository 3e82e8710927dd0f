// The attributes that map the loops of an scf.forall. They implement an interface, which a record
// cannot. Attributes.td describes them.
#pragma once

#include "mlir/Dialect/SCF/IR/DeviceMappingInterface.h"
#include "mlir/IR/OpImplementation.h"

namespace heddle::iree {

struct MappingStorage : mlir::AttributeStorage {
  using KeyTy = int64_t;
  explicit MappingStorage(int64_t id) : id(id) {}
  bool operator==(KeyTy key) const { return id == key; }
  static MappingStorage *construct(mlir::AttributeStorageAllocator &allocator, KeyTy key) {
    return new (allocator.allocate<MappingStorage>()) MappingStorage(key);
  }
  int64_t id;
};

template <typename Concrete>
class MappingBase : public mlir::Attribute::AttrBase<Concrete, mlir::Attribute, MappingStorage,
                                                     mlir::DeviceMappingAttrInterface::Trait> {
public:
  using MappingBase::Base::Base;
  int64_t getMappingId() const { return this->getImpl()->id; }
  int64_t getRelativeIndex() const { return getMappingId(); }
  bool isLinearMapping() const { return false; }
};

/// x, y and z are 0, 1 and 2, and z:n is 2 + n.
struct WorkgroupMappingAttr : MappingBase<WorkgroupMappingAttr> {
  using MappingBase::MappingBase;
  static constexpr llvm::StringLiteral name = "iree_codegen.workgroup_mapping";
  static mlir::Attribute parse(mlir::AsmParser &parser);
  static std::string spell(int64_t id);
};

struct LaneIdAttr : MappingBase<LaneIdAttr> {
  using MappingBase::MappingBase;
  static constexpr llvm::StringLiteral name = "iree_gpu.lane_id";
};

struct SplitReductionMappingAttr : MappingBase<SplitReductionMappingAttr> {
  using MappingBase::MappingBase;
  static constexpr llvm::StringLiteral name = "iree_linalg_ext.split_reduction_mapping";
};

} // namespace heddle::iree
