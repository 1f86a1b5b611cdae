import ai.vespa.modelintegration.evaluator.OnnxRuntime;
import com.fasterxml.jackson.databind.JsonNode;
import com.yahoo.component.ComponentId;
import com.yahoo.component.provider.ComponentRegistry;
import com.yahoo.filedistribution.fileacquirer.MockFileAcquirer;
import com.yahoo.search.Result;
import com.yahoo.search.ranking.GlobalPhaseRanker;
import com.yahoo.search.ranking.RankProfilesEvaluator;
import com.yahoo.search.ranking.RankProfilesEvaluatorFactory;
import com.yahoo.search.result.FeatureData;
import com.yahoo.search.result.Hit;
import com.yahoo.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;

/** Vespa's own global phase, over hits whose match features the caller has computed. */
final class GlobalPhase {
  /** Each of the request's "hits" has a "relevance" and "features". Returns the new relevances. */
  static List<Double> rank(Deployment deployment, JsonNode request) {
    var result = new Result(deployment.query(request.get("query").asText()));
    var hits = new ArrayList<Hit>();
    for (JsonNode given : request.get("hits")) {
      var hit = new Hit("hit" + hits.size(), given.get("relevance").asDouble());
      var features = new HashMap<String, Tensor>();
      given.get("features")
          .fields()
          .forEachRemaining(
              feature -> features.put(feature.getKey(), Tensors.read(feature.getValue())));
      // A content node sends none if the profile has none.
      if (!features.isEmpty())
        hit.setField("matchfeatures", new FeatureData(features));
      hits.add(result.hits().add(hit));
    }
    var evaluator = new RankProfilesEvaluator(deployment.profiles, deployment.constants(),
        deployment.expressions(), deployment.models(),
        MockFileAcquirer.returnFiles(deployment.files), OnnxRuntime.testInstance());
    String schema = deployment.database.getSchemaName();
    var evaluators = new ComponentRegistry<RankProfilesEvaluator>();
    evaluators.register(new ComponentId("ranking-expression-evaluator." + schema), evaluator);
    new GlobalPhaseRanker(new RankProfilesEvaluatorFactory(evaluators))
        .rerankHits(result.getQuery(), result, schema);
    evaluator.deconstruct();
    return hits.stream().map(hit -> hit.getRelevance().getScore()).toList();
  }
}
