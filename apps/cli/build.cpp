#include <algorithm>
#include <atomic>
#include <set>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "apps/cli/project.h"

namespace onnx2expr::cli {
namespace {

/// Two models of one name would overwrite each other.
void check_names(const std::filesystem::path& project, const std::vector<Job>& jobs) {
  std::set<std::tuple<std::filesystem::path, std::string, std::string>> targets;
  for (const Job& job : jobs) {
    const std::string name = profile_name(Source(job.model), job.options);
    if (targets
            .emplace(std::filesystem::weakly_canonical(job.destination.root),
                     job.destination.schema, name)
            .second)
      continue;
    throw Error(Fault::usage, project.string(),
                fmt::format("two models would both be called '{}'", name), "give each a 'name'");
  }
}

int build_one(const Job& job, bool verify_first, Reporter& reporter) {
  try {
    std::ostringstream summary;
    if (verify_first && run_verify(job, reporter, summary) != 0) return found_difference;
    return run_convert(job, reporter);
  } catch (const Error& error) {
    return reporter.fail(error);
  } catch (const std::filesystem::filesystem_error& error) {
    return reporter.fail({Fault::output, error.path1().string(), error.code().message()});
  }
}

}  // namespace

int run_build(const Invocation& invocation, Reporter& reporter) {
  const std::filesystem::path project =
      invocation.job.model.empty() ? default_project : std::filesystem::path(invocation.job.model);
  std::vector<Job> jobs = read_project(project);
  check_names(project, jobs);
  std::vector<int> statuses(jobs.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < jobs.size(); i = next++) {
      jobs[i].check |= invocation.job.check;
      reporter.progress(fmt::format("[{}/{}] {}", i + 1, jobs.size(), jobs[i].model));
      statuses[i] = build_one(jobs[i], invocation.verify, reporter);
    }
  };
  std::vector<std::jthread> workers;
  while (workers.size() <
         std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, jobs.size()))
    workers.emplace_back(work);
  workers.clear();
  return std::ranges::max(statuses);
}

}  // namespace onnx2expr::cli
