// Random applications, with Vespa's deployment code as the judge of every answer.

#include <iostream>
#include <ranges>

#include "expr/application/change.h"
#include "expr/application/problems.h"
#include "expr/application/resolver.h"
#include "expr/base/files.h"
#include "importer/package/package.h"
#include "tests/random/application.h"
#include "tests/support/application.h"
#include "tests/support/ranking.h"

namespace onnx2expr::test {
namespace {

const Source& two_input_model() {
  static const Source source = model(
      "(float[2] x, float[4] t) => (y) <float[2] a = {1, 10}, float[4] b = {1, -2, 3, 5}> "
      "{ p = MatMul(x, a) q = MatMul(t, b) y = Add(p, q) }");
  return source;
}

const expr::Values& hit_features() {
  static const expr::Values features = values({{"attribute(price)", "1.5"},
                                               {"attribute(stock)", "7"},
                                               {"firstPhase", "11"},
                                               {"attribute(v)", "tensor<float>(x[4]):[1, 2, 3, 4]"},
                                               {"attribute(w)", "tensor(y[4]):[0.5, -1, 2, 1]"},
                                               {"query(q)", "tensor<float>(x[4]):[2, 0, 1, 3]"}});
  return features;
}

class ApplicationTrial {
 public:
  explicit ApplicationTrial(unsigned seed) : generated_(seed), options_(generated_.options) {
    for (const TemporaryFolder* folder : {&before_, &after_}) {
      write_application(*folder, {});
      fs::remove(folder->path() / "schemas/doc.sd");
      for (const auto& [path, text] : generated_.files) folder->write(path, text);
    }
  }

  std::string description() const {
    std::string text =
        fmt::format("x={} t={} into={} inherits={} phase={} exposed={}\n",
                    options_.bindings.at("x"), generated_.vector, options_.into, options_.inherits,
                    options_.phase ? to_string(*options_.phase) : "", options_.exposed);
    for (const auto& [path, content] : generated_.files)
      text += fmt::format("== {}\n{}\n", path, content);
    return text;
  }

  /// Returns what became of it.
  std::string run() {
    const bool is_valid = check_reading();
    try {
      options_.schema = read_schema(after_.path(), "doc");
      const expr::Program program = convert(two_input_model(), options_).program;
      const PackagedModel packaged{&program, {after_.path(), "doc"}};
      const PackageUpdate update = update_package({&packaged, 1}, UpdateMode::write);
      if (!is_valid) return check_fault_elsewhere(update);
      check_accepted(program);
      check_removal();
      return "served";
    } catch (const Error& error) {
      INFO(error.what());
      CHECK(error.fault() == Fault::usage);
      for (const auto& [path, text] : generated_.files)
        CHECK(read_file(after_.path() / path) == text);
      if (!is_valid) return "refused, with a fault from before";
      return check_refused(error.what());
    }
  }

 private:
  void check_removal() const {
    const Finished removed = shell("onnx2expr remove m -o . --schema doc", after_.path());
    INFO(removed.err);
    // Some applications call the model before it is there.
    if (has(removed.err, "is still in use") &&
        std::ranges::any_of(generated_.files, [](const auto& file) {
          return has(file.second, "m_rank_score") || has(file.second, "inherits m");
        }))
      return;
    CHECK(removed.status == 0);
    for (const auto& [path, text] : generated_.files)
      CHECK(read_file(after_.path() / path) == text);
  }

  static Verdict deploy(const TemporaryFolder& package, const std::string& profile) {
    return ask_vespa({.root = package.path(), .profile = profile, .schema = "doc"});
  }

  /// The real backend's verifier judges the whole schema, and the imitation of it one profile.
  static std::string objection_to(const TemporaryFolder& package, const Verdict& verdict) {
    return has_real_backend() ? Deployed(package.path(), "doc").objection_of_backend()
                              : backend_objection(verdict);
  }

