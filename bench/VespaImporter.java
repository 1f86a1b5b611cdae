import ai.vespa.rankingexpression.importer.configmodelview.ImportedMlModel;
import ai.vespa.rankingexpression.importer.onnx.OnnxImporter;

/** Converts one model with Vespa's own importer, for conversion.py to time. */
public final class VespaImporter {
  public static void main(String[] arguments) {
    var model = new OnnxImporter().importModelAsNative(
        "model", arguments[0], ImportedMlModel.ModelType.ONNX);
    model.outputExpressions().forEach(function -> System.out.println(function.expression()));
  }
}
