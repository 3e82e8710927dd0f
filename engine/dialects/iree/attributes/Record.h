// IREE's attributes, as records that one table describes.
//
// Nearly all have the same form: a few fields in order, then `key = value` pairs in any order.
//
//     #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>
//
// So one parser and one printer serve them all, and adding an attribute is adding a row to
// RecordTable.cpp. A record is a dynamic attribute whose one parameter is a dictionary of fields.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpImplementation.h"

#include <span>

namespace heddle::iree {

class Record {
public:
  Record() = default;
  /// Null unless the attribute is a record, and has this name if one is given.
  static Record from(mlir::Attribute attribute, llvm::StringRef name = "");
  static Record get(mlir::MLIRContext *context, llvm::StringRef name,
                    llvm::ArrayRef<mlir::NamedAttribute> fields);

  explicit operator bool() const { return bool(whole); }
  mlir::Attribute attribute() const { return whole; }
  /// Such as "iree_gpu.target".
  llvm::StringRef name() const;

  /// A field that is absent, or any field of a null record, reads as null or empty.
  mlir::Attribute operator[](llvm::StringRef field) const {
    return fields ? fields.get(field) : nullptr;
  }
  std::optional<int64_t> integer(llvm::StringRef field) const;
  llvm::ArrayRef<int64_t> integers(llvm::StringRef field) const;
  /// Of a string or a keyword.
  llvm::StringRef text(llvm::StringRef field) const;
  bool isTrue(llvm::StringRef field) const;
  mlir::Type type(llvm::StringRef field) const;
  Record record(llvm::StringRef field) const { return from((*this)[field]); }
  std::vector<Record> records(llvm::StringRef field) const;
  /// An entry of a field that is a dictionary.
  mlir::Attribute entry(llvm::StringRef field, llvm::StringRef key) const;

private:
  mlir::Attribute whole;
  mlir::DictionaryAttr fields;
};

struct Field {
  enum Kind : uint8_t {
    Integer,
    Unsigned,
    /// `[1, 2]`
    Integers,
    Boolean,
    String,
    Type,
    Dictionary,
    /// Any attribute.
    Attribute,
    /// One of `words`, kept as a string.
    Keyword,
    /// Some of `words`, joined by `|`, kept as a bit mask.
    Flags,
    /// The same, but in quotes where there are several.
    QuotedFlags,
    /// A record of kind `nested`, whose `#dialect.name` may be left out.
    Nested,
    /// A list of those.
    NestedList,
    /// The key alone.
    Presence,
  };
  enum Style : uint8_t {
    Required = 0,
    Optional = 1,
    /// Written without its key, in the table's order.
    Positional = 2,
    /// Optional, and dropped where it is false, empty or, for a count, 1.
    Defaulted = 5,
  };

  const char *name;
  Kind kind;
  int style = Required;
  std::vector<std::string> words;
  const char *nested = nullptr;
  bool (*alsoAccepts)(llvm::StringRef word) = nullptr;

  bool has(Style flag) const { return (style & flag) == flag; }
};

struct RecordSpec {
  const char *name;
  std::vector<Field> fields;
  /// Returns what is wrong, or nothing.
  std::string (*verify)(Record record) = nullptr;
  /// For the few that break the usual form: they read and write what is between the brackets.
  mlir::ParseResult (*parse)(mlir::AsmParser &, const RecordSpec &,
                             mlir::NamedAttrList &) = nullptr;
  void (*print)(mlir::AsmPrinter &, const RecordSpec &, Record) = nullptr;
  /// The name that it gets at the top of a printed file.
  const char *alias = nullptr;
  /// For enums that are written `#dialect<name VALUE>`.
  bool isBare = false;

  const Field *field(llvm::StringRef fieldName) const;
};

std::span<const RecordSpec> allRecordSpecs();
const RecordSpec *findRecordSpec(llvm::StringRef name);

/// What follows a record's name. Null after an error.
mlir::Attribute parseRecord(mlir::AsmParser &parser, const RecordSpec &spec);
void printRecord(mlir::AsmPrinter &printer, Record record);

/// The value of one field, without its key.
mlir::ParseResult parseField(mlir::AsmParser &parser, const Field &field, mlir::Attribute &value);
void printField(mlir::AsmPrinter &printer, const Field &field, mlir::Attribute value);

} // namespace heddle::iree
