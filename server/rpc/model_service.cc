#include "server/rpc/routes.h"

namespace qbound {

void AddModelRoutes(Routes&) {}

}  // namespace qbound