  /// Our check finds a fault just where Vespa does, and else the same types. Returns whether it
  /// deploys.
  bool check_reading() const {
    const expr::Application application(expr::Sources::read(before_.path()));
    std::vector<expr::Problem> problems;
    for (const auto& [name, schema] : application.schemas())
      std::ranges::copy(problems_of(schema), std::back_inserter(problems));
    for (const expr::Profile& profile : application.profiles())
      std::ranges::copy(problems_of(application, profile), std::back_inserter(problems));
    INFO((problems.empty() ? "" : problems[0].what()));
    for (const expr::Profile& profile : application.profiles()) {
      if (profile.statement == nullptr || profile.schema->name != "doc") continue;
      const Verdict verdict = deploy(before_, profile.name);
      INFO(profile.name << ": " << verdict.error);
      if (!verdict.error.empty() || !objection_to(before_, verdict).empty()) {
        CHECK(!problems.empty());
        return false;
      }
      for (const std::string& name : names_of(profile.visible(), expr::Part::function)) {
        if (name == "scale" || !problems.empty()) continue;
        const auto type = verdict.properties.find("rankingExpression(" + name + ").type");
        // Vespa records one type for an inherited function: that of the last profile that it
        // checks.
        std::set<std::string> ours;
        for (const expr::Profile* each : application.descendants(
                 *application.resolver(profile).find(expr::Part::function, name)->owner))
          ours.insert(application.resolver(*each).meaning(name).type.value().to_string());
        CHECK(ours.contains(type == verdict.properties.end() ? "double" : type->second));
      }
    }
    // The judge shows only the profiles of one schema to the backend's check.
    CHECK(std::ranges::all_of(problems, [](const expr::Problem& problem) {
      return problem.path == "schemas/base.sd" || problem.path.ends_with(".expression");
    }));
    return problems.empty();
  }

  bool is_rejected(const expr::Profile* profile) const {
    const Verdict verdict = deploy(after_, profile->name);
    return !verdict.error.empty() || !objection_to(after_, verdict).empty();
  }

  std::string check_fault_elsewhere(const PackageUpdate& update) const {
    const auto warns = [](const Diagnostic& remark) {
      return has(remark.message, "may not deploy");
    };
    if (std::ranges::any_of(update.remarks, warns)) return "written, with a fault elsewhere";
    const expr::Application application(expr::Sources::read(after_.path()));
    for (const expr::Profile* profile : application.schema("doc").reachable_profiles())
      CHECK(!is_rejected(profile));
    return "written, in the place of a fault";
  }

  /// The model's score on what the bound features were before the change.
  double expected_score(const std::vector<std::string>& parents,
                        const expr::Values& features) const {
    // Of two hits, this one has the higher price and the larger stock.
    const std::string& second = generated_.row[1];
    const std::string x1 = second.starts_with("normalize")    ? "1"
                           : second.starts_with("reciprocal") ? "1 / 61"
                                                              : second;
    const TemporaryFolder probed;
    fs::copy(before_.path(), probed.path(), fs::copy_options::recursive);
    const std::string probes = fmt::format(
        "function x0() {{ expression: {} }}\nfunction x1() {{ expression: {} }}\nfunction t() {{ "
        "expression: {} }}\n"
        "inputs {{ query(q) tensor<float>(x[4]) }}\n",
        generated_.row[0], x1, generated_.vector);
    const std::string& into = options_.into;
    for (auto [path, text] : generated_.files) {
      const std::size_t start = text.find("rank-profile " + into.substr(into.rfind('.') + 1) + ' ');
      if (into.empty() || start == std::string::npos) continue;
      const std::string own = text.substr(start, text.find("rank-profile", start + 1) - start);
      const bool declares = has(own, "query(q) tensor");
      probed.write(path, text.insert(text.find('\n', start) + 1,
                                     declares ? probes.substr(0, probes.find("inputs")) : probes));
    }
    if (into.empty()) {
      probed.write(
          "schemas/doc/probe.profile",
          fmt::format("rank-profile probe {}{} {{\n{}first-phase {{ expression: 0 }} second-phase "
                      "{{ expression: 0 }} "
                      "global-phase {{ expression: 0 }} match-features {{}} }}",
                      parents.empty() ? "" : "inherits ", fmt::join(parents, ", "), probes));
    }
    const Verdict probe = ask_vespa({.root = probed.path(),
                                     .profile = into.empty() ? "probe" : into,
                                     .functions = {"x0", "x1", "t"},
                                     .rows = {features},
                                     .unsent = true,
                                     .schema = "doc"});
    REQUIRE(probe.error == "");
    const std::vector<double>& t = probe.rows[0].at("t").cells;
    return probe.rows[0].at("x0").cells[0] + (10 * probe.rows[0].at("x1").cells[0]) + t[0] -
           (2 * t[1]) + (3 * t[2]) + (5 * t[3]);
  }

