#include "server/rpc/routes.h"

namespace qbound {

void AddVersionRoutes(Routes&) {}

}  // namespace qbound
