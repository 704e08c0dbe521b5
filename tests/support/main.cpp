// Catch2 2 ships no main function.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
