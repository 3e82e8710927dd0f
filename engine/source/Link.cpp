// The part of a SourceFile that concerns more than one unit: the tree, and the symbols.
#include "dialects/Diagnostics.h"
#include "source/SourceFile.h"
#include "source/units/Advice.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace heddle {
namespace {

/// A suggestion compares a missing name with all others, so a file with many of both gets none.
constexpr size_t kMostComparisons = 100'000;

Block &bodyOf(Operation *container) {
  Region &region = container->getRegion(0);
  return region.empty() ? region.emplaceBlock() : region.front();
}

void moveToEnd(Operation *op, Block &block) {
  if (op->getBlock())
    op->remove();
  block.push_back(op);
}

/// By its text, since whether an invalid op is a hole yet depends on the edits so far.
bool isUnknownOp(const Unit &unit, Operation *op) {
  std::optional<uint32_t> offset = unit.offsetOf(op->getLoc());
  return llvm::any_of(unit.unknownDialects, [&](const Mentions::Name &use) {
    return use.span.begin == offset && unit.text[use.span.begin] != '"';
  });
}

/// A container is verified while it is empty. If it is broken, a plain module takes its place.
void settleContainer(Unit &unit, Block &parent, bool fragment, MLIRContext &context) {
  if (unit.ops.size() == 1 && unit.ops[0]->getNumRegions() == 1)
    bodyOf(unit.ops[0]);
  for (Operation *op : unit.ops)
    moveToEnd(op, parent);
  verifyUnit(unit, fragment);
  unit.rewritten = false;
  if (unit.ops.size() == 1 && unit.ops[0]->hasTrait<OpTrait::SymbolTable>())
    return;
  ModuleOp standIn = ModuleOp::create(FileLineColLoc::get(&context, unit.label, 2, 1));
  if (!unit.ops.empty())
    standIn.setSymNameAttr(symbolNameOf(unit.ops[0]));
  for (Operation *op : unit.ops)
    op->dropAllDefinedValueUses();
  for (Operation *op : unit.ops)
    op->erase();
  unit.ops = {standIn};
  unit.damaged = true;
}

/// Upstream checks launches in the verifier of the module's attribute, which walks all of it. A
/// module with just this launch and the signature of its kernel gives the same answer at once.
void verifyLaunch(gpu::LaunchFuncOp launch, SymbolTableCollection &tables) {
  auto real = dyn_cast_or_null<ModuleOp>(launch->getParentOp()->getParentOp());
  StringRef marker = gpu::GPUDialect::getContainerModuleAttrName();
  if (!real || !real->hasAttr(marker))
    return;
  OwningOpRef<ModuleOp> scratch = ModuleOp::create(real.getLoc());
  OpBuilder builder = OpBuilder::atBlockEnd(scratch->getBody());
  if (Operation *holder = tables.lookupSymbolIn(real, launch.getKernelModuleName())) {
    Operation *copy = builder.cloneWithoutRegions(*holder);
    if (holder->hasTrait<OpTrait::SymbolTable>()) {
      Block &body = bodyOf(copy);
      if (Operation *kernel = tables.lookupSymbolIn(holder, launch.getKernelName()))
        body.push_back(kernel->cloneWithoutRegions());
    }
  }
  OperationState function(launch.getLoc(), kHoleName);
  function.addRegion()->emplaceBlock().push_back(launch->clone());
  builder.create(function);
  NamedAttribute attribute = builder.getNamedAttr(marker, real->getAttr(marker));
  (void)launch->getDialect()->verifyOperationAttribute(*scratch, attribute);
}

/// A gpu.module checks its ops against its targets, so it is shown one unit at a time.
void verifyAgainstTargets(Operation *op) {
  auto real = dyn_cast<gpu::GPUModuleOp>(op->getParentOp());
  if (!real || !real.getTargetsAttr())
    return;
  OwningOpRef<gpu::GPUModuleOp> scratch = real.cloneWithoutRegions();
  Block::iterator place = std::next(op->getIterator());
  moveToEnd(op, bodyOf(*scratch));
  (void)scratch->verify();
  op->moveBefore(real.getBody(), place);
}

} // namespace

