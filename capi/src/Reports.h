// The JSON that heddle.h documents.
#pragma once

#include "Boundary.h"
#include "session/caller/Tuner.h"
#include "session/protocol/ModuleRequests.h"

#include <nlohmann/json.hpp>

namespace heddle {

using Json = nlohmann::json;

void to_json(Json &json, const SourceRange &range);
void to_json(Json &json, const Symbol &symbol);
void to_json(Json &json, const DeviceListing &device);
void to_json(Json &json, const KernelProfile &profile);
void to_json(Json &json, const PassListing &pass);
void to_json(Json &json, const Timing &timing);
void to_json(Json &json, const std::optional<Writer> &writer);

namespace request {
void to_json(Json &json, const ReportTiles::Op &op);
} // namespace request

namespace tile {
void to_json(Json &json, const VariantListing &variant);
} // namespace tile

namespace tuner {
void to_json(Json &json, const Listing &listing);
void to_json(Json &json, const Trial &trial);
void to_json(Json &json, const Outcome &outcome);
} // namespace tuner

namespace capi {
heddle_text *jsonText(const Json &json);
} // namespace capi

} // namespace heddle
