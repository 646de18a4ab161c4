#pragma once

#include "qbound/v1/version.pb.h"
#include "server/store/store.h"

namespace qbound {

absl::Status CompareVersions(Store& store, const v1::CompareVersionsRequest& request,
                             const Cancelled& cancelled, v1::CompareVersionsResponse& reply);

}  // namespace qbound
