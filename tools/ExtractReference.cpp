// Writes the documentation in TableGen files as one C string, for engine/analysis/reference.
//
//     heddle-extract-reference OUTPUT LLVM_INCLUDE_FOLDER ENGINE_FOLDER FILE...
//
// An entry is its kind, name, summary, description, assembly format and fields, each ended by a
// NUL. A field is a line: a letter for its role, then its name, summary and enum cases between
// tabs.
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/TableGen/Parser.h"
#include "llvm/TableGen/Record.h"

using namespace llvm;

namespace {

template <typename Kind>
const Kind *fieldOf(const Record *record, StringRef name) {
  const RecordVal *value = record ? record->getValue(name) : nullptr;
  return value ? dyn_cast_or_null<Kind>(value->getValue()) : nullptr;
}

StringRef textOf(const Record *record, StringRef name) {
  const auto *text = fieldOf<StringInit>(record, name);
  return text ? text->getValue() : "";
}

const Record *recordOf(const Record *record, StringRef name) {
  const auto *other = fieldOf<DefInit>(record, name);
  return other ? other->getDef() : nullptr;
}

std::string oneLine(StringRef text) {
  SmallVector<StringRef> words;
  SplitString(text, words);
  return join(words, " ");
}

std::string unindented(StringRef text) {
  size_t margin = StringRef::npos;
  for (StringRef line : split(text.split('\n').second, '\n'))
    margin = std::min(margin, line.find_first_not_of(' '));
  std::string result;
  for (StringRef line : split(text, '\n'))
    result += line.substr(std::min(margin, line.find_first_not_of(' '))).str() + "\n";
  return StringRef(result).trim().str();
}

/// Looks through the wrappers that make an enum optional, or an attribute of it.
std::string casesOf(const Record *constraint) {
  std::string cases;
  if (const auto *all = fieldOf<ListInit>(constraint, "enumerants"))
    for (const Init *entry : *all)
      cases += "\t" + textOf(cast<DefInit>(entry)->getDef(), "str").str();
  for (StringRef inner : {"baseAttr", "enum"})
    if (cases.empty() && recordOf(constraint, inner))
      cases = casesOf(recordOf(constraint, inner));
  return cases;
}

std::string fieldsOf(const Record *record, StringRef list, char role) {
  std::string fields;
  const auto *dag = fieldOf<DagInit>(record, list);
  for (unsigned i = 0; dag && i < dag->getNumArgs(); ++i) {
    const auto *argument = dyn_cast<DefInit>(dag->getArg(i));
    const Record *constraint = argument ? argument->getDef() : nullptr;
    StringRef summary = textOf(constraint, "summary");
    if (constraint && constraint->isSubClassOf("OpVariable"))
      constraint = recordOf(constraint, "constraint");
    if (summary.empty())
      summary = textOf(constraint, "summary");
    bool isOperand = constraint && constraint->isSubClassOf("TypeConstraint");
    fields += (role == 'o' && !isOperand ? 'a' : role) + dag->getArgNameStr(i).str() + "\t" +
              oneLine(summary) + casesOf(constraint) + "\n";
  }
  return fields;
}

std::string optionsOf(const Record *pass) {
  std::string fields;
  for (const Record *option : pass->getValueAsListOfDefs("options"))
    fields += "p" + textOf(option, "argument").str() + "\t" +
              oneLine(textOf(option, "description")) + "\n";
  return fields;
}

class Writer {
public:
  explicit Writer(raw_ostream &out) : out(out) { out << "\"\"\n"; }

  void addAll(const RecordKeeper &records) {
    for (const Record *dialect : records.getAllDerivedDefinitionsIfDefined("Dialect"))
      add("d", textOf(dialect, "name").str(), dialect, "");
    for (const Record *op : records.getAllDerivedDefinitionsIfDefined("Op"))
      add("o", (textOf(recordOf(op, "opDialect"), "name") + "." + textOf(op, "opName")).str(), op,
          fieldsOf(op, "arguments", 'o') + fieldsOf(op, "results", 'r'));
    for (const Record *attribute : records.getAllDerivedDefinitionsIfDefined("AttrDef"))
      add("a", spelling("#", attribute, "attrName"), attribute, parametersOf(attribute));
    for (const Record *type : records.getAllDerivedDefinitionsIfDefined("TypeDef"))
      add("t", spelling("!", type, "typeName"), type, parametersOf(type));
    for (const Record *pass : records.getAllDerivedDefinitionsIfDefined("PassBase"))
      add("p", textOf(pass, "argument").str(), pass, optionsOf(pass));
  }

private:
  static std::string spelling(StringRef sigil, const Record *record, StringRef fullName) {
    StringRef dialect = textOf(recordOf(record, "dialect"), "name");
    if (dialect == "builtin")
      return textOf(record, fullName).split('.').second.str();
    StringRef mnemonic = textOf(record, "mnemonic");
    return mnemonic.empty() ? "" : (sigil + dialect + "." + mnemonic).str();
  }

  static std::string parametersOf(const Record *record) {
    std::string cases = casesOf(record);
    return cases.empty() ? fieldsOf(record, "parameters", 'a') : "avalue\t" + cases + "\n";
  }

  void add(StringRef kind, const std::string &name, const Record *record,
           const std::string &fields) {
    if (name.empty() || !written.insert(kind.str() + name).second)
      return;
    StringRef description = textOf(record, "description");
    if (description.starts_with("Enum cases:"))
      description = "";
    for (const std::string &text :
         {kind.str(), name, oneLine(textOf(record, "summary")), unindented(description),
          oneLine(textOf(record, "assemblyFormat")), fields}) {
      out << '"';
      for (unsigned char c : text) {
        if (isPrint(c) && c != '"' && c != '\\' && c != '?')
          out << c;
        else
          out << format("\\%03o", c);
      }
      out << "\\000\"\n";
    }
  }

  raw_ostream &out;
  StringSet<> written;
};

} // namespace

int main(int argc, char **argv) {
  std::error_code error;
  raw_fd_ostream out(argc > 3 ? argv[1] : "", error);
  if (error) {
    errs() << "usage: " << argv[0] << " OUTPUT LLVM_INCLUDE_FOLDER ENGINE_FOLDER FILE...\n";
    return 2;
  }
  Writer writer(out);
  for (int i = 4; i < argc; ++i) {
    auto file = MemoryBuffer::getFile(argv[i]);
    if (!file) {
      errs() << argv[i] << ": " << file.getError().message() << "\n";
      return 1;
    }
    SourceMgr sources;
    sources.setIncludeDirs({argv[2], argv[3], StringRef(argv[i]).rsplit('/').first.str()});
    sources.AddNewSourceBuffer(std::move(*file), {});
    // A file that is only a part of another does not parse alone, and is read with that one.
    sources.setDiagHandler([](const SMDiagnostic &, void *) {});
    RecordKeeper records;
    if (!TableGenParseFile(sources, records))
      writer.addAll(records);
  }
}