  /// The score of a hit after all phases, and in the global phase of a child that is added later.
  void check_scores(const std::string& ranking, expr::Values hit, double expected,
                    Phase phase) const {
    const TemporaryFolder grown;
    fs::copy(after_.path(), grown.path(), fs::copy_options::recursive);
    // Vespa cannot parse a parent that has both a dot and a dash in its name.
    const bool has_child = !has(ranking, ".") || !has(ranking, "-");
    if (has_child)
      grown.write("schemas/doc/later.profile",
                  fmt::format("rank-profile later inherits {} {{ global-phase {{ expression: "
                              "{}\nrerank-count: 9 }} }}",
                              ranking, generated_.later_child));
    if (phase == Phase::first) hit.erase("firstPhase");
    expr::Values other = hit;
    other["attribute(price)"] = other["attribute(stock)"] = expr::Tensor::scalar(1);
    const Deployed deployed(grown.path(), "doc");
    const auto check = [&](const std::string& profile, double wanted) {
      const double score = deployed.rank(profile, {hit, other})[0];
      CAPTURE(profile, score, wanted);
      CHECK(std::fabs(score - wanted) <= 1e-5 * (1 + std::fabs(wanted)));
    };
    if (has_child) check("later", 3 * expected);
    const auto has_phase = [&](const char* name) {
      return deploy(after_, ranking).properties.contains(fmt::format("vespa.rank.{}phase", name));
    };
    if (phase == Phase::global || (phase != Phase::none && !has_phase("global") &&
                                   (phase == Phase::second || !has_phase("second"))))
      check(ranking, expected);
  }

  void check_accepted(const expr::Program& program) {
    INFO(shell("tail -n +1 $(grep -rlE 'inherits m\\b|rank-profile m ' .)", after_.path()).out);
    const bool is_into = !options_.into.empty();
    const std::string ranking = is_into ? options_.into : "m";
    expr::Values features = hit_features();
    // With no profile named, a default may come from any.
    if (!is_into && options_.inherits.empty())
      features.merge(values({{"query(a)", "2"}, {"query(b)", "9"}}));
    // An input that no profile declares has the model's own type.
    expr::Values sent = features;
    for (const expr::Feature& feature : program.features) {
      if (feature.name == "query(q)") sent.at(feature.name).type = feature.type;
    }
    const Verdict verdict = deploy(after_, ranking);
    REQUIRE(verdict.error == "");
    CHECK(objection_to(after_, verdict) == "");
    if (is_into) CHECK(backend_objection(deploy(after_, "m")) == "");
    check_scores(ranking, sent, expected_score(program.inherits, features), program.phase);
    const std::string phase = fmt::format("vespa.rank.{}phase", to_string(program.phase));
    if (program.phase != Phase::none)
      CHECK(verdict.properties.at(phase) == "rankingExpression(m_rank_score)");
    if (!options_.exposed.empty()) CHECK_HAS(verdict.properties.at("vespa.match.feature"), "m_y");
    if (is_into || program.inherits.size() == 1)
      check_kept(deploy(before_, is_into ? ranking : program.inherits[0]), verdict, program.phase);

    options_.schema = read_schema(after_.path(), "doc");
    CHECK(check_package(convert(two_input_model(), options_).program, {after_.path(), "doc"})
              .empty());
  }

  /// All that the backend got for the user's profile it still gets, but for the phase that was set.
  static void check_kept(const Verdict& before, const Verdict& after, Phase phase) {
    const std::string replaced = fmt::format("{}phase", to_string(phase));
    for (const auto& [key, value] : before.properties) {
      // A global phase adds to the match features whatever it reads.
      const bool is_of_phase = (has(key, replaced) && !has(key, "rerank")) || has(key, "@") ||
                               key == "vespa.feature.rename" ||
                               (before.properties.contains("vespa.rank.globalphase") &&
                                (has(key, "match") || key.starts_with("vespa.type.feature.")));
      if (is_of_phase) continue;
      CAPTURE(key, value);
      REQUIRE(after.properties.contains(key));
      for (const auto word : std::views::split(value, ' '))
        CHECK_HAS(after.properties.at(key), std::string_view(word.begin(), word.end()));
      if (key != "vespa.match.feature") CHECK(after.properties.at(key).size() == value.size());
    }
  }

