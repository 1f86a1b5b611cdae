#include "importer/feed/feed.h"

#include <algorithm>
#include <future>
#include <thread>

#include "importer/feed/operations.h"

namespace onnx2expr {
namespace {

/// Empty at the end. It does not wait for more than one record.
std::vector<importer::Record> next_batch(importer::RecordReader& reader) {
  constexpr std::size_t max_records = 512;
  constexpr std::size_t enough_bytes = 1U << 20U;
  std::vector<importer::Record> batch;
  for (std::size_t bytes = 0; bytes < enough_bytes && batch.size() < max_records;) {
    std::optional<importer::Record> record = reader.next();
    if (!record) break;
    bytes += record->text.size();
    batch.push_back(std::move(*record));
    if (reader.is_idle()) break;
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
    for (const auto count : {&FeedSummary::operations, &FeedSummary::stored,
                             &FeedSummary::unreliable, &FeedSummary::bad})
      total.*count += summary.*count;
    if (options.report) std::ranges::for_each(diagnostics, options.report);
    if (options.progress) options.progress(total);
  };
  for (bool has_more = true; has_more && out;) {
    std::vector<importer::Record> batch = next_batch(reader);
    has_more = !batch.empty();
    pending.push_back(std::async(threads > 1 ? std::launch::async : std::launch::deferred,
                                 &importer::OperationFilter::filter, &filter, std::move(batch)));
    // Nothing is held back while the input is silent.
    while (pending.size() > (has_more && !reader.is_idle() ? threads : 0)) write_oldest();
  }
  return total;
}

}  // namespace onnx2expr
