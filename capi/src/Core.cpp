#include "Boundary.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

static_assert(int(Severity::Error) == HEDDLE_SEVERITY_ERROR &&
              int(Severity::Remark) == HEDDLE_SEVERITY_REMARK);

const Diagnostic &unwrap(const heddle_diagnostic *diagnostic) {
  static const Diagnostic none;
  return diagnostic ? *reinterpret_cast<const Diagnostic *>(diagnostic) : none;
}

const Diagnostic &firstError(const heddle_error &error) {
  return *std::ranges::find(error.diagnostics.all, Severity::Error, &Diagnostic::severity);
}

/// Reported when even an error cannot be allocated.
heddle_error outOfMemory{{Error(Code::OutOfMemory, "out of memory").diagnostics()}};

} // namespace

heddle_error *capi::currentError() noexcept {
  try {
    try {
      throw;
    } catch (const Error &error) {
      return new heddle_error{{error.diagnostics()}};
    } catch (const std::bad_alloc &) {
      return &outOfMemory;
    } catch (const std::exception &error) {
      return new heddle_error{{Error(Code::Internal, error.what()).diagnostics()}};
    } catch (...) {
      return new heddle_error{{Error(Code::Argument, "a callback threw").diagnostics()}};
    }
  } catch (...) {
    return &outOfMemory;
  }
}

void capi::checkStructSize(size_t size) {
  constexpr size_t kFarAboveAny = 4096;
  if (size == 0 || size % sizeof size || size > kFarAboveAny)
    throw Error(Code::Argument, "a struct's 'size' has to be set to its sizeof, but one is " +
                                    std::to_string(size));
}

void capi::checkUnknownFields(const void *given, size_t known, size_t size) {
  checkStructSize(size);
  for (size_t offset = known; offset < size; ++offset)
    if (static_cast<const char *>(given)[offset])
      throw Error(Code::Unsupported, "a struct sets a field that needs a later version of Heddle");
}

heddle_range capi::wrap(const SourceRange &range) {
  return {range.file.c_str(), range.begin.line, range.begin.column, range.end.line,
          range.end.column};
}

uint32_t heddle_version() { return HEDDLE_VERSION_MAJOR << 16 | HEDDLE_VERSION_MINOR; }

const char *heddle_text_data(const heddle_text *text) { return text ? text->contents.c_str() : ""; }

size_t heddle_text_size(const heddle_text *text) { return text ? text->contents.size() : 0; }

void heddle_text_destroy(heddle_text *text) { delete text; }

heddle_severity heddle_diagnostic_severity(const heddle_diagnostic *diagnostic) {
  return static_cast<heddle_severity>(unwrap(diagnostic).severity);
}

const char *heddle_diagnostic_code(const heddle_diagnostic *diagnostic) {
  return diagnostic ? codeInfo(unwrap(diagnostic).code).name : "";
}

const char *heddle_diagnostic_message(const heddle_diagnostic *diagnostic) {
  return unwrap(diagnostic).message.c_str();
}

heddle_range heddle_diagnostic_range(const heddle_diagnostic *diagnostic) {
  return wrap(unwrap(diagnostic).range);
}

size_t heddle_diagnostic_note_count(const heddle_diagnostic *diagnostic) {
  return unwrap(diagnostic).notes.size();
}

const char *heddle_diagnostic_note(const heddle_diagnostic *diagnostic, size_t index,
                                   heddle_range *range) {
  if (index >= heddle_diagnostic_note_count(diagnostic))
    return nullptr;
  const Note &note = unwrap(diagnostic).notes[index];
  if (range)
    *range = wrap(note.range);
  return note.message.c_str();
}

size_t heddle_diagnostic_fix_count(const heddle_diagnostic *diagnostic) {
  return unwrap(diagnostic).fixes.size();
}

const char *heddle_diagnostic_fix(const heddle_diagnostic *diagnostic, size_t index,
                                  heddle_range *range, const char **replacement) {
  if (index >= heddle_diagnostic_fix_count(diagnostic))
    return nullptr;
  const Fix &fix = unwrap(diagnostic).fixes[index];
  if (range)
    *range = wrap(fix.range);
  if (replacement)
    *replacement = fix.replacement.c_str();
  return fix.title.c_str();
}

size_t heddle_diagnostics_count(const heddle_diagnostics *diagnostics) {
  return diagnostics ? diagnostics->all.size() : 0;
}

const heddle_diagnostic *heddle_diagnostics_get(const heddle_diagnostics *diagnostics,
                                                size_t index) {
  if (index >= heddle_diagnostics_count(diagnostics))
    return nullptr;
  return reinterpret_cast<const heddle_diagnostic *>(&diagnostics->all[index]);
}

void heddle_diagnostics_destroy(heddle_diagnostics *diagnostics) { delete diagnostics; }

const char *heddle_code_get(size_t index, const char **explanation) {
  if (index >= allCodes().size())
    return nullptr;
  if (explanation)
    *explanation = allCodes()[index].explanation;
  return allCodes()[index].name;
}

const char *heddle_error_message(const heddle_error *error) {
  return error ? firstError(*error).message.c_str() : "";
}

const char *heddle_error_code(const heddle_error *error) {
  return error ? codeInfo(firstError(*error).code).name : "";
}

const heddle_diagnostics *heddle_error_diagnostics(const heddle_error *error) {
  return error ? &error->diagnostics : nullptr;
}

void heddle_error_destroy(heddle_error *error) {
  if (error != &outOfMemory)
    delete error;
}