  /// Unless we ask for a choice, Vespa must reject the same change when it is made regardless.
  std::string check_refused(const std::string& message) {
    for (const char* question :
         {"profiles have '", "different defaults", "to let the model decide"}) {
      if (has(message, question)) return "asked";
    }
    Options unchecked = options_;
    unchecked.schema.reset();
    unchecked.phase = Phase::none;
    for (const std::string& feature : {generated_.row[0], generated_.row[1], generated_.vector})
      unchecked.types[feature] = type_in_random_application(feature);
    if (options_.into.empty() && options_.inherits.empty()) {
      try {
        unchecked.inherits = convert(two_input_model(), options_).program.inherits;
      } catch (const Error&) {
        if (has(message, "cannot inherit both")) return "refused, for want of one parent";
      }
    }
    expr::Program program = convert(two_input_model(), unchecked).program;
    program.phase = options_.wanted_phase();
    expr::Change change(
        std::make_shared<const expr::Application>(expr::Sources::read(after_.path())));
    change.add(program, "doc", ConstantFormat::json, false);
    for (const expr::PackageFile& file : change.files()) {
      std::ostringstream text;
      file.write(text);
      after_.write(file.path, text.view());
    }
    const expr::Application& application = *change.application();
    const auto below = application.descendants(*application.schema("doc").find_profile("m"));
    if (std::ranges::any_of(below,
                            [&](const expr::Profile* profile) { return is_rejected(profile); }))
      return "refused, as by Vespa";
    // Java does not check the cells of a literal, which the backend does.
    const bool has_tensor_in_row =
        std::ranges::any_of(application.profiles(), [&](const expr::Profile& profile) {
          const Verdict verdict = deploy(after_, profile.name);
          return std::ranges::any_of(generated_.row, [&](const std::string& feature) {
            return verdict.properties.contains("rankingExpression(" + feature + ").type");
          });
        });
    if (has_tensor_in_row && has(message, " tensor")) return "refused, for a tensor in a row";
    // Java takes an unknown name for a number, and looks for none in the cells of a literal. The
    // backend looks only at what a phase reads.
    const bool lacks_name = has(message, "is neither a function") ||
                            has(message, "has no attribute(") || has(message, ") is not defined");
    const std::string ranking = options_.into.empty() ? "m" : options_.into;
    if (lacks_name && has_real_backend()) {
      after_.write(
          "schemas/doc/user.profile",
          fmt::format("rank-profile user inherits {} {{ summary-features: m_rank_score\n}}",
                      ranking));
      CHECK(Deployed(after_.path(), "doc").objection_of_backend() != "");
    } else if (lacks_name) {
      const Verdict verdict = ask_vespa({.root = after_.path(),
                                         .profile = ranking,
                                         .functions = {"m_rank_score"},
                                         .rows = {hit_features()},
                                         .unsent = true,
                                         .schema = "doc"});
      CHECK((verdict.error.empty()
                 ? !(verdict.rows[0].at("m_rank_score").cells[0] > expr::invalid_score)
                 : has(verdict.error, "IllegalArgumentException: no ")));
    }
    if (lacks_name) return "refused, for a name that has no value";
    FAIL_CHECK("Vespa deploys the change that we refused");
    return "refused wrongly";
  }

  RandomApplication generated_;
  Options options_;
  TemporaryFolder before_;
  TemporaryFolder after_;
};

}  // namespace

TEST_CASE("A change to a random application is accepted just when Vespa deploys it",
          "[applications]") {
  const auto first = static_cast<unsigned>(std::stoul(setting("RANDOM_FIRST", "0")));
  const auto count = static_cast<unsigned>(
      std::stoul(setting("RANDOM_APPLICATIONS", is_sanitized ? "40" : "300")));
  std::map<std::string, unsigned> outcomes;
  for (unsigned seed = first; seed < first + count; ++seed) {
    ApplicationTrial trial(seed);
    CAPTURE(seed);
    INFO(trial.description());
    CHECK_NOTHROW(++outcomes[trial.run()]);
  }
  std::cout << fmt::format("random applications: {}\n", outcomes);
  CHECK(outcomes["served"] >= count / 4);
}

}  // namespace onnx2expr::test
