#pragma once

#include <span>

#include "importer/report/reports.h"

/// The sentences and tables of an explanation and a comparison, which the terminal, the summary for
/// a pull request and the page share.
namespace onnx2expr::importer {

/// Its first row is the header. Its first column holds names, and the others mostly numbers.
using TextTable = std::vector<std::vector<std::string>>;

/// Whole sentences, of which the first is the verdict.
std::vector<std::string> findings_of(const Explanation& explanation);
std::vector<std::string> findings_of(const Comparison& comparison);

/// The largest `count`, and then one for all the others.
std::vector<Explanation::Contribution> largest_parts(const Explanation& explanation,
                                                     std::size_t count);
/// With its sign, and its error if it has one.
std::string part_text(const Explanation::Contribution& part);

TextTable measures_of(const Comparison& comparison);
/// A row for each of these features or queries.
TextTable feature_table(std::span<const Comparison::Feature> features);
TextTable query_table(const Comparison& comparison, std::size_t count);

/// A name from the user's files, on one line and of a length that a table can hold.
std::string shown(const std::string& name);

}  // namespace onnx2expr::importer
