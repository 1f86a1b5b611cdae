import ai.vespa.models.evaluation.ModelsEvaluator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.yahoo.io.IOUtils;
import com.yahoo.tensor.Tensor;
import com.yahoo.vespa.model.container.ml.ModelsEvaluatorTester;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.logging.LogManager;

/**
 * Deploys packages and evaluates their functions with Vespa's own code. It reads one JSON request
 * a line from standard input, and answers each with one line.
 *
 * <p>A request has the package's "root", a "profile", the "functions" to evaluate, and "rows" of
 * feature values. With "unsent", a scalar query input that a row lacks has its default. With
 * "schema", the profile is in that one and not the first. With "stateless", the profile is a model
 * under models/. With "query", the answer also has the rank properties of that request. With
 * "again", the package is the last one and is not deployed anew.
 *
 * <p>With "backend", the answer has all that a content node is given. With "hits", it has their
 * "relevances" after the profile's global phase.
 */
public final class Judge {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final long CONTAINER_STACK_BYTES = 512 * 1024;

  private static Deployment deployment;

  public static void main(String[] arguments) throws Exception {
    LogManager.getLogManager().reset();
    var answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Path scratch = Files.createTempDirectory("judge");
    Runtime.getRuntime().addShutdownHook(
        new Thread(() -> IOUtils.recursiveDeleteDir(scratch.toFile())));
    for (String line; (line = requests.readLine()) != null;) {
      ObjectNode answer = JSON.createObjectNode();
      try {
        judge(JSON.readTree(line), scratch, answer);
      } catch (Exception | StackOverflowError failure) {
        answer.put("error", describe(failure));
      }
      answers.println(answer);
    }
    System.exit(0); // Vespa leaves threads running.
  }

  private static void judge(JsonNode request, Path scratch, ObjectNode answer) throws Exception {
    Path root = Path.of(request.get("root").asText());
    ModelsEvaluator evaluator;
    Map<String, String> defaults = new HashMap<>();
    if (request.path("stateless").asBoolean()) {
      evaluator = ModelsEvaluatorTester.create(root.resolve("models").toString());
    } else {
      if (!request.path("again").asBoolean()) {
        deployment = null;
        IOUtils.recursiveDeleteDir(scratch.toFile());
        Files.createDirectories(scratch);
        deployment = new Deployment(root, request.path("schema").asText(), scratch);
      }
      answer.putPOJO("warnings", deployment.warnings);
      defaults.putAll(deployment.properties(request.get("profile").asText()));
      answer.putPOJO("properties", defaults);
      if (request.has("query")) {
        var properties = answer.putObject("query");
        deployment.rankProperties(request.get("query").asText())
            .forEach((name, values) -> properties.put(name, values.get(0).toString()));
      }
      if (request.path("backend").asBoolean())
        answer.set("backend", BackendConfig.of(deployment));
      if (request.has("hits"))
        answer.putPOJO("relevances", inContainer(() -> GlobalPhase.rank(deployment, request)));
      if (request.get("functions").isEmpty())
        return;
      var types = new HashMap<String, String>();
      request.path("rows").path(0).fields().forEachRemaining(feature -> {
        if (feature.getKey().startsWith("tensorFrom"))
          types.put(feature.getKey(), feature.getValue().get("type").asText());
      });
      // Loading many profiles at once takes quadratic time.
      evaluator = deployment.evaluator(
          request.path("again").asBoolean() ? request.get("profile").asText() : null, types);
    }
    answer.set("rows", inContainer(() -> evaluate(evaluator, defaults, request)));
  }

  /** Runs the work on a stack of the container's size. */
  private static <T> T inContainer(Callable<T> work) throws Exception {
    var task = new FutureTask<>(work);
    new Thread(null, task, "container", CONTAINER_STACK_BYTES).start();
    return task.get();
  }

  private static JsonNode evaluate(
      ModelsEvaluator models, Map<String, String> defaults, JsonNode request) {
    var rows = JSON.createArrayNode();
    for (JsonNode features : request.get("rows")) {
      var results = rows.addObject();
      for (JsonNode function : request.get("functions")) {
        var evaluator = models.evaluatorOf(request.get("profile").asText(), function.asText());
        for (String argument : evaluator.function().arguments()) {
          if (features.has(argument))
            evaluator.bind(argument, Tensors.read(features.get(argument)));
          else if (request.path("unsent").asBoolean() && argument.startsWith("query("))
            // Of two defaults, the backend takes the first.
            evaluator.bind(argument, valueOfDefault(defaults.getOrDefault(argument, "0")));
          else
            throw new IllegalArgumentException("no " + argument);
        }
        Tensors.write(evaluator.evaluate(), results.putObject(function.asText()));
      }
    }
    return rows;
  }

  private static Tensor valueOfDefault(String text) {
    if (text.startsWith("tensor"))
      return Tensor.from(text);
    String first = text.split(" ")[0];
    // The backend hashes a text that is no number.
    return Tensor.from(Character.isLetter(first.charAt(0))
            ? new com.yahoo.searchlib.rankingexpression.evaluation.StringValue(first).asDouble()
            : Double.parseDouble(first));
  }

  private static String describe(Throwable failure) {
    var text = new StringBuilder();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      String line = cause.toString();
      text.append(line, 0, Math.min(line.length(), 600)).append('\n');
    }
    return text.toString();
  }
}
