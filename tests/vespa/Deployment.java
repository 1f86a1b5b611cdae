import ai.vespa.models.evaluation.ModelsEvaluator;
import ai.vespa.rankingexpression.importer.lightgbm.LightGBMImporter;
import ai.vespa.rankingexpression.importer.onnx.OnnxImporter;
import ai.vespa.rankingexpression.importer.xgboost.XGBoostImporter;
import com.yahoo.config.FileReference;
import com.yahoo.config.model.NullConfigModelRegistry;
import com.yahoo.config.model.api.ValidationParameters;
import com.yahoo.config.model.application.provider.FilesApplicationPackage;
import com.yahoo.config.model.application.provider.MockFileRegistry;
import com.yahoo.config.model.deploy.DeployState;
import com.yahoo.config.model.deploy.TestProperties;
import com.yahoo.container.QrSearchersConfig;
import com.yahoo.filedistribution.fileacquirer.MockFileAcquirer;
import com.yahoo.search.Query;
import com.yahoo.search.config.SchemaInfoConfig;
import com.yahoo.search.schema.SchemaInfo;
import com.yahoo.vespa.config.search.RankProfilesConfig;
import com.yahoo.vespa.config.search.core.OnnxModelsConfig;
import com.yahoo.vespa.config.search.core.RankingConstantsConfig;
import com.yahoo.vespa.config.search.core.RankingExpressionsConfig;
import com.yahoo.vespa.model.VespaModel;
import com.yahoo.vespa.model.application.validation.Validation;
import com.yahoo.vespa.model.search.DocumentDatabase;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.logging.Level;
import net.jpountz.lz4.LZ4FrameOutputStream;

/** An application package after Vespa's config model has validated and rewritten it. */
final class Deployment {
  final List<String> warnings = new ArrayList<>();

  final Map<String, File> files = new HashMap<>();
  final DocumentDatabase database;
  final RankProfilesConfig profiles;

  private final Map<String, String> blobs = new HashMap<>();

  /** `schema` may be empty for the first. */
  Deployment(Path root, String schema, Path scratch) throws Exception {
    var application = FilesApplicationPackage.fromDir(root.toFile(), Map.of());
    application.validateFileExtensions();
    var state = new DeployState.Builder()
                    .applicationPackage(application)
                    .properties(new TestProperties())
                    .modelImporters(
                        List.of(new LightGBMImporter(), new OnnxImporter(), new XGBoostImporter()))
                    .fileRegistry(new Registry(root, scratch))
                    .deployLogger((level, message) -> {
                      if (level.intValue() >= Level.WARNING.intValue())
                        warnings.add(message);
                    })
                    .build();
    var model = new VespaModel(new NullConfigModelRegistry(), state);
    var parameters = new ValidationParameters(ValidationParameters.CheckRouting.FALSE);
    new Validation().validate(model, parameters, state);
    database = model.getSearchClusters()
                   .stream()
                   .flatMap(cluster -> cluster.getDocumentDbs().stream())
                   .filter(each -> schema.isEmpty() || each.getSchemaName().equals(schema))
                   .findFirst()
                   .orElseThrow();
    var config = new RankProfilesConfig.Builder();
    database.getConfig(config);
    profiles = config.build();
  }

  /** The properties of a profile, with the expressions that the backend would receive. */
  Map<String, String> properties(String profile) {
    var properties = new TreeMap<String, String>();
    for (var candidate : profiles.rankprofile()) {
      if (!candidate.name().equals(profile))
        continue;
      for (var property : candidate.fef().property()) {
        // A long expression is moved into a file.
        if (property.name().endsWith(".expressionName")) {
          var name = property.name().replace(".expressionName", ".rankingScript");
          properties.put(name, textOfExpression(property.value()));
        } else {
          properties.merge(property.name(), property.value(), (a, b) -> a + " " + b);
        }
      }
    }
    return properties;
  }

  /**
   * The container's evaluator for every function of one profile or all, whichever engine would run
   * it. `types` are those of the tensors that only the backend makes, and that the caller gives in
   * its place.
   */
  ModelsEvaluator evaluator(String onlyProfile, Map<String, String> types) {
    // Otherwise the container expects the backend to have computed these functions.
    var computed = new RankProfilesConfig.Builder();
    for (var profile : profiles.rankprofile()) {
      if (onlyProfile != null && !profile.name().equals(onlyProfile))
        continue;
      var fef = new RankProfilesConfig.Rankprofile.Fef.Builder();
      for (var property : profile.fef().property()) {
        if (property.name().equals("vespa.match.feature"))
          continue;
        fef.property(new RankProfilesConfig.Rankprofile.Fef.Property.Builder(property));
      }
      types.forEach(
          (name, type)
              -> fef.property(property -> property.name("vespa.type.feature." + name).value(type)));
      computed.rankprofile(new RankProfilesConfig.Rankprofile.Builder(profile).fef(fef));
    }
    var expressions = new RankingExpressionsConfig.Builder(expressions());
    if (onlyProfile != null)
      expressions.expression.removeIf(each -> !each.build().name().startsWith(onlyProfile + "."));
    return new ModelsEvaluator(computed.build(), constants(), expressions.build(), models(),
        MockFileAcquirer.returnFiles(files));
  }

  /** The rank properties that the container makes of a request's parameters. */
  Map<String, List<Object>> rankProperties(String request) {
    return query(request).getRanking().getProperties().asMap();
  }

  /** A request as the container has it once it has been sent to the content nodes. */
  Query query(String request) {
    var config = new SchemaInfoConfig.Builder();
    database.getConfig(config);
    var schemas = new SchemaInfo(config.build(), new QrSearchersConfig.Builder().build());
    var query = new Query.Builder().setSchemaInfo(schemas).setRequest(request).build();
    query.getRanking().prepare();
    return query;
  }

  RankingConstantsConfig constants() {
    var config = new RankingConstantsConfig.Builder();
    database.getConfig(config);
    return config.build();
  }

  OnnxModelsConfig models() {
    var config = new OnnxModelsConfig.Builder();
    database.getConfig(config);
    return config.build();
  }

  RankingExpressionsConfig expressions() {
    var config = new RankingExpressionsConfig.Builder();
    database.getConfig(config);
    return config.build();
  }

  String textOfExpression(String name) {
    return blobs.get(expressions()
            .expression()
            .stream()
            .filter(expression -> expression.name().equals(name))
            .findFirst()
            .orElseThrow()
            .fileref()
            .value());
  }

  /** Stands in for file distribution. */
  private final class Registry extends MockFileRegistry {
    private final Path root;
    private final Path scratch;

    Registry(Path root, Path scratch) {
      this.root = root;
      this.scratch = scratch;
    }

    @Override
    public FileReference addFile(String path) {
      files.put(path, root.resolve(path).toFile());
      return new FileReference(path);
    }

    @Override
    public FileReference addBlob(String name, ByteBuffer blob) {
      var bytes = new byte[blob.remaining()];
      blob.duplicate().get(bytes);
      var file = scratch.resolve(name);
      try (OutputStream plain = Files.newOutputStream(file);
          OutputStream out = name.endsWith(".lz4")
              ? new LZ4FrameOutputStream(plain, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB)
              : plain) {
        out.write(bytes);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      blobs.put(name, new String(bytes, StandardCharsets.UTF_8));
      files.put(name, file.toFile());
      return new FileReference(name);
    }
  }
}