class SourceFile::Linker {
public:
  explicit Linker(SourceFile &file) : file(file) {}

  void run() {
    defineSymbols();
    for (const std::unique_ptr<Unit> &unit : file.allUnits)
      findReferences(*unit);
    suggestsNames = unresolved.size() * file.symbols.size() <= kMostComparisons;
    std::vector<Unit *> changed = findChanged();

    bool reparsed = false;
    for (Unit *unit : changed)
      if (unit->rewritten) {
        file.parse(*unit);
        reparsed = true;
      }
    if (reparsed)
      file.assemble();
    for (Unit *unit : changed) {
      unit->findings.reset();
      file.announce(*unit);
      if (unit->kind == Unit::Kind::Ops)
        verifyUnit(*unit, file.isFragment(*unit));
    }
    file.tables = std::make_unique<SymbolTableCollection>();
    for (Unit *unit : changed)
      if (unit->kind == Unit::Kind::Ops && !file.isFragment(*unit))
        verifyAcrossUnits(*unit);
  }

private:
  void defineSymbols() {
    file.symbols.clear();
    for (const std::unique_ptr<Unit> &unit : file.allUnits) {
      unit->references.clear();
      unit->launchers.clear();
      for (Operation *op : unit->ops)
        if (StringAttr name = symbolNameOf(op))
          define(*unit, op, name);
    }
  }

  void define(Unit &unit, Operation *op, StringRef name) {
    allNames = llvm::hash_combine(allNames, name.data(), unit.chunk);
    auto [entry, isNew] =
        file.symbols.try_emplace(file.scope(unit.chunk, unit.parent, name), &unit);
    if (isNew)
      return;
    Operation *earlier = *llvm::find_if(entry->second->ops, [&](Operation *other) {
      return symbolNameOf(other) == symbolNameOf(op);
    });
    auto nameRange = [](const Unit &in, Operation *of) {
      int index = in.statementOf(of);
      int token = index == kNone ? kNone : in.syntax().definedSymbol(in.syntax().statements[index]);
      return token == kNone ? sourceRange(of->getLoc()) : in.rangeOf(token);
    };
    // An op that Heddle does not know may be naming a symbol, not defining one.
    if (isUnknownOp(unit, op))
      return;
    file.redefinitions.push_back(
        {Severity::Error,
         Code::InvalidIr,
         concat("redefinition of symbol named '", name.str(), "'"),
         nameRange(unit, op),
         {{"see existing symbol definition here", nameRange(*entry->second, earlier)}}});
  }

  void findReferences(Unit &unit) {
    for (const std::vector<std::string> &path : unit.mentions->symbols) {
      Unit *found = file.findSymbolFrom(unit, path[0]);
      for (size_t next = 1; found; ++next) {
        if (found != &unit)
          unit.references.push_back(found);
        if (next == path.size() || found->kind != Unit::Kind::Container)
          break;
        found = file.findSymbol(unit.chunk, found, path[next]);
      }
      if (!found)
        unresolved.insert(&unit);
      else if (path.size() > 1 && found != &unit)
        found->launchers.push_back(&unit);
    }
  }

  /// Changes with the unit, and with all that it reaches through symbols and aliases.
  uint64_t reachKey(const Unit &unit, int depth = 0) {
    if (auto [entry, isNew] = reachKeys.try_emplace(&unit, unit.serial);
        !isNew || depth > kNestingLimit)
      return entry->second;
    llvm::hash_code key = llvm::hash_combine(unit.serial, unit.parent ? reachKey(*unit.parent) : 0);
    for (const auto *others : {&unit.references, &unit.aliases})
      for (const Unit *other : *others)
        if (other)
          key = llvm::hash_combine(key, reachKey(*other, depth + 1));
    return reachKeys[&unit] = key;
  }

  std::vector<Unit *> findChanged() {
    std::vector<Unit *> changed;
    reachKeys.reserve(file.allUnits.size());
    for (const std::unique_ptr<Unit> &unit : file.allUnits) {
      // Suggestions for a name that is missing depend on all the others.
      llvm::hash_code key =
          llvm::hash_combine(reachKey(*unit), file.isFragment(*unit),
                             suggestsNames && unresolved.contains(unit.get()) ? allNames : 0);
      for (const Unit *launcher : unit->launchers)
        key = llvm::hash_combine(key, launcher->serial);
      if (std::exchange(unit->linkKey, key) != size_t(key))
        changed.push_back(unit.get());
    }
    return changed;
  }

