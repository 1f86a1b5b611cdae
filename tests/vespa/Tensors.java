import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.yahoo.tensor.IndexedTensor;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Tensors as the judge sends and receives them: a "type", row-major "cells", and the "labels" of
 * each block of cells.
 */
final class Tensors {
  static Tensor read(JsonNode json) {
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

  static void write(Tensor tensor, ObjectNode json) {
    json.put("type", tensor.type().toString());
    var cells = json.putArray("cells");
    if (tensor instanceof IndexedTensor dense) {
      for (long i = 0; i < dense.size(); i++) cells.add(dense.get(i));
      return;
    }
    var labels = json.putArray("labels");
    blocksOf(tensor).forEach((key, block) -> {
      key.forEach(labels.addArray()::add);
      Arrays.stream(block).forEach(cells::add);
    });
  }

  private static Map<List<String>, double[]> blocksOf(Tensor tensor) {
    var dimensions = tensor.type().dimensions();
    long size =
        dimensions.stream().mapToLong(each -> each.size().orElse(1L)).reduce(1, (a, b) -> a * b);
    var blocks = new TreeMap<List<String>, double[]>(
        (a, b) -> Arrays.compare(a.toArray(String[] ::new), b.toArray(String[] ::new)));
    tensor.cells().forEach((address, value) -> {
      var key = new ArrayList<String>();
      long offset = 0;
      for (int i = 0; i < dimensions.size(); i++) {
        if (dimensions.get(i).isMapped())
          key.add(address.label(i));
        else
          offset = offset * dimensions.get(i).size().get() + address.numericLabel(i);
      }
      blocks.computeIfAbsent(key, unused -> new double[(int) size])[(int) offset] = value;
    });
    return blocks;
  }
}
