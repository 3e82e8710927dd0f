#include "dialects/iree/attributes/Record.h"

#include "strings/Text.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle::iree {
namespace {

ParseResult unknownWord(AsmParser &parser, SMLoc at, StringRef word, StringRef role,
                        const std::vector<std::string> &words) {
  std::string hint = didYouMean(word, words);
  if (hint.empty() && words.size() <= 12)
    hint = "; expected " + join(words, ", ");
  return parser.emitError(at) << "unknown " << role << " '" << word << "'" << hint;
}

ParseResult parseKeywordField(AsmParser &parser, const Field &field, Attribute &value) {
  SMLoc at = parser.getCurrentLocation();
  std::string word;
  if (parser.parseKeywordOrString(&word))
    return failure();
  if (!llvm::is_contained(field.words, word) && !(field.alsoAccepts && field.alsoAccepts(word)))
    return unknownWord(parser, at, word, field.name, field.words);
  value = parser.getBuilder().getStringAttr(word);
  return success();
}

ParseResult parseFlags(AsmParser &parser, const Field &field, Attribute &value) {
  int64_t mask = 0;
  do {
    SMLoc at = parser.getCurrentLocation();
    std::string text;
    if (parser.parseKeywordOrString(&text))
      return failure();
    for (StringRef word : llvm::split(text, '|')) {
      auto found = llvm::find(field.words, word.trim());
      if (found != field.words.end())
        mask |= int64_t(1) << (found - field.words.begin());
      else if (!word.equals_insensitive("none"))
        return unknownWord(parser, at, word, "flag", field.words);
    }
  } while (succeeded(parser.parseOptionalVerticalBar()));
  value = parser.getBuilder().getI64IntegerAttr(mask);
  return success();
}

ParseResult parseNested(AsmParser &parser, const Field &field, Attribute &value) {
  SMLoc at = parser.getCurrentLocation();
  OptionalParseResult named = parser.parseOptionalAttribute(value);
  if (!named.has_value())
    return success(bool(value = parseRecord(parser, *findRecordSpec(field.nested))));
  if (succeeded(*named) && !Record::from(value, field.nested))
    return parser.emitError(at) << "'" << field.name << "' has to be a #" << field.nested;
  return *named;
}

template <typename Kind>
ParseResult parseAs(AsmParser &parser, Attribute &value) {
  Kind typed;
  ParseResult result = parser.parseAttribute(typed);
  value = typed;
  return result;
}

bool isDefault(const Field &field, Attribute value) {
  if (auto number = dyn_cast<IntegerAttr>(value))
    return number.getValue() == (field.kind == Field::Integer ? 1 : 0);
  if (auto list = dyn_cast<ArrayAttr>(value))
    return list.empty();
  return isa<DenseI64ArrayAttr>(value) && cast<DenseI64ArrayAttr>(value).empty();
}

ParseResult parseKeyedField(AsmParser &parser, const RecordSpec &spec, NamedAttrList &fields) {
  SMLoc at = parser.getCurrentLocation();
  StringRef key;
  if (parser.parseKeyword(&key))
    return failure();
  const Field *field = spec.field(key);
  if (!field || field->has(Field::Positional)) {
    std::vector<std::string> keys;
    for (const Field &other : spec.fields)
      if (!other.has(Field::Positional))
        keys.emplace_back(other.name);
    return unknownWord(parser, at, key, "key", keys);
  }
  if (fields.get(key))
    return parser.emitError(at) << "'" << key << "' is given twice";
  Attribute value = parser.getBuilder().getUnitAttr();
  if (field->kind != Field::Presence && (parser.parseEqual() || parseField(parser, *field, value)))
    return failure();
  fields.append(key, value);
  return success();
}

/// Up to and including the closing bracket.
ParseResult parseFields(AsmParser &parser, const RecordSpec &spec, NamedAttrList &fields) {
  if (spec.parse)
    return failure(spec.parse(parser, spec, fields) || parser.parseGreater());
  if (succeeded(parser.parseOptionalGreater()))
    return success();
  auto next = spec.fields.begin();
  return failure(parser.parseCommaSeparatedList([&]() -> ParseResult {
    if (next == spec.fields.end() || !next->has(Field::Positional))
      return parseKeyedField(parser, spec, fields);
    Attribute value;
    if (parseField(parser, *next, value))
      return failure();
    fields.append(next++->name, value);
    return success();
  }) || parser.parseGreater());
}

} // namespace

