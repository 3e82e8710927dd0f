#include "Reports.h"

namespace heddle {

void to_json(Json &json, const SourceRange &range) {
  json = {{"file", range.file},
          {"line", range.begin.line},
          {"column", range.begin.column},
          {"end_line", range.end.line},
          {"end_column", range.end.column}};
}

void to_json(Json &json, const Symbol &symbol) {
  json = {{"name", symbol.name},
          {"kind", symbol.kind},
          {"op", symbol.op},
          {"type", symbol.type},
          {"range", symbol.range}};
}

void to_json(Json &json, const DeviceListing &device) {
  json = {{"name", device.name}, {"description", device.description}, {"target", device.target}};
}

void to_json(Json &json, const KernelProfile &profile) {
  Json lines = Json::array();
  for (const LineProfile &line : profile.lines)
    lines.push_back({{"file", line.file},
                     {"line", line.line},
                     {"instructions", line.instructions},
                     {"active_lanes", line.activeLanes},
                     {"operations", line.operations},
                     {"global_bytes", line.globalBytes},
                     {"shared_bytes", line.sharedBytes},
                     {"sectors_fetched", line.sectorsFetched},
                     {"sectors_needed", line.sectorsNeeded},
                     {"bank_passes", line.bankPasses},
                     {"bank_conflicts", line.bankConflicts}});
  json = {{"kernel", profile.kernel},
          {"site", profile.site},
          {"target", profile.target},
          {"launches", profile.launches},
          {"blocks", profile.blocks},
          {"threads_per_block", profile.threadsPerBlock},
          {"shared_bytes_per_block", profile.sharedBytesPerBlock},
          {"subgroup_size", profile.subgroupSize},
          {"sector_bytes", profile.sectorBytes},
          {"lines", lines},
          {"arithmetic_intensity", profile.arithmeticIntensity},
          {"occupancy", profile.occupancy},
          {"occupancy_limit", profile.occupancyLimit}};
}

void to_json(Json &json, const Timing &timing) {
  Json kernels = Json::array();
  for (const auto &[name, resources] : timing.kernels)
    kernels.push_back({{"name", name},
                       {"registers", resources.registers},
                       {"shared_bytes", resources.sharedBytes}});
  auto [least, lower, median, upper, most] = timing.quartiles;
  json = {{"device", timing.device},
          {"target", timing.target},
          {"repeats", timing.repeats},
          {"median_seconds", median},
          {"lower_quartile_seconds", lower},
          {"upper_quartile_seconds", upper},
          {"min_seconds", least},
          {"max_seconds", most},
          {"kernels", kernels}};
}

void to_json(Json &json, const std::optional<Writer> &writer) {
  if (writer)
    json = {{"kernel", writer->kernel},
            {"block", writer->block},
            {"subgroup", writer->subgroup},
            {"lane", writer->lane},
            {"range", writer->site}};
}

void request::to_json(Json &json, const ReportTiles::Op &op) {
  Json layouts = Json::array(), variants = Json::array();
  for (const std::optional<std::string> &layout : op.layouts)
    layouts.push_back(layout ? Json(*layout) : Json());
  for (const auto &[name, priority, chosen, reason] : op.variants)
    variants.push_back(
        {{"name", name}, {"priority", priority}, {"chosen", chosen}, {"reason", reason}});
  json = {{"op", op.name}, {"range", op.range}, {"layouts", layouts}, {"variants", variants}};
}

void to_json(Json &json, const PassListing &pass) {
  Json options = Json::array();
  for (const auto &[name, summary, values] : pass.options)
    options.push_back({{"name", name}, {"summary", summary}, {"values", values}});
  json = {{"name", pass.name}, {"summary", pass.summary}, {"options", options}};
}

void tile::to_json(Json &json, const VariantListing &variant) {
  json = {{"op", variant.op}, {"name", variant.name}, {"priority", variant.priority}};
}

void tuner::to_json(Json &json, const Listing &listing) {
  Json ops = Json::array();
  for (const TunableOp &op : listing.ops)
    ops.push_back({{"id", op.id},
                   {"op", op.name},
                   {"function", op.function},
                   {"range", op.range},
                   {"has_config", op.hasConfig},
                   {"extents", op.extents},
                   {"operations", std::accumulate(op.extents.begin(), op.extents.end(), 2.0,
                                                  std::multiplies<double>())},
                   {"candidates", op.candidates}});
  json = {{"device", listing.device},
          {"target", listing.target},
          {"estimated", listing.isEstimated},
          {"ops", ops}};
}

void tuner::to_json(Json &json, const Trial &trial) {
  constexpr const char *kStatuses[] = {"ok", "wrong", "failed"};
  json = {{"candidate", trial.candidate}, {"status", kStatuses[int(trial.status)]}};
  if (trial.status == Trial::Status::Ok)
    json["seconds"] = trial.seconds;
  else
    json["message"] = trial.message;
}

void tuner::to_json(Json &json, const Outcome &outcome) {
  json = outcome.listing;
  json["interrupted"] = outcome.isInterrupted;
  for (size_t index = 0; const TunableOp &op : outcome.listing.ops) {
    Json &entry = json["ops"][index++];
    entry.erase("candidates");
    entry["candidate_count"] = op.candidates.size();
    entry["trials"] = outcome.trials.at(op.id);
    entry["winner"] = outcome.winners.contains(op.id) ? Json(outcome.winners.at(op.id)) : Json();
  }
}

heddle_text *capi::jsonText(const Json &json) {
  return new heddle_text{json.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

} // namespace heddle
