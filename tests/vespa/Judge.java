import ai.vespa.models.evaluation.ModelsEvaluator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.yahoo.io.IOUtils;
import com.yahoo.tensor.IndexedTensor;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import com.yahoo.vespa.model.container.ml.ModelsEvaluatorTester;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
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
    var task = new FutureTask<Void>(() -> evaluate(evaluator, defaults, request, answer), null);
    new Thread(null, task, "container", CONTAINER_STACK_BYTES).start();
    task.get();
  }

  private static void evaluate(
      ModelsEvaluator models, Map<String, String> defaults, JsonNode request, ObjectNode answer) {
    var rows = answer.putArray("rows");
    for (JsonNode features : request.get("rows")) {
      var results = rows.addObject();
      for (JsonNode function : request.get("functions")) {
        var evaluator = models.evaluatorOf(request.get("profile").asText(), function.asText());
        for (String argument : evaluator.function().arguments()) {
          if (features.has(argument))
            evaluator.bind(argument, toTensor(features.get(argument)));
          else if (request.path("unsent").asBoolean() && argument.startsWith("query("))
            // Of two defaults, the backend takes the first.
            evaluator.bind(argument,
                Tensor.from(
                    Double.parseDouble(defaults.getOrDefault(argument, "0").split(" ")[0])));
          else
            throw new IllegalArgumentException("no " + argument);
        }
        write(evaluator.evaluate(), results.putObject(function.asText()));
      }
    }
  }

  private static Tensor toTensor(JsonNode json) {
    String spec = json.get("type").asText();
    TensorType type = spec.equals("double") ? TensorType.empty : TensorType.fromSpec(spec);
    var builder = Tensor.Builder.of(type);
    long position = 0;
    for (JsonNode value : json.get("cells")) {
      var cell = builder.cell();
      long rest = position++;
      for (int i = type.rank() - 1; i >= 0; i--) {
        var dimension = type.dimensions().get(i);
        if (dimension.isMapped())
          continue;
        cell.label(dimension.name(), rest % dimension.size().get());
        rest /= dimension.size().get();
      }
      int next = 0;
      for (var dimension : type.mappedSubtype().dimensions()) {
        cell.label(dimension.name(), json.get("labels").get((int) rest).get(next++).asText());
      }
      cell.value(value.asDouble());
    }
    return builder.build();
  }

  private static void write(Tensor tensor, ObjectNode json) {
    json.put("type", tensor.type().toString());
    var cells = json.putArray("cells");
    if (tensor instanceof IndexedTensor dense) {
      for (long i = 0; i < dense.size(); i++) cells.add(dense.get(i));
    } else {
      tensor.valueIterator().forEachRemaining(cells::add);
    }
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
