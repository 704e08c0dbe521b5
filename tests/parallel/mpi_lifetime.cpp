// Runs under `mpirun -n 2`. MPI starts once in a process, so each story is a run of its own, named by the argument.
// mpirun fails if a rank exits without having ended MPI.
#include <mpi.h>
#include <string>

#include <constgrad/parallel/ranks.hpp>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <thread>

namespace {

namespace cg = constgrad;

std::string_view failing_call;
std::optional<cg::Ranks> global_team;

void check(bool holds, std::string_view what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", std::string(what).c_str());
  std::_Exit(1);
}

void check_throws(std::string_view words, auto action) {
  try {
    action();
  } catch (const std::exception& error) {
    return check(std::string_view(error.what()).find(words) != std::string_view::npos, error.what());
  }
  check(false, words);
}

void use(const cg::Ranks& ranks) {
  float count = 1;
  ranks.sum(std::span(&count, 1));
  std::size_t first = ranks.rank();
  ranks.broadcast(std::span(&first, 1));
  check(count == 2 && first == 0, "a sum and a broadcast");
}

void several_teams() {
  use(cg::Ranks());
  std::optional<cg::Ranks> first(std::in_place);
  const cg::Ranks second;
  first.reset();
  use(second);
  check_throws("MPI_COMM_NULL", [] { use(cg::Ranks({.communicator = MPI_COMM_NULL})); });
  use(cg::Ranks());
}

void outlived_by_global() { use(global_team.emplace()); }

void started_by_user() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SINGLE, &level);
  use(cg::Ranks());
  const cg::Ranks ranks;
  if (level == MPI_THREAD_SINGLE) {
    check(ranks.thread_count() == 1, "one thread by default");
    check_throws("MPI_THREAD_FUNNELED", [] { use(cg::Ranks({.threads = 2})); });
    std::thread([&] { check_throws("only the thread", [&] { use(ranks); }); }).join();
  }
  MPI_Finalize();
  check_throws("finalized", [&] { use(ranks); });
  check_throws("finalized", [] { use(cg::Ranks()); });
}

void failing_calls() {
  for (const std::string_view call : {"MPI_Comm_rank", "MPI_Comm_split_type", "MPI_Allreduce", "MPI_Bcast"}) {
    failing_call = call;
    check_throws(call, [] { use(cg::Ranks()); });
  }
  failing_call = {};
  use(cg::Ranks());
}

void one_rank_throws() {
  try {
    const cg::Ranks ranks;
    if (ranks.rank() == 1) throw std::runtime_error("rank 1 leaves");
    use(ranks);
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
}

void one_rank_exits() {
  const cg::Ranks ranks;
  if (ranks.rank() == 1) {
    std::puts("rank 1 leaves");
    std::exit(1);
  }
  use(ranks);
}

}  // namespace

// Through MPI's profiling interface, these fail on demand as they would under MPI_ERRORS_RETURN.
// NOLINTBEGIN(readability-identifier-naming)
int MPI_Comm_rank(MPI_Comm communicator, int* rank) {
  return failing_call == __func__ ? MPI_ERR_COMM : PMPI_Comm_rank(communicator, rank);
}
int MPI_Comm_split_type(MPI_Comm communicator, int type, int key, MPI_Info info, MPI_Comm* part) {
  return failing_call == __func__ ? MPI_ERR_COMM : PMPI_Comm_split_type(communicator, type, key, info, part);
}
int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op how, MPI_Comm communicator) {
  return failing_call == __func__ ? MPI_ERR_COMM : PMPI_Allreduce(from, to, count, type, how, communicator);
}
int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm communicator) {
  return failing_call == __func__ ? MPI_ERR_COMM : PMPI_Bcast(data, count, type, root, communicator);
}
// NOLINTEND(readability-identifier-naming)

int main(int count, char** arguments) {
  const std::map<std::string_view, void (*)()> stories{
      {"several_teams", several_teams},     {"outlived_by_global", outlived_by_global},
      {"started_by_user", started_by_user}, {"failing_calls", failing_calls},
      {"one_rank_throws", one_rank_throws}, {"one_rank_exits", one_rank_exits}};
  stories.at(count == 2 ? arguments[1] : "")();
}