Record Record::from(Attribute attribute, StringRef name) {
  auto dynamic = dyn_cast_if_present<DynamicAttr>(attribute);
  if (!dynamic)
    return {};
  StringRef actual = dynamic.getAbstractAttribute().getName();
  if (name.empty() ? !findRecordSpec(actual) : name != actual)
    return {};
  Record record;
  record.whole = attribute;
  record.fields = cast<DictionaryAttr>(dynamic.getParams().front());
  return record;
}

Record Record::get(MLIRContext *context, StringRef name, ArrayRef<NamedAttribute> fields) {
  auto [dialectName, mnemonic] = name.split('.');
  auto *dialect = cast<ExtensibleDialect>(context->getOrLoadDialect(dialectName));
  return from(DynamicAttr::get(dialect->lookupAttrDefinition(mnemonic),
                               DictionaryAttr::get(context, fields)),
              name);
}

StringRef Record::name() const { return whole ? whole.getAbstractAttribute().getName() : ""; }

std::optional<int64_t> Record::integer(StringRef field) const {
  auto number = dyn_cast_if_present<IntegerAttr>((*this)[field]);
  return number ? std::optional(number.getInt()) : std::nullopt;
}

ArrayRef<int64_t> Record::integers(StringRef field) const {
  auto list = dyn_cast_if_present<DenseI64ArrayAttr>((*this)[field]);
  return list ? list.asArrayRef() : ArrayRef<int64_t>();
}

StringRef Record::text(StringRef field) const {
  auto string = dyn_cast_if_present<StringAttr>((*this)[field]);
  return string ? string.getValue() : "";
}

bool Record::isTrue(StringRef field) const {
  auto flag = dyn_cast_if_present<BoolAttr>((*this)[field]);
  return flag && flag.getValue();
}

Type Record::type(StringRef field) const {
  auto wrapper = dyn_cast_if_present<TypeAttr>((*this)[field]);
  return wrapper ? wrapper.getValue() : nullptr;
}

std::vector<Record> Record::records(StringRef field) const {
  std::vector<Record> all;
  if (auto list = dyn_cast_if_present<ArrayAttr>((*this)[field]))
    for (Attribute element : list)
      all.push_back(from(element));
  return all;
}

Attribute Record::entry(StringRef field, StringRef key) const {
  auto dictionary = dyn_cast_if_present<DictionaryAttr>((*this)[field]);
  return dictionary ? dictionary.get(key) : nullptr;
}

const Field *RecordSpec::field(StringRef fieldName) const {
  auto found = llvm::find_if(fields, [&](const Field &each) { return each.name == fieldName; });
  return found == fields.end() ? nullptr : &*found;
}

const RecordSpec *findRecordSpec(StringRef name) {
  for (const RecordSpec &spec : allRecordSpecs())
    if (spec.name == name)
      return &spec;
  return nullptr;
}

ParseResult parseField(AsmParser &parser, const Field &field, Attribute &value) {
  Builder &builder = parser.getBuilder();
  auto parseList = [&](function_ref<ParseResult()> element) {
    return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, element);
  };
  switch (field.kind) {
  case Field::Integer:
  case Field::Unsigned: {
    int64_t number = 0;
    uint64_t bits = 0;
    if (field.kind == Field::Integer ? parser.parseInteger(number) : parser.parseInteger(bits))
      return failure();
    value = builder.getI64IntegerAttr(number | bits);
    return success();
  }
  case Field::Integers: {
    SmallVector<int64_t> numbers;
    ParseResult result = parseList([&] { return parser.parseInteger(numbers.emplace_back()); });
    value = builder.getDenseI64ArrayAttr(numbers);
    return result;
  }
  case Field::Boolean:
    return parseAs<BoolAttr>(parser, value);
  case Field::String:
    return parseAs<StringAttr>(parser, value);
  case Field::Type:
    return parseAs<TypeAttr>(parser, value);
  case Field::Dictionary:
    return parseAs<DictionaryAttr>(parser, value);
  case Field::Keyword:
    return parseKeywordField(parser, field, value);
  case Field::Flags:
  case Field::QuotedFlags:
    return parseFlags(parser, field, value);
  case Field::Nested:
    return parseNested(parser, field, value);
  case Field::NestedList: {
    SmallVector<Attribute> elements;
    if (parseList([&] { return parseNested(parser, field, elements.emplace_back()); }))
      return failure();
    value = builder.getArrayAttr(elements);
    return success();
  }
  default:
    return parser.parseAttribute(value);
  }
}

