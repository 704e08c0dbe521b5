// What every example's `main` does: read the flags, run, and turn an exception into a message.
#pragma once

#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

namespace example {

template <class Body>
int run(CLI::App& app, int argc, char** argv, Body body) {
  try {
    app.parse(argc, argv);
    body();
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace example