  void verifyAcrossUnits(Unit &unit) {
    file.announce(unit);
    DiagnosticCollector collector(&file.owner, Code::InvalidIr);
    for (Operation *top : unit.ops) {
      // A symbol table inside the unit has been verified with it.
      top->walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (op->hasTrait<OpTrait::SymbolTable>())
          return WalkResult::skip();
        if (auto user = dyn_cast<SymbolUserOpInterface>(op))
          (void)user.verifySymbolUses(*file.tables);
        else if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
          verifyLaunch(launch, *file.tables);
        // Symbols cannot be looked up through an unknown op with one region.
        return !op->isRegistered() && op->getNumRegions() == 1 ? WalkResult::skip()
                                                               : WalkResult::advance();
      });
      verifyAgainstTargets(top);
    }
    for (Diagnostic &error : collector.take()) {
      if (namesBrokenSymbol(unit, error.range))
        continue;
      if (error.range.file == unit.label)
        pointAtMissingSymbol(unit, error);
      unit.verifierErrors.push_back(std::move(error));
    }
  }

  void pointAtMissingSymbol(const Unit &unit, Diagnostic &error) {
    const Syntax &syntax = unit.syntax();
    int token = syntax.tokenBefore(unit.offsetOf(error.range.begin));
    int end = token == kNone ? kNone : syntax.statements[syntax.owners[token]].end;
    while (token < end && !syntax.tokens[token].is(TokenKind::Symbol))
      ++token;
    for (const Unit *container = unit.parent; token < end; token += 3) {
      if (!syntax.tokens[token].is(TokenKind::Symbol))
        return;
      if (const Unit *found =
              file.findSymbol(unit.chunk, container, unquoted(syntax.spelling(token)))) {
        if (found->kind != Unit::Kind::Container)
          return;
        container = found;
        continue;
      }
      error.range = unit.rangeOf(token);
      if (!suggestsNames)
        return;
      std::vector<std::string> names;
      for (const auto &[scope, other] : file.symbols)
        if (other->chunk == unit.chunk && other->parent == container)
          names.push_back("@" + scope.second.str());
      std::ranges::sort(names);
      return suggest(error, syntax.spelling(token), names);
    }
  }

  SourceFile &file;
  uint64_t allNames = 0;
  bool suggestsNames = true;
  DenseSet<const Unit *> unresolved;
  DenseMap<const Unit *, uint64_t> reachKeys;
};

void SourceFile::link() { Linker(*this).run(); }

void SourceFile::assemble() {
  while (roots.size() < allChunks.size())
    roots.emplace_back(ModuleOp::create(UnknownLoc::get(&owner)));
  for (const std::unique_ptr<Unit> &unit : allUnits) {
    Block &parent = unit->parent ? unit->parent->body() : *roots[unit->chunk]->getBody();
    if (unit->kind == Unit::Kind::Container && !unit->linkKey) {
      announce(*unit);
      settleContainer(*unit, parent, isFragment(*unit), owner);
    }
    for (Operation *op : unit->ops)
      moveToEnd(op, parent);
  }
  roots.resize(allChunks.size());
}

bool SourceFile::isFragment(const Unit &unit) const {
  if (unit.parent)
    return unit.parent->damaged;
  return allChunks[unit.chunk].isDump;
}

SourceFile::Scope SourceFile::scope(int chunk, const Unit *container, StringRef name) const {
  return {container ? static_cast<const void *>(container) : &allChunks[chunk], name};
}

Unit *SourceFile::findSymbol(int chunk, const Unit *container, std::string_view name) const {
  return symbols.lookup(scope(chunk, container, name));
}

Unit *SourceFile::findSymbolFrom(const Unit &user, std::string_view name) const {
  for (const Unit *container = user.parent;; container = container->parent)
    if (Unit *found = findSymbol(user.chunk, container, name); found || !container)
      return found;
}

} // namespace heddle