void printField(AsmPrinter &printer, const Field &field, Attribute value) {
  switch (field.kind) {
  case Field::Integer:
  case Field::Unsigned:
    return cast<IntegerAttr>(value).getValue().print(printer.getStream(),
                                                     field.kind == Field::Integer);
  case Field::Integers:
    printer << "[" << heddle::join(cast<DenseI64ArrayAttr>(value).asArrayRef(), ", ") << "]";
    return;
  case Field::Keyword:
    return printer.printKeywordOrString(cast<StringAttr>(value));
  case Field::Flags:
  case Field::QuotedFlags: {
    // IREE lists the lowest bit first.
    SmallVector<StringRef> words;
    for (auto [bit, word] : llvm::enumerate(field.words))
      if (cast<IntegerAttr>(value).getInt() >> bit & 1)
        words.push_back(word);
    if (field.kind == Field::QuotedFlags)
      return printer.printKeywordOrString(words.empty() ? "None" : llvm::join(words, "|"));
    printer << (words.empty() ? "none" : llvm::join(words, "|"));
    return;
  }
  case Field::Nested:
    if (findRecordSpec(field.nested)->alias)
      return printer.printAttribute(value);
    return printRecord(printer, Record::from(value));
  case Field::NestedList:
    printer << "[";
    llvm::interleaveComma(cast<ArrayAttr>(value), printer, [&](Attribute element) {
      // The bindings of a layout are the one list whose elements keep their names.
      if (StringRef(field.nested).starts_with("hal."))
        return printer.printAttribute(element);
      printRecord(printer, Record::from(element));
    });
    printer << "]";
    return;
  default:
    return printer.printAttribute(value);
  }
}

Attribute parseRecord(AsmParser &parser, const RecordSpec &spec) {
  SMLoc at = parser.getCurrentLocation();
  NamedAttrList given;
  if (succeeded(parser.parseOptionalLess())) {
    if (parseFields(parser, spec, given))
      return {};
  } else if (spec.isBare) {
    Attribute value;
    if (parseField(parser, spec.fields.front(), value))
      return {};
    given.append(spec.fields.front().name, value);
  }

  SmallVector<NamedAttribute> fields;
  for (const Field &field : spec.fields) {
    Attribute value = given.get(field.name);
    if (!value && !field.has(Field::Optional)) {
      parser.emitError(at) << "#" << spec.name << " needs '" << field.name << "'";
      return {};
    }
    if (value && !(field.has(Field::Defaulted) && isDefault(field, value)))
      fields.emplace_back(field.name, value);
  }
  Record record = Record::get(parser.getContext(), spec.name, fields);
  if (std::string problem = spec.verify ? spec.verify(record) : ""; !problem.empty()) {
    parser.emitError(at, problem);
    return {};
  }
  return record.attribute();
}

void printRecord(AsmPrinter &printer, Record record) {
  const RecordSpec &spec = *findRecordSpec(record.name());
  if (spec.fields.empty())
    return;
  printer << "<";
  if (spec.print) {
    spec.print(printer, spec, record);
  } else {
    llvm::ListSeparator comma;
    for (const Field &field : spec.fields) {
      Attribute value = record[field.name];
      if (!value)
        continue;
      printer << StringRef(comma) << (field.has(Field::Positional) ? "" : field.name);
      if (field.kind == Field::Presence)
        continue;
      printer << (field.has(Field::Positional) ? "" : " = ");
      printField(printer, field, value);
    }
  }
  printer << ">";
}

} // namespace heddle::iree
