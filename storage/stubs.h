#pragma once

#include <vector>

#include "qbound/stored/v1/stored.pb.h"
#include "storage/database.h"

// What a log remembers of the batches that it has dropped: a stub for each client, so that a repeat
// still counts once, and one without a client, which says where the log begins. These functions
// throw as SQLiteCpp does, also for a damaged stub.

namespace qbound::storage {

using Batch = stored::v1::Batch;

inline bool IsStub(const Batch& batch) { return batch.count() == 0; }

// The stub that says that a log begins at `position`.
Batch OriginAt(uint64_t position);

// One with the sequence 0 and the position 0 if nothing of that client was dropped.
Batch ReadStub(SQLite::Database& log, const std::string& client);
// The origin comes first.
std::vector<Batch> ReadStubs(SQLite::Database& log);
void WriteStub(SQLite::Database& log, const Batch& stub);

}  // namespace qbound::storage
