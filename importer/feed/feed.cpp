#include "importer/feed/feed.h"

#include <algorithm>
#include <future>
#include <thread>

#include "importer/feed/operations.h"

namespace onnx2expr {
namespace {

/// It waits for one record at most, and only if it may.
std::vector<importer::Record> next_batch(importer::RecordReader& reader, bool may_wait) {
  constexpr std::size_t max_records = 512;
  constexpr std::size_t enough_bytes = 1U << 20U;
  std::vector<importer::Record> batch;
  for (std::size_t bytes = 0; bytes < enough_bytes && batch.size() < max_records;) {
    std::optional<importer::Record> record = reader.next(may_wait && batch.empty());
    if (!record) break;
    bytes += record->text.size();
    batch.push_back(std::move(*record));
  }
  return batch;
}

}  // namespace

FeedSummary feed(std::span<const expr::Program> programs, std::istream& in, std::ostream& out,
                 const FeedOptions& options) {
  const importer::OperationFilter filter(programs, options);
  const std::size_t threads =
      options.threads > 0 ? options.threads : std::max(std::thread::hardware_concurrency(), 1U);
  importer::RecordReader reader(*in.rdbuf());
  std::deque<std::future<importer::Filtered>> pending;
  FeedSummary total;
  const auto write_oldest = [&] {
    const auto [lines, summary, diagnostics] = pending.front().get();
    pending.pop_front();
    out << lines << std::flush;
    total.is_cut_short |= summary.is_cut_short;
    for (const auto count : {&FeedSummary::operations, &FeedSummary::stored,
                             &FeedSummary::unreliable, &FeedSummary::bad})
      total.*count += summary.*count;
    if (options.report) std::ranges::for_each(diagnostics, options.report);
    if (options.progress) options.progress(total);
  };
  while (out && !(reader.is_at_end() && pending.empty())) {
    // Nothing is held back while the input is silent.
    std::vector<importer::Record> batch = next_batch(reader, pending.empty());
    const bool is_silent = batch.empty();
    // A thread costs more than one operation takes.
    const auto policy =
        threads > 1 && batch.size() > 1 ? std::launch::async : std::launch::deferred;
    if (!is_silent)
      pending.push_back(
          std::async(policy, &importer::OperationFilter::filter, &filter, std::move(batch)));
    if (!pending.empty() && (is_silent || pending.size() > threads)) write_oldest();
  }
  return total;
}

}  // namespace onnx2expr
