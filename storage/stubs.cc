#include "storage/stubs.h"

#include <sqlite3.h>

namespace qbound::storage {
namespace {

Batch ParseStub(SQLite::Statement& row) {
  Batch stub;
  if (!ParseChecked(row, 1, 0, stub) || stub.client_id() != row.getColumn(0).getString()) {
    throw SQLite::Exception("the record of dropped batches is damaged", SQLITE_CORRUPT);
  }
  return stub;
}

}  // namespace

Batch OriginAt(uint64_t position) {
  Batch origin;
  origin.set_first(position);
  return origin;
}

Batch ReadStub(SQLite::Database& log, const std::string& client) {
  SQLite::Statement row(log, "SELECT * FROM stubs WHERE client = ?");
  row.bind(1, client);
  if (row.executeStep()) return ParseStub(row);
  Batch none;
  none.set_client_id(client);
  return none;
}

std::vector<Batch> ReadStubs(SQLite::Database& log) {
  std::vector<Batch> stubs;
  SQLite::Statement rows(log, "SELECT * FROM stubs ORDER BY client");
  while (rows.executeStep()) stubs.push_back(ParseStub(rows));
  return stubs;
}

void WriteStub(SQLite::Database& log, const Batch& stub) {
  const std::string bytes = stub.SerializeAsString();
  SQLite::Statement write(log, "REPLACE INTO stubs VALUES (?, ?, ?)");
  write.bind(1, stub.client_id());
  BindChecked(write, 2, bytes, 0);
  write.exec();
}

}  // namespace qbound::storage
