// papers REQUEST: runs one experiment. The request and the result are JSON.
#include <iostream>

#include "tests/bench/papers/trial.h"

int main(int argc, char** argv) try {
  using namespace qbound::papers;
  if (argc != 2) throw std::invalid_argument("use ./run reproduce");
  const Json request = Json::parse(argv[1]);
  const std::map<std::string, Json (*)(const Json&)> experiments{
      {"bounds", NarrowBounds}, {"steer", Steer}, {"values", MapValues}, {"balance", Balance}};
  std::cout << experiments.at(request.at("experiment"))(request) << '\n';
} catch (const std::exception& error) {
  std::cerr << "papers: " << error.what() << '\n';
  return 1;
}
