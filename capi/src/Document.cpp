#include "Boundary.h"
#include "analysis/reference/Reference.h"
#include "session/caller/OpenDocument.h"

using namespace heddle;
using namespace heddle::capi;

static_assert(int(ItemKind::Pass) == HEDDLE_ITEM_PASS &&
              Item::DeviceCode == int(HEDDLE_ITEM_DEVICE_CODE));

struct heddle_workspace {
  std::shared_ptr<Workspace> shared = std::make_shared<Workspace>();
};

struct heddle_document : OpenDocument {
  using OpenDocument::OpenDocument;
};

struct heddle_items {
  heddle_items(std::string fileName, Items given)
      : file(std::move(fileName)), items(std::move(given)) {
    auto wrapped = [&](ItemRange range) {
      return heddle_range{file.c_str(), range.begin.line, range.begin.column, range.end.line,
                          range.end.column};
    };
    for (const Item &item : items)
      all.push_back({heddle_item_kind(item.kind), item.flags, item.parent, wrapped(item.range),
                     wrapped(item.extent), item.label.c_str(), item.detail.c_str(),
                     item.documentation.c_str()});
  }

  const std::string file;
  const Items items;
  std::vector<heddle_item> all;
};

namespace {

bool isMarkdown(heddle_markup markup) {
  return checkedEnum(markup, HEDDLE_MARKUP_MARKDOWN, "heddle_markup") == HEDDLE_MARKUP_MARKDOWN;
}

request::DocumentSettings unwrap(const heddle_document_options *given) {
  heddle_document_options options = withDefaults(given);
  return {options.target ? options.target : "", options.override_target != 0,
          isMarkdown(options.markup), std::string(orEmpty(options.dialects))};
}

heddle_error *askForItems(heddle_document *document, const auto &question, heddle_items **items) {
  return guarded([&] {
    heddle_items *&answer = result(items, "items");
    Items found = required(document, "document").ask(question);
    answer = new heddle_items(document->name(), std::move(found));
  });
}

} // namespace

heddle_error *heddle_workspace_create(heddle_workspace **workspace) {
  return guarded([&] {
    heddle_workspace *&made = result(workspace, "workspace");
    made = new heddle_workspace;
  });
}

void heddle_workspace_destroy(heddle_workspace *workspace) { delete workspace; }

void heddle_workspace_interrupt(const heddle_workspace *workspace) {
  if (workspace)
    workspace->shared->interrupt.raise();
}

heddle_error *heddle_document_create(heddle_workspace *workspace, const char *text, size_t size,
                                     const char *file, const heddle_document_options *options,
                                     heddle_document **document) {
  return guarded([&] {
    heddle_document *&made = result(document, "document");
    auto open =
        std::make_unique<heddle_document>(required(workspace, "workspace").shared, fileName(file),
                                          std::string(textOf(text, size, "text")));
    open->configure(unwrap(options));
    made = open.release();
  });
}

void heddle_document_destroy(heddle_document *document) { delete document; }

heddle_error *heddle_document_configure(heddle_document *document,
                                        const heddle_document_options *options) {
  return guarded([&] { required(document, "document").configure(unwrap(options)); });
}

heddle_error *heddle_document_edit(heddle_document *document, size_t offset, size_t length,
                                   const char *text, size_t size) {
  return guarded(
      [&] { required(document, "document").edit(offset, length, textOf(text, size, "text")); });
}

heddle_error *heddle_document_check(heddle_document *document, heddle_diagnostics **diagnostics) {
  return guarded([&] {
    heddle_diagnostics *&found = result(diagnostics, "diagnostics");
    found = new heddle_diagnostics{required(document, "document").check()};
  });
}

heddle_error *heddle_document_format(heddle_document *document, const char *indent,
                                     heddle_text **text) {
  return guarded([&] {
    heddle_text *&formatted = result(text, "text");
    std::string level = indent ? indent : "  ";
    if (level.find_first_not_of(" \t") != std::string::npos)
      throw Error(Code::Argument, "'indent' may hold only spaces and tabs");
    formatted = new heddle_text{required(document, "document").ask(request::FormatText{level})};
  });
}

size_t heddle_items_count(const heddle_items *items) { return items ? items->all.size() : 0; }

const heddle_item *heddle_items_get(const heddle_items *items, size_t index) {
  return index < heddle_items_count(items) ? &items->all[index] : nullptr;
}

void heddle_items_destroy(heddle_items *items) { delete items; }

heddle_error *heddle_document_hover(heddle_document *document, int32_t line, int32_t column,
                                    heddle_items **items) {
  return askForItems(document, request::Hover{{line, column}}, items);
}

heddle_error *heddle_document_complete(heddle_document *document, int32_t line, int32_t column,
                                       heddle_items **items) {
  return askForItems(document, request::Complete{{line, column}}, items);
}

heddle_error *heddle_document_signature(heddle_document *document, int32_t line, int32_t column,
                                        heddle_items **items) {
  return askForItems(document, request::SignatureHelp{{line, column}}, items);
}

heddle_error *heddle_document_references(heddle_document *document, int32_t line, int32_t column,
                                         heddle_items **items) {
  return askForItems(document, request::References{{line, column}}, items);
}

heddle_error *heddle_document_rename(heddle_document *document, int32_t line, int32_t column,
                                     const char *name, heddle_items **items) {
  return guarded([&] {
    heddle_items *&answer = result(items, "items");
    request::Rename question{{line, column}, &required(name, "name")};
    Items found = required(document, "document").ask(question);
    answer = new heddle_items(document->name(), std::move(found));
  });
}

heddle_error *heddle_document_symbols(heddle_document *document, heddle_items **items) {
  return askForItems(document, request::Symbols(), items);
}

heddle_error *heddle_document_folds(heddle_document *document, heddle_items **items) {
  return askForItems(document, request::Folds(), items);
}

heddle_error *heddle_document_tokens(heddle_document *document, int32_t first_line,
                                     int32_t last_line, heddle_items **items) {
  return askForItems(document, request::Tokens{first_line, last_line}, items);
}

heddle_error *heddle_document_hints(heddle_document *document, int32_t first_line,
                                    int32_t last_line, heddle_items **items) {
  return askForItems(document, request::Hints{first_line, last_line}, items);
}

heddle_error *heddle_document_target(heddle_document *document, int32_t line, int32_t column,
                                     heddle_text **name) {
  return guarded([&] {
    heddle_text *&answer = result(name, "name");
    answer = new heddle_text{required(document, "document").ask(request::TargetAt{{line, column}})};
  });
}

heddle_error *heddle_reference_find(const char *name, heddle_markup markup, heddle_items **items) {
  return guarded([&] {
    heddle_items *&found = result(items, "items");
    found = new heddle_items("", findInReference(&required(name, "name"), isMarkdown(markup)));
  });
}
