#include "Job.h"
#include "protocol/Uri.h"

#include <fstream>

namespace lsp {
namespace {

using namespace std::chrono_literals;

/// The target that the editor's checks use, unless the command's format rules it out.
std::string targetFor(const Command &command, Document &document, int line) {
  OwnedText name;
  OwnedError ignored{heddle_document_target(document.handle, line + 1, INT32_MAX, name.out())};
  std::string target(view(name));
  std::string_view format = command.format ? command.format : "";
  if (format == "ptx" && !target.starts_with("sm_"))
    return "sm_90a";
  if (format == "isa" && !target.starts_with("gfx"))
    return "gfx942";
  return target;
}

void refreshLenses(Editor &editor) {
  if (editor.capability("/workspace/codeLens/refreshSupport") == true)
    editor.peer.request("workspace/codeLens/refresh", nullptr);
}

std::string summaryOf(const Runner::Job &job) {
  constexpr size_t kLongest = 400;
  std::string head =
      std::string(job.command.title) + (job.command.format ? "" : " @" + job.function) + ": ";
  for (const Json &finding : job.findings)
    if (!job.succeeded && finding.at("severity") == 1)
      return head + finding.at("message").get<std::string>();
  if (job.command.sanitize)
    return head + "nothing found";
  if (job.command.profile)
    return head + (job.findings.empty() ? "no kernel ran" : "the counts are on the kernels' lines");
  return head + (job.output.empty() ? "done" : job.output.substr(0, kLongest));
}

} // namespace

std::vector<std::string> Runner::commands() {
  std::vector<std::string> names{kStop};
  for (const Command &command : allCommands())
    names.emplace_back(command.name);
  return names;
}

Runner::~Runner() {
  stop();
  std::error_code ignored;
  if (!folder.empty())
    std::filesystem::remove_all(folder, ignored);
}

void Runner::submit(const Json &id, Editor &editor, const Json &params) {
  std::string name = params.at("command");
  auto command = std::ranges::find(allCommands(), name, &Command::name);
  if (command == allCommands().end() && name != kStop)
    throw RequestError{ErrorCode::InvalidParams, "no such command: " + name};
  if (!editor.settings.lenses)
    throw RequestError{ErrorCode::RequestFailed, "the settings turn commands off"};
  const Json &first = params.at("arguments").at(0);
  Json argument = first.is_string() ? Json{{"uri", first}} : first;
  if (name == kStop) {
    stopRunsOf(argument.at("uri"), argument.value("function", ""));
    return peer.reply(id, {{"ok", true}});
  }
  Document &document = editor.document(argument.at("uri"));
  int line = std::clamp(argument.value("line", 0), 0, document.text.lineCount() - 1);
  editor.configure(document);

  const Json &givenToken = part(params, "/workDoneToken");
  auto progress = std::make_shared<Progress>(
      peer, givenToken.is_null() ? Json("heddle-run-" + id.dump()) : givenToken,
      std::string("Heddle: ") + command->title);
  std::shared_ptr<Job> job(new Job{*command, id, progress, document.uri, document.revision,
                                   document.text, line, argument.value("function", "main"),
                                   targetFor(*command, document, line), editor.settings.device,
                                   argument.value("show", true),
                                   editor.capability("/window/showDocument/support") == true});
  job->onOutput = [this, uri = job->uri](std::string_view text) {
    peer.notify("heddle/output", {{"uri", uri}, {"text", text}});
  };
  if (std::lock_guard lock(mutex); std::ranges::any_of(
          jobs, [&](const auto &other) { return !command->format && other->repeats(*job); }))
    throw RequestError{ErrorCode::RequestFailed, "@" + job->function + " is running already"};
  job->createSession();
  if (!givenToken.is_null())
    progress->allow();
  else if (editor.capability("/window/workDoneProgress") == true)
    peer.request("window/workDoneProgress/create", {{"token", progress->token}},
                 [progress] { progress->allow(); });
  if (!command->format) {
    editor.running.insert({job->uri, job->function, name});
    refreshLenses(editor);
  }
  std::lock_guard lock(mutex);
  jobs.push_back(std::move(job));
  if (!thread.joinable())
    thread = std::thread([this] { work(); });
  changed.notify_all();
}

void Runner::interruptCurrent(std::unique_lock<std::mutex> &lock) {
  // An interruption between two calls of the library is lost, so it is repeated.
  std::shared_ptr<Job> job = jobs.front();
  do
    heddle_session_interrupt(job->session);
  while (!changed.wait_for(lock, 20ms, [&] { return jobs.empty() || jobs.front() != job; }));
}

void Runner::cancel(const Json &idOrToken) {
  std::unique_lock lock(mutex);
  for (const std::shared_ptr<Job> &job : jobs)
    if (!idOrToken.is_null() && (job->id == idOrToken || job->progress->token == idOrToken)) {
      job->isWithdrawn = job->id == idOrToken;
      job->cancelled = true;
    }
  if (!jobs.empty() && jobs.front()->cancelled)
    interruptCurrent(lock);
}

/// With no `function`, all of the document's.
void Runner::stopRunsOf(const std::string &uri, const std::string &function) {
  std::unique_lock lock(mutex);
  for (const std::shared_ptr<Job> &job : jobs)
    if (!job->command.format && job->uri == uri && (function.empty() || job->function == function))
      job->cancelled = true;
  if (!jobs.empty() && jobs.front()->cancelled)
    interruptCurrent(lock);
}

void Runner::stop() {
  std::unique_lock lock(mutex);
  stopping = true;
  for (const std::shared_ptr<Job> &job : jobs)
    job->cancelled = true;
  if (!jobs.empty())
    interruptCurrent(lock);
  changed.notify_all();
  lock.unlock();
  if (thread.joinable())
    thread.join();
}

void Runner::work() {
  std::unique_lock lock(mutex);
  for (;;) {
    changed.wait(lock, [&] { return stopping || !jobs.empty(); });
    if (jobs.empty())
      return;
    std::shared_ptr<Job> job = jobs.front();
    lock.unlock();
    try {
      perform(*job);
    } catch (const std::exception &error) {
      end(*job);
      peer.fail(job->id, {ErrorCode::InternalError, error.what()});
    }
    lock.lock();
    jobs.pop_front();
    changed.notify_all();
  }
}

void Runner::end(Job &job) {
  if (job.isOver.exchange(true))
    return;
  job.progress->end();
  if (!job.command.format)
    post([key =
              std::array<std::string, 3>{job.uri, job.function, job.command.name}](Editor &editor) {
      editor.running.erase(editor.running.find(key));
      refreshLenses(editor);
    });
}

void Runner::perform(Job &job) {
  job.progress->begin();
  if (!job.cancelled)
    job.execute();
  end(job);
  if (job.isWithdrawn)
    return peer.fail(job.id, {ErrorCode::RequestCancelled, "cancelled"});
  if (job.cancelled)
    return peer.reply(job.id, {{"ok", false}, {"stopped", true}, {"output", job.output}});

  post([uri = job.uri, revision = job.revision, findings = job.findings,
        isListing = job.command.format != nullptr](Editor &editor) {
    auto entry = editor.documents.find(uri);
    if (entry == editor.documents.end() || entry->second.revision != revision)
      return;
    (isListing ? entry->second.listingFindings : entry->second.runFindings) = findings;
    entry->second.needsPublishing = true;
  });
  if (!job.command.format || !job.succeeded) {
    if (!job.output.empty())
      peer.log(MessageType::Info, job.output);
    // A listing that follows its source fails at each half-typed line.
    if (job.showListing || !job.command.format)
      peer.show(job.succeeded ? MessageType::Info : MessageType::Error, summaryOf(job));
    Json outcome{{"ok", job.succeeded}, {"output", job.output}};
    if (!job.succeeded)
      outcome["error"] = summaryOf(job);
    return peer.reply(job.id, outcome);
  }

  if (folder.empty()) {
    std::string pattern = std::filesystem::temp_directory_path() / "heddle-lsp-XXXXXX";
    if (!mkdtemp(pattern.data()))
      throw std::system_error(errno, std::generic_category(), "cannot make " + pattern);
    folder = pattern;
  }
  std::filesystem::path path = folder / pathOf(job.uri).value_or("untitled").stem();
  path += job.command.extension;
  if (!(std::ofstream(path) << job.output << std::flush))
    throw std::runtime_error("cannot write " + path.string());
  if (job.showListing && job.clientOpensFiles)
    peer.request("window/showDocument", {{"uri", uriOf(path)}, {"takeFocus", true}});
  else if (job.showListing)
    peer.show(MessageType::Info, std::string(job.command.title) + ": written to " + path.string());
  peer.reply(job.id, {{"ok", true},
                      {"uri", uriOf(path)},
                      {"text", job.output},
                      {"language", job.command.language}});
}

} // namespace lsp
