// Prints the stores of the server that its argument names.
#include <iostream>

#include "client/client.h"
#include "client/controller.h"
#include "client/writer.h"

int main(int, char** argv) {
  const auto client = qbound::client::Client::Connect({.address = argv[1]});
  const auto listed = client.ok() ? client->ListStores({}) : client.status();
  if (!listed.ok()) {
    std::cerr << listed.status() << '\n';
    return 1;
  }
  for (const auto& store : listed->stores()) std::cout << store.name() << '\n';
}
