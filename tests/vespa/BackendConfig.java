import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.yahoo.io.GrowableByteBuffer;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import com.yahoo.tensor.serialization.JsonFormat;
import com.yahoo.tensor.serialization.TypedBinaryFormat;
import com.yahoo.vespa.config.search.AttributesConfig;
import com.yahoo.vespa.config.search.IndexschemaConfig;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Optional;

/** What deployment gives a content node for ranking, as the JSON that docs/testing.md describes. */
final class BackendConfig {
  private static final long MAX_BYTES_OF_LISTED_CONSTANT = 1 << 20;

  static ObjectNode of(Deployment deployment) throws IOException {
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    addFields(deployment, json);
    addFiles(deployment, json);
    var profiles = json.putObject("profiles");
    for (var profile : deployment.profiles.rankprofile()) {
      var properties = profiles.putArray(profile.name());
      for (var property : profile.fef().property())
        properties.addArray().add(property.name()).add(property.value());
    }
    return json;
  }

  private static void addFields(Deployment deployment, ObjectNode json) {
    var derived = deployment.database.getDerivedConfiguration();
    var attributesConfig = new AttributesConfig.Builder();
    derived.getConfig(attributesConfig);
    var attributes = json.putArray("attributes");
    for (var attribute : attributesConfig.build().attribute()) {
      attributes.addObject()
          .put("name", attribute.name())
          .put("type", attribute.datatype().name())
          .put("collection", attribute.collectiontype().name())
          .put("tensor", attribute.tensortype());
    }
    var indexesConfig = new IndexschemaConfig.Builder();
    derived.getIndexSchema().getConfig(indexesConfig);
    var indexes = json.putArray("indexes");
    for (var index : indexesConfig.build().indexfield())
      indexes.addObject()
          .put("name", index.name())
          .put("collection", index.collectiontype().name());
  }

  private static void addFiles(Deployment deployment, ObjectNode json) throws IOException {
    var constants = json.putArray("constants");
    for (var constant : deployment.constants().constant()) {
      File file = deployment.files.get(constant.fileref().value());
      var entry = constants.addObject().put("name", constant.name()).put("type", constant.type());
      entry.put("path", file.getAbsolutePath());
      if (file.length() <= MAX_BYTES_OF_LISTED_CONSTANT)
        Tensors.write(read(file, TensorType.fromSpec(constant.type())), entry.putObject("value"));
    }
    var expressions = json.putObject("expressions");
    for (var expression : deployment.expressions().expression())
      expressions.put(expression.name(), deployment.textOfExpression(expression.name()));
    var models = json.putArray("models");
    for (var model : deployment.models().model()) {
      var entry = models.addObject().put("name", model.name());
      entry.put("path", deployment.files.get(model.fileref().value()).getAbsolutePath());
      var inputs = entry.putObject("inputs");
      model.input().forEach(input -> inputs.put(input.name(), input.source()));
      var outputs = entry.putObject("outputs");
      model.output().forEach(output -> outputs.put(output.name(), output.as()));
    }
  }

  private static Tensor read(File file, TensorType type) throws IOException {
    byte[] bytes = Files.readAllBytes(file.toPath());
    return file.getName().endsWith(".tbf")
        ? TypedBinaryFormat.decode(Optional.of(type), GrowableByteBuffer.wrap(bytes))
        : JsonFormat.decode(type, bytes);
  }
}
